#include "detsim/internal/explain/compare.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <utility>
#include <vector>

#include "detsim/text.h"
#include "explain/candidates.h"
#include "explain/wording.h"

namespace detsim::explain {
namespace {

// Where something stands in the failing run: at an action, or after it if only the twin has it.
struct Standing {
  auto operator<=>(const Standing&) const =
      default;          // NOLINT(modernize-use-nullptr): a misreading.
  std::size_t after;    // That action's index plus 1, or 0 before the first.
  std::size_t in_twin;  // Likewise.
};

Standing StandingOf(const Comparison& runs, std::size_t here, std::size_t twin) {
  return here != kNoAction ? Standing{here + 1, 0}
                           : Standing{runs.alignment.Anchor(twin) + 1, twin + 1};
}

std::string DescribeCandidate(const Comparison& runs, const Candidate& candidate) {
  const auto is_telling = [&](std::string_view word) { return runs.relevance.IsTelling(word); };
  const Action& action = ActionOf(runs, candidate);
  if (candidate.kind == proto::Difference::OTHER_VALUES) {
    return DescribeChange(action, runs.twin.actions[candidate.twin], runs.options.times_matter,
                          is_telling);
  }
  if (candidate.kind != proto::Difference::OTHER_ORDER) {
    const auto here = std::ranges::count(runs.here.actions, action.request, &Action::request);
    const auto in_twin = std::ranges::count(runs.twin.actions, action.request, &Action::request);
    const bool is_repeat = here > 0 && in_twin > 0 && here != in_twin &&
                           candidate.kind != proto::Difference::LAST_PROGRESS;
    return Concat(DescribeAction(action, is_telling),
                  is_repeat ? Concat(" (", here, "x here, ", in_twin, "x in the twin)") : "");
  }
  const Swap& swap = candidate.swap;
  const bool missing = swap.second == kNoAction;
  const Action& second =
      missing ? runs.twin.actions[swap.second_in_twin] : runs.here.actions[swap.second];
  constexpr std::size_t kWidth = kPayloadWidth * 2 / 3;
  return Concat(DescribeAction(action, is_telling, kWidth), "\ncame before ",
                DescribeAction(second, is_telling, kWidth),
                missing ? " (not reached here; first in the twin)"
                        : Concat(" (step ", second.step, "; first in the twin)"));
}

proto::Difference DifferenceOf(const Comparison& runs, const Candidate& candidate) {
  const Action& action = ActionOf(runs, candidate);
  proto::Difference difference;
  difference.set_kind(candidate.kind);
  if (const std::size_t after = StandingOf(runs, candidate.here, candidate.twin).after; after > 0) {
    difference.set_step(runs.here.actions[after - 1].step);
    difference.set_time_ns(runs.here.actions[after - 1].time_ns);
  }
  difference.set_node(action.node);
  difference.set_task(action.task);
  difference.set_place(action.place);
  difference.set_text(DescribeCandidate(runs, candidate));
  difference.set_count(candidate.count);
  return difference;
}

struct Line {
  enum Need { kAlike, kDiffers, kBesidePick, kPicked };
  std::size_t here;
  std::size_t twin;
  proto::Difference::Kind kind = proto::Difference::KIND_UNSPECIFIED;
  std::uint32_t difference = 0;
  Need need = kAlike;
};

// Every action of the failing run, and those of the twin's own that are candidates.
std::vector<Line> LinesOf(const Comparison& runs, const std::vector<Candidate>& all,
                          const std::vector<Candidate>& picked) {
  std::vector<Line> lines;
  for (std::size_t i = 0; i < runs.here.actions.size(); ++i) {
    Line& line = lines.emplace_back(Line{i, runs.alignment.InTwin(i)});
    if (line.twin == kNoAction) line.kind = proto::Difference::ONLY_HERE;
    if (line.twin != kNoAction && !Alike(runs.here.actions[i], runs.twin.actions[line.twin])) {
      line.kind = proto::Difference::OTHER_VALUES;
    }
  }
  std::map<std::size_t, std::size_t> line_of_twin;
  const auto line_of = [&](const Candidate& candidate) -> Line& {
    if (candidate.here != kNoAction) return lines[candidate.here];
    const auto [entry, is_new] = line_of_twin.try_emplace(candidate.twin, lines.size());
    if (is_new) lines.push_back({kNoAction, candidate.twin, proto::Difference::ONLY_IN_TWIN});
    return lines[entry->second];
  };
  for (const Candidate& candidate : all) line_of(candidate).need = Line::kDiffers;
  for (std::size_t i = picked.size(); i-- > 0;) {
    const auto mark = [&](Line& line) {
      line.kind = picked[i].kind;
      line.difference = static_cast<std::uint32_t>(i + 1);
      line.need = Line::kPicked;
    };
    mark(line_of(picked[i]));
    if (picked[i].kind != proto::Difference::OTHER_ORDER) continue;
    mark(line_of({.kind = picked[i].kind,
                  .here = picked[i].swap.second,
                  .twin = picked[i].swap.second_in_twin}));
  }
  std::ranges::sort(lines, {},
                    [&](const Line& line) { return StandingOf(runs, line.here, line.twin); });
  std::erase_if(lines, [&](const Line& line) {
    const Action& action =
        line.here != kNoAction ? runs.here.actions[line.here] : runs.twin.actions[line.twin];
    return line.need != Line::kPicked &&
           (action.kind == Action::Kind::kTask || action.kind == Action::Kind::kTimeout ||
            IsPlumbing(runs, action));
  });
  for (std::size_t i = 0; i < lines.size(); ++i) {
    const bool beside = i + 1 == lines.size() || lines[i + 1].need == Line::kPicked ||
                        (i > 0 && lines[i - 1].need == Line::kPicked);
    if (beside) lines[i].need = std::max(lines[i].need, Line::kBesidePick);
  }
  return lines;
}

void AddRows(const Comparison& runs, const std::vector<Line>& lines, proto::Cause& cause) {
  // The lines of each need are shown only if all of them fit.
  constexpr std::ptrdiff_t kMaxRowsWithAlike = 40;
  constexpr std::ptrdiff_t kMaxRows = 200;
  const auto differing =
      std::ranges::count_if(lines, [](const Line& line) { return line.need != Line::kAlike; });
  Line::Need least = differing <= kMaxRows ? Line::kDiffers : Line::kBesidePick;
  if (std::ssize(lines) <= kMaxRowsWithAlike) least = Line::kAlike;
  const auto fill = [&](const Action& action, proto::TwinRow::Side& side) {
    side.set_step(action.step);
    side.set_time_ns(action.time_ns);
    side.set_node(action.node);
    side.set_text(DescribeAction(
        action, [&](std::string_view word) { return runs.relevance.IsTelling(word); },
        2 * kPayloadWidth));
  };
  std::uint64_t left_out = 0;
  for (const Line& line : lines) {
    if (line.need < least) {
      ++left_out;
      continue;
    }
    proto::TwinRow& row = *cause.add_rows();
    row.set_kind(line.kind);
    row.set_difference(line.difference);
    row.set_left_out(std::exchange(left_out, 0));
    if (line.here != kNoAction) fill(runs.here.actions[line.here], *row.mutable_here());
    if (line.twin != kNoAction) fill(runs.twin.actions[line.twin], *row.mutable_twin());
  }
}

}  // namespace
}  // namespace detsim::explain

