#include "decide/nearby.h"

#include <algorithm>

#include "decide/outcomes.h"

namespace detsim::internal {
namespace {

// Off half of the time.
Probability DrawProbability(Rng& rng, Probability least, Probability most) {
  return rng.Chance(OneIn(2)) ? 0 : static_cast<Probability>(rng.LogUniform(least, most));
}

}  // namespace

NearbyDecider::NearbyDecider(Decider& base, std::uint64_t seed)
    : base_(base),
      rng_(seed, "nearby"),
      stretch_(DrawProbability(rng_, OneIn(4), kCertain)),
      hold_(DrawProbability(rng_, OneIn(256), OneIn(16))),
      shuffle_(DrawProbability(rng_, OneIn(16), OneIn(2))) {}

Outcome NearbyDecider::Decide(const Decision& decision) {
  constexpr std::int64_t kMaxHold = 50'000'000;
  Outcome outcome = base_.Decide(decision);
  if (outcome.kind == Kind::kPlain) {
    return rng_.Chance(hold_) ? HoldUp(decision, rng_.Between(1, kMaxHold)) : outcome;
  }
  if ((SetOf(outcome.kind) & kSelections) == 0 && outcome.amount > 1 && rng_.Chance(stretch_)) {
    outcome.amount = std::min(rng_.LogUniform(outcome.amount / 2, outcome.amount * 2),
                              decision.limit[outcome.kind]);
  }
  return outcome;
}

std::size_t NearbyDecider::Pick(std::span<const Action* const> ready) {
  const std::size_t picked = base_.Pick(ready);
  return picked == 0 && rng_.Chance(shuffle_) ? rng_.Below(ready.size()) : picked;
}

}  // namespace detsim::internal
