#include "decide/transplant.h"

#include <algorithm>
#include <cstdlib>
#include <string_view>

#include "detsim/internal/keys.h"

namespace detsim::internal {
namespace {

// The hash of the node's name, in "s1#2/send:vote".
std::uint64_t OriginOf(std::string_view path) {
  return ParseSite(path.substr(0, path.find_first_of("#/"))).value_or(0);
}

}  // namespace

Transplant::Transplant(const std::vector<proto::Deviation>& deviations, std::uint64_t seed)
    : rng_(seed, "transplant"), reorderings_(KeyedOutcomesOf(deviations)) {
  const Probability moving = kCertain >> rng_.Below(3);
  std::int64_t previous = 0;
  for (const proto::Deviation& deviation : deviations) {
    const KeyedOutcome recorded = KeyedOutcomeOf(deviation).value();
    // A recording has the time at which an outage began, which may be after it was decided.
    const bool is_delayed = TraitsOf(recorded.outcome.kind).detail == Detail::kDelay;
    const std::int64_t began =
        std::clamp<std::int64_t>(deviation.time_ns(), 0, kLongestFault.count());
    const std::int64_t time = std::max(previous, began - (is_delayed ? deviation.detail() : 0));
    const std::int64_t gap = time - previous;
    const std::int64_t slack = rng_.LogUniform(gap / 64 + 1, gap + 1);
    const std::int64_t due = rng_.Chance(OneIn(4)) ? time + slack / 4 : time - slack;
    wanted_.push_back({recorded, ParseSite(deviation.site()).value(), OriginOf(deviation.task()),
                       time, due, rng_.Chance(moving)});
    previous = time;
    if ((TraitsOf(recorded.outcome.kind).flags & KindTraits::kAtPowerLoss) != 0) {
      loses_changes_ = loses_changes_ || rng_.Chance(OneIn(2));
    }
  }
}

bool Transplant::Fits(const Wanted& wanted, const Decision& decision) {
  const Outcome& outcome = wanted.recorded.outcome;
  if (wanted.struck || wanted.site != decision.action.site ||
      (decision.allowed & SetOf(outcome.kind)) == 0 ||
      std::abs(outcome.amount) > decision.limit[outcome.kind]) {
    return false;
  }
  if (!wanted.moves && wanted.recorded.key == decision.action.key) return true;
  const std::int64_t due =
      wanted.moves ? wanted.due : wanted.time + std::abs(wanted.time - wanted.due);
  const bool involves_origin = wanted.origin == decision.node || wanted.origin == decision.peer;
  return decision.now - lag_ >= due && (involves_origin || on_any_node_) && !rng_.Chance(skipped_);
}

Outcome Transplant::Decide(const Decision& decision) {
  for (Wanted& wanted : wanted_) {
    if (!Fits(wanted, decision)) continue;
    wanted.struck = true;
    lag_ = decision.now - wanted.time;
    return wanted.recorded.outcome;
  }
  // Which changes are unsynced at a power loss is the first thing to differ.
  const bool loses = loses_changes_ && (decision.allowed & SetOf(Kind::kLostChange)) != 0;
  return {loses ? Kind::kLostChange : Kind::kPlain};
}

std::vector<std::size_t> Transplant::Unused() const {
  std::vector<std::size_t> unused = reorderings_.Unused();
  std::erase_if(unused, [this](std::size_t index) { return wanted_[index].struck; });
  return unused;
}

}  // namespace detsim::internal
