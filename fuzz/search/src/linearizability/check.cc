#include <algorithm>
#include <bit>
#include <functional>

#include "detsim/internal/controls.h"
#include "detsim/linearizability.h"
#include "linearizability/order_search.h"

namespace detsim {
namespace internal {
namespace {

// The history as it stood at `time`.
std::vector<Constraint> ConstraintsAt(const std::vector<CallSpan>& calls, std::uint64_t time) {
  std::vector<Constraint> constraints;
  for (CallSpan call : calls) {
    if (call.called > time) break;
    if (call.returned > time) call.returned = 0;
    constraints.push_back({call, call.returned != 0});
  }
  return constraints;
}

// Leaving a call out could invent a violation, such as a read of what nobody wrote. So this only
// ever asks less of the history: it cuts it short, and makes calls optional.
std::vector<Constraint> NarrowDown(const std::vector<CallSpan>& calls, const NumberedModel& model,
                                   std::uint64_t budget) {
  const auto still_fails = [&](const std::vector<Constraint>& constraints) {
    // No one attempt may use up the budget of those after it.
    std::uint64_t share = budget / 4;
    budget -= share;
    const bool fails = SearchForOrder(constraints, model, share) == Linearizability::kNo;
    budget += share;
    return fails;
  };
  std::uint64_t fails_at = std::ranges::max(calls, {}, &CallSpan::returned).returned;
  for (std::uint64_t passes_at = 0; passes_at + 1 < fails_at;) {
    const std::uint64_t middle = (passes_at + fails_at) / 2;
    (still_fails(ConstraintsAt(calls, middle)) ? fails_at : passes_at) = middle;
  }

  std::vector<Constraint> least = ConstraintsAt(calls, fails_at);
  const auto loosen = [&](std::size_t first, std::size_t end) {
    if (std::none_of(least.data() + first, least.data() + end, std::mem_fn(&Constraint::binding))) {
      return false;
    }
    std::vector<Constraint> looser = least;
    for (std::size_t i = first; i < end; ++i) looser[i].binding = false;
    if (!still_fails(looser)) return false;
    least = std::move(looser);
    return true;
  };
  // Proving a failure is the costly case, and the cause is usually among the last few calls.
  std::size_t kept = 1;
  while (kept < least.size() && !loosen(0, least.size() - kept)) kept *= 2;
  for (std::size_t chunk = std::bit_floor(least.size()); chunk > 0; chunk /= 2) {
    for (std::size_t first = 0; first < least.size() && budget >= 4; first += chunk) {
      loosen(first, std::min(first + chunk, least.size()));
    }
  }
  return least;
}

// "[0.012s..0.031s, steps 4..9]", or outside a simulation the history's own "[3..6]".
std::string DescribeSpan(const CallSpan& call) {
  const bool open = call.returned == 0;
  if (call.called_at.step == 0)
    return Concat("[", call.called, "..", open ? "?" : Concat(call.returned), "]");
  const auto seconds = [](const RunMoment& moment) {
    const std::int64_t millis = moment.time_ns / 1'000'000;
    return Concat(millis / 1000, ".", absl::Dec(millis % 1000, absl::kZeroPad3), "s");
  };
  return Concat("[", seconds(call.called_at), "..", open ? "?" : seconds(call.returned_at),
                ", steps ", call.called_at.step, "..", open ? "?" : Concat(call.returned_at.step),
                "]");
}

Linearizability ExplainViolation(const std::vector<Constraint>& least, const NumberedModel& model) {
  constexpr std::ptrdiff_t kMaxOthers = 8;
  Linearizability result{
      .answer = Linearizability::kNo,
      .explanation =
          "no order explains the calls marked *, whichever others took effect [called..returned]:"};
  // The latest of the others are shown too, since they tell where the values came from.
  auto to_skip = std::ranges::count(least, false, &Constraint::binding) - kMaxOthers;
  if (to_skip > 0) result.explanation += Concat("\n    (", to_skip, " earlier calls not shown)");
  for (const Constraint& call : least) {
    if (!call.binding && to_skip-- > 0) continue;
    if (call.binding) result.offending.push_back(call.id);
    result.explanation += Concat("\n  ", call.binding ? "*" : " ", " ", DescribeSpan(call), " ",
                                 model.describe(call.id));
  }
  return result;
}

}  // namespace

RunMoment RunMoment::Now() {
  const std::optional<Position> position = CurrentPosition();
  return position ? RunMoment{position->steps, position->time_ns} : RunMoment{};
}

Linearizability CheckCalls(const std::vector<std::vector<CallSpan>>& by_key,
                           const NumberedModel& model, std::uint64_t budget) {
  // The short ones first, so that one hard key does not hide a plain violation on another.
  std::vector<const std::vector<CallSpan>*> keys;
  keys.reserve(by_key.size());
  for (const auto& calls : by_key) keys.push_back(&calls);
  std::ranges::sort(keys, {},
                    [](const auto* calls) { return std::pair(calls->size(), calls->front().id); });
  std::uint64_t left = budget;
  for (const std::vector<CallSpan>* calls : keys) {
    const auto answer = SearchForOrder(ConstraintsAt(*calls, ~std::uint64_t{0}), model, left);
    if (answer == Linearizability::kNo) {
      return ExplainViolation(NarrowDown(*calls, model, budget), model);
    }
    if (answer == Linearizability::kUnknown) {
      return {.answer = answer,
              .explanation = Concat("linearizability is unknown: the budget of ", budget,
                                    " steps ran out among the ", calls->size(),
                                    " calls that begin with ", model.describe(calls->front().id))};
    }
  }
  return {};
}

}  // namespace internal

absl::Status Linearizability::status() const {
  if (answer == kYes) return absl::OkStatus();
  return answer == kNo ? absl::InternalError(explanation)
                       : absl::ResourceExhaustedError(explanation);
}

}  // namespace detsim
