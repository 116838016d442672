#include "decide/fault_mix.h"

#include <limits>
#include <utility>

#include "decide/outcomes.h"

namespace detsim::internal {
namespace {

// The numbers come from varying each at random over all the bundled bugs, and keeping what raised
// the rate of finding them overall.
constexpr Probability kFewKindsShare = OneIn(8);  // Of runs with half of the kinds, not 3 in 4.
constexpr Probability kMinRate = OneIn(32);
constexpr Probability kMaxRate = OneIn(4);
constexpr Probability kMaxOutageShare = OneIn(3);
constexpr Probability kCalmStartShare = OneIn(4);
constexpr std::uint32_t kReadDiscount = 8;  // A read that goes wrong is mostly just tried again.

}  // namespace

FaultMix::FaultMix(std::uint64_t seed) : rng_(seed, "faults"), salt_(rng_.Next()) {
  kinds_ = static_cast<KindSet>(rng_.Next());
  if (!rng_.Chance(kFewKindsShare)) kinds_ |= static_cast<KindSet>(rng_.Next());
  placement_ = static_cast<Placement>(rng_.Below(4));
  rate_ = static_cast<Probability>(rng_.LogUniform(kMinRate, kMaxRate));
  outage_share_ = kMaxOutageShare >> 2 * rng_.Below(3);
  if (rng_.Chance(kCalmStartShare)) calm_decisions_ = rng_.LogUniform(16, 512);
  if (rng_.Chance(OneIn(2))) timing_ = static_cast<Timing>(rng_.Below(4));
}

bool FaultMix::IsHot(std::uint64_t site) const {
  return placement_ == Placement::kHotSites && site >> 48 < rate_ / 2;
}

bool FaultMix::DeviatesAt(std::uint64_t site, bool writes) {
  std::uint16_t& visits = visits_[site % visits_.size()];
  if (visits < std::numeric_limits<std::uint16_t>::max()) ++visits;
  const auto chance = [&](Probability rate, std::uint32_t divisor) {
    return rng_.Chance(rate, divisor * (writes ? 1 : kReadDiscount));
  };
  switch (placement_) {
    case Placement::kHarmonic:
      return chance(rate_, visits);
    case Placement::kSlowHarmonic:
      return chance(rate_, 2 + visits / 4);
    case Placement::kUniform:
      // Even this fades in the end, so that a long run is not all faults.
      return chance(rate_, 6 + visits / 32);
    case Placement::kHotSites:
      break;
  }
  return IsHot(site) ? chance(OneIn(2), 1 + visits / 8) : chance(OneIn(64), visits);
}

Outcome FaultMix::DecideAftermath(const Decision& decision) {
  // Each power loss draws its own rate, from sparing nearly every change to sparing none.
  if (std::exchange(power_lost_at_, decision.now) != decision.now) {
    loss_rate_ = rng_.Chance(OneIn(2))
                     ? kCertain
                     : static_cast<Probability>(rng_.LogUniform(OneIn(8), kCertain));
  }
  if (!rng_.Chance(loss_rate_)) return {};
  return DrawOutcome(rng_, DrawKind(rng_, decision.allowed), decision);
}

// A run has few of these, and a bug seldom needs only one of them, so they have a rate of their
// own.
Outcome FaultMix::DecideInCall(const Decision& decision, std::uint64_t site) {
  std::uint16_t& visits = visits_[site % visits_.size()];
  if (visits < std::numeric_limits<std::uint16_t>::max()) ++visits;
  if (!rng_.Chance(OneIn(2) >> salt_ % 3, visits)) return {};
  return DrawOutcome(rng_, DrawKind(rng_, decision.allowed), decision);
}

Outcome FaultMix::DecideAtStart(const Decision& decision, KindSet kinds) {
  if (rng_.Chance(OneIn(2))) return {};
  Outcome outcome = DrawOutcome(rng_, DrawKind(rng_, kinds), decision);
  // A margin that is too thin shows only at the bound.
  const std::int64_t limit = decision.limit[outcome.kind];
  if (rng_.Chance(OneIn(2))) outcome.amount = outcome.amount < 0 ? -limit : limit;
  return outcome;
}

Outcome FaultMix::DecideJitter(const Decision& decision) {
  const std::int64_t most = decision.limit[Kind::kJitter];
  if (timing_ == Timing::kByNode) {
    return {Kind::kJitter, Rng(salt_ ^ decision.node, "jitter").Between(0, most)};
  }
  if (timing_ == Timing::kRandom || rng_.Chance(OneIn(2))) return {};
  return {Kind::kJitter,
          timing_ == Timing::kTies ? rng_.Between(0, most / 50) : most * rng_.Between(0, 1)};
}

Outcome FaultMix::Decide(const Decision& decision) {
  // A power loss is rare enough already, so no rate applies to what it does.
  if ((decision.allowed & KindsWith(KindTraits::kAtPowerLoss)) != 0)
    return DecideAftermath(decision);
  if (decision.allowed == SetOf(Kind::kJitter)) return DecideJitter(decision);
  const KindSet kinds = decision.allowed & kinds_;
  if (kinds == 0) return {};
  const std::uint64_t site = Mix(decision.action.role ^ salt_, decision.action.site);
  if ((kinds & KindsWith(KindTraits::kAtStart)) != 0) return DecideAtStart(decision, kinds);
  if ((kinds & KindsWith(KindTraits::kInCall)) != 0) return DecideInCall(decision, site);
  // A calm start lets the system get far before its first fault.
  if (calm_decisions_-- > 0) return {};
  if (!DeviatesAt(site, decision.action.writes)) return {};

  const Kind kind = DrawKind(rng_, kinds);
  const bool outage = (TraitsOf(kind).flags & KindTraits::kOutage) != 0;
  if (outage && (decision.allowed & kHoldKinds) == 0) {
    return rng_.Chance(OneIn(2)) ? DrawOutcome(rng_, kind, decision) : Outcome{};
  }
  // Most outages give way to holding up this one task or message, while the rest go on racing.
  if (outage ? !rng_.Chance(outage_share_) : (SetOf(kind) & kHoldKinds) != 0) {
    return (kinds & kHoldKinds) != 0 ? HoldUp(decision, rng_) : Outcome{};
  }
  return DrawOutcome(rng_, kind, decision);
}

}  // namespace detsim::internal