namespace detsim::internal {

void CompareRuns(std::span<const proto::Event> here, std::span<const proto::Event> twin,
                 const CompareOptions& options, proto::Cause& cause) {
  const explain::Timeline ours = explain::TimelineOf(here);
  const explain::Timeline theirs = explain::TimelineOf(twin);
  const auto failure = std::ranges::find(here, proto::Event::FAILURE, &proto::Event::kind);
  const explain::Alignment alignment(ours, theirs);
  const explain::Relevance relevance(ours, theirs, failure != here.end() ? failure->text() : "");
  const explain::Comparison runs = {ours, theirs, alignment, relevance, options, !twin.empty()};

  const std::vector<explain::Candidate> all = FindCandidates(runs);
  const std::vector<explain::Candidate> by_rank = PickCandidates(runs, all);
  std::vector<std::size_t> ranks(by_rank.size());
  std::iota(ranks.begin(), ranks.end(), 0);
  std::ranges::sort(ranks, {}, [&](std::size_t i) {
    return std::pair(explain::StandingOf(runs, by_rank[i].here, by_rank[i].twin), i);
  });
  std::vector<explain::Candidate> picked;
  for (const std::size_t rank : ranks) {
    picked.push_back(by_rank[rank]);
    (*cause.add_differences() = explain::DifferenceOf(runs, picked.back()))
        .set_rank(static_cast<std::uint32_t>(rank + 1));
  }
  cause.set_difference_count(all.size());
  if (runs.has_twin) explain::AddRows(runs, explain::LinesOf(runs, all, picked), cause);
}

}  // namespace detsim::internal
