#include "detsim/repair/schema.h"

#include <charconv>
#include <initializer_list>

#include "detsim/text.h"

namespace detsim::repair {
namespace {

using cassandra::Cells;

template <class State>
State StateIn(const Cells& cells, std::initializer_list<State> others) {
  for (const State state : others) {
    if (cells.Is("state", NameOf(state))) return state;
  }
  return State{};
}

cassandra::Write UpdateSegment(const Segment& segment, const Cells& cells) {
  return cassandra::Update({kSegments, Concat(segment.run), Concat(segment.id)}, cells);
}

}  // namespace

std::uint32_t NumberIn(std::string_view key) {
  std::uint32_t number = 0;
  std::from_chars(key.data(), key.data() + key.size(), number);
  return number;
}

Run DecodeRun(const cassandra::Row& row) {
  return {NumberIn(row.partition), StateIn(row.cells, {RunState::kPaused, RunState::kDone})};
}

Segment DecodeSegment(const cassandra::Row& row) {
  return {.run = NumberIn(row.partition),
          .id = NumberIn(row.clustering),
          .range = static_cast<std::uint32_t>(row.cells.Int("range").value_or(0)),
          .state = StateIn(row.cells, {SegmentState::kDone, SegmentState::kRunning}),
          .coordinator = row.cells.Text("coordinator"),
          .start = row.cells.Int("start"),
          .end = row.cells.Int("end"),
          .fail_count = row.cells.Int("fails").value_or(0)};
}

cassandra::Write WriteOf(const Run& run) {
  return cassandra::Update({kRuns, Concat(run.id)}, Cells().Set("state", NameOf(run.state)));
}

cassandra::Write TransitionOf(RunId run, RunState from, RunState to) {
  return WriteOf(Run{run, to}).If(Cells().Set("state", NameOf(from)));
}

cassandra::Write WriteOf(const Segment& segment, bool clear_end) {
  Cells cells;
  cells.Set("state", NameOf(segment.state)).Set("start", segment.start);
  if (segment.end || clear_end) cells.Set("end", segment.end);
  cells.Set("coordinator", segment.coordinator).Set("fails", segment.fail_count);
  return UpdateSegment(segment, cells.Set("range", segment.range));
}

cassandra::Write WriteOfTimes(const Segment& segment) {
  return UpdateSegment(segment, Cells().Set("start", segment.start).Set("end", segment.end));
}

Cells Unchanged(const Segment& segment) {
  return Cells()
      .Set("state", NameOf(segment.state))
      .Set("start", segment.start)
      .Set("fails", segment.fail_count);
}

cassandra::Write WriteOfScript(int script) {
  return cassandra::Insert({kMigrations, Concat(script)});
}

}  // namespace detsim::repair
