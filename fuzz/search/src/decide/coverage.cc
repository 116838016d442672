#include "decide/coverage.h"

#include <algorithm>
#include <bit>

#include "decide/outcomes.h"

namespace detsim::internal {

Outcome CoverageDecider::Decide(const Decision& decision) {
  now_ = decision.now;
  const Outcome outcome = base_.Decide(decision);
  if (outcome.kind != Kind::kPlain) entry_.deviations.push_back({decision.action.key, outcome});
  NoteAccess({decision.action, now_, outcome.kind == Kind::kPlain ? decision.allowed : 0});
  return outcome;
}

std::size_t CoverageDecider::Pick(std::span<const Action* const> ready) {
  const std::size_t picked = base_.Pick(ready);
  if (picked != 0) {
    entry_.deviations.push_back(
        {ready[0]->key, {Kind::kReorder, static_cast<std::int64_t>(ready[picked]->task)}});
  }
  NoteAccess({*ready[picked], now_});
  return picked;
}

void CoverageDecider::Reach(std::uint64_t feature) {
  constexpr std::size_t kMaxPerRun = 256;
  if (known_.contains(feature) || entry_.features.size() == kMaxPerRun ||
      std::ranges::count(entry_.features, feature) > 0) {
    return;
  }
  entry_.features.push_back(feature);
  entry_.novel_at = now_;
}

void CoverageDecider::NoteAccess(const Access& access) {
  constexpr std::size_t kMaxReversals = 24;
  // More than a message's usual latency.
  constexpr std::int64_t kMargin = 20'000'000;
  const Action& action = access.action;
  if (action.object == 0) return;
  const Access earlier =
      std::exchange(last_access_[Mix(action.object, 0) % last_access_.size()], access);
  if (earlier.action.object != action.object || earlier.action.task == action.task ||
      !(earlier.action.writes || action.writes)) {
    return;
  }
  Reach(Mix(Mix(earlier.action.role, earlier.action.site), Mix(action.role, action.site)));

  const KindSet holds = earlier.allowed & kHoldKinds;
  if (holds == 0) return;
  const KeyedOutcome reversal{
      earlier.action.key,
      {static_cast<Kind>(std::countr_zero(holds)), access.time - earlier.time + kMargin}};
  // Reservoir sampling.
  const std::uint64_t slot = rng_.Below(++reversals_seen_);
  if (entry_.reversals.size() < kMaxReversals) {
    entry_.reversals.push_back(reversal);
  } else if (slot < kMaxReversals) {
    entry_.reversals[slot] = reversal;
  }
}

}  // namespace detsim::internal
