#include "decide/fault_mix.h"

#include <limits>
#include <utility>

#include "decide/outcomes.h"

namespace detsim::internal {
namespace {

// These are decided once for each node, so no rate applies.
constexpr KindSet kOncePerNode = SetOf(Kind::kClockOffset, Kind::kClockDrift);

// These stop a whole node or link, and so keep many other things from happening.
constexpr KindSet kOutages =
    SetOf(Kind::kPartition, Kind::kOneWayPartition, Kind::kCrash, Kind::kPause, Kind::kPowerLoss);

// These are asked about only at a power loss, which is rare enough already.
constexpr KindSet kAftermath = SetOf(Kind::kLostChange, Kind::kTornWrite);

}  // namespace

// The shares here come from varying each at random over all the bundled bugs, and keeping what
// raised the rate of finding them overall.
FaultMix::FaultMix(std::uint64_t seed) : rng_(seed, "faults"), salt_(rng_.Next()) {
  kinds_ = static_cast<KindSet>(rng_.Next());
  if (!rng_.Chance(OneIn(8))) kinds_ |= static_cast<KindSet>(rng_.Next());
  placement_ = static_cast<Placement>(rng_.Below(4));
  rate_ = static_cast<Probability>(rng_.LogUniform(OneIn(32), OneIn(4)));
  outage_share_ = OneIn(3) >> 2 * rng_.Below(3);
  if (rng_.Chance(OneIn(4))) calm_decisions_ = rng_.LogUniform(16, 512);
}

bool FaultMix::IsHot(std::uint64_t site) const {
  return placement_ == Placement::kHotSites && site >> 48 < rate_ / 2;
}

bool FaultMix::StrikesAt(std::uint64_t site, bool writes) {
  std::uint16_t& visits = visits_[site % visits_.size()];
  if (visits < std::numeric_limits<std::uint16_t>::max()) ++visits;
  // A read that goes wrong is mostly just tried again.
  const auto chance = [&](Probability odds, std::uint32_t divisor) {
    return rng_.Chance(odds, divisor * (writes ? 1 : 8));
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
  // Each power loss draws its own odds, from sparing nearly every change to sparing few.
  if (std::exchange(power_lost_at_, decision.now) != decision.now) {
    loss_odds_ = static_cast<Probability>(rng_.LogUniform(OneIn(8), kCertain));
  }
  if (!rng_.Chance(loss_odds_)) return {};
  return DrawOutcome(rng_, DrawKind(rng_, decision.allowed), decision);
}

Outcome FaultMix::Decide(const Decision& decision) {
  if ((decision.allowed & kAftermath) != 0) return DecideAftermath(decision);
  const KindSet kinds = decision.allowed & kinds_;
  if (kinds == 0) return {};
  const std::uint64_t site = Mix(decision.action.role ^ salt_, decision.action.site);
  if ((kinds & kOncePerNode) != 0) {
    return rng_.Chance(OneIn(2)) ? DrawOutcome(rng_, DrawKind(rng_, kinds), decision) : Outcome{};
  }
  // A calm start lets the system get far before its first fault.
  if (calm_decisions_-- > 0) return {};
  if (!StrikesAt(site, decision.action.writes)) return {};

  const Kind kind = DrawKind(rng_, kinds);
  const bool outage = (SetOf(kind) & kOutages) != 0;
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
