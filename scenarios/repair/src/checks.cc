#include "checks.h"

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <string>

#include "detsim/repair/schema.h"

namespace detsim::repair {
namespace {

using cassandra::RowChange;

Millis NowOf(const Sim& sim) {
  return std::chrono::floor<std::chrono::milliseconds>(sim.WallNow().time_since_epoch()).count();
}

class Plausibility {
 public:
  Plausibility(Sim& sim, Cluster& cluster)
      : sim_(sim),
        cluster_(cluster),
        began_(NowOf(sim)),
        // A minute more covers the drift.
        clock_error_(cluster.setup().punctual() ? 0
                                                : (kMaxClockError + std::chrono::minutes(1)) /
                                                      std::chrono::milliseconds(1)) {}

  void OnWrite(const Segment& row, const RowChange& change) {
    if (change.before == nullptr) return;
    const Segment before = DecodeSegment(*change.before);
    std::string flaw = FlawInTimes(before, row);
    if (flaw.empty()) flaw = FlawInTheRest(before, row);
    if (!flaw.empty()) sim_.Fail(kRowsPlausible, Concat("segment ", row.id, " is stored ", flaw));
    if (row.fail_count > before.fail_count) postponed_[row.id] = NowOf(sim_);
  }

 private:
  std::string FlawInTimes(const Segment& before, const Segment& row) {
    const bool done = row.state == SegmentState::kDone;
    if (done && !(row.start && row.end)) return "as DONE without both times";
    if (row.start && row.end && row.end < row.start) {
      return Concat("with an end ", *row.start - *row.end, " ms before its start");
    }
    if (done && before.state == SegmentState::kRunning && row.start != before.start) {
      return "as DONE with another start than it ran with";
    }
    if (row.start && row.start != before.start) {
      const Millis earliest = postponed_.try_emplace(row.id, began_).first->second;
      if (!IsBetween(earliest, *row.start))
        return Concat("with the start ", *row.start, " at ", NowOf(sim_));
    }
    if (row.end && row.end != before.end) {
      const Millis earliest = began_ + cluster_.FirstRepairOf(row.id).value_or(Duration::zero()) /
                                           std::chrono::milliseconds(1);
      if (!IsBetween(earliest, *row.end))
        return Concat("with the end ", *row.end, " at ", NowOf(sim_));
    }
    return "";
  }

  std::string FlawInTheRest(const Segment& before, const Segment& row) const {
    if (row.range != before.range) return "with another token range";
    const bool needs_none =
        row.state == SegmentState::kNotStarted || cluster_.HasNothingToRepair(row.id);
    if ((row.coordinator || !needs_none) &&
        std::ranges::count(cluster_.ReplicasOf(row), row.coordinator.value_or("")) == 0) {
      return Concat("as ", NameOf(row.state), " without a replica as its coordinator");
    }
    const bool given_up = row.state == SegmentState::kNotStarted &&
                          (before.state == SegmentState::kRunning || (before.start && !row.start));
    const std::int64_t failures = row.fail_count - before.fail_count;
    if (failures < (given_up ? 1 : 0) || failures > 1) {
      return Concat("with the fail count ", row.fail_count, " after ", before.fail_count);
    }
    if (failures == 1 && (row.start || row.coordinator))
      return "as postponed, with its start or coordinator";
    return "";
  }

  // Whether a Reaper's clock can have shown `time` between `earliest` and now.
  bool IsBetween(Millis earliest, Millis time) const {
    return earliest - clock_error_ <= time && time <= NowOf(sim_) + clock_error_;
  }

  Sim& sim_;
  const Cluster& cluster_;
  const Millis began_;
  const Millis clock_error_;
  std::map<SegmentId, Millis> postponed_;
};

}  // namespace

void CheckRowsReadable(Sim& sim, Cluster& cluster) {
  cluster.OnSegmentWrite([&sim](const Segment& row, const RowChange&) {
    const absl::Status readable = CheckPreconditions(row);
    if (!readable.ok()) sim.Fail(kRowsReadable, Concat("in storage, ", readable.message()));
  });
}

void CheckNoRefusedTransition(Sim& sim) {
  sim.OnLog(Severity::kError,
            [&sim](const LogLine& line) { sim.Fail(kNoRefusedTransition, line.text); });
}

void CheckDoneWasRepaired(Sim& sim, Cluster& cluster) {
  cluster.OnSegmentWrite([&sim, &cluster](const Segment& row, const RowChange&) {
    if (row.state != SegmentState::kDone) return;
    if (cluster.FirstRepairOf(row.id)) return;
    sim.Fail(kDoneWasRepaired, Concat("segment ", row.id, " is DONE, but no node has repaired it"));
  });
}

void CheckRowsPlausible(Sim& sim, Cluster& cluster) {
  cluster.OnSegmentWrite(
      std::bind_front(&Plausibility::OnWrite, &sim.Make<Plausibility>(sim, cluster)));
}

void CheckRunIsComplete(Sim& sim, Cluster& cluster) {
  auto& done = sim.Make<std::set<SegmentId>>();
  for (const Segment& row : cluster.Segments()) {
    if (row.state == SegmentState::kDone) done.insert(row.id);
  }
  cluster.OnSegmentWrite([&done](const Segment& row, const RowChange&) {
    if (row.state == SegmentState::kDone) done.insert(row.id);
  });
  cluster.storage().OnRowChange([&](const RowChange& change) {
    if (change.table != kRuns || !change.before || !change.after) return;
    const Run from = DecodeRun(*change.before);
    const Run to = DecodeRun(*change.after);
    if (from.state == to.state || (from.state != RunState::kDone && to.state != RunState::kDone))
      return;
    if (from.state != RunState::kRunning) {
      sim.Fail(kRunIsComplete,
               Concat("run ", to.id, " went from ", NameOf(from.state), " to ", NameOf(to.state)));
    }
    for (const Segment& segment : cluster.Segments()) {
      if (segment.run != to.id || done.contains(segment.id)) continue;
      sim.Fail(kRunIsComplete, Concat("run ", to.id, " is DONE, but segment ", segment.id, " is ",
                                      NameOf(segment.state)));
    }
  });
}

}  // namespace detsim::repair
