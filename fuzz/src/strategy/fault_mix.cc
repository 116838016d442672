#include "strategy/fault_mix.h"

#include <limits>
#include <utility>

#include "strategy/outcomes.h"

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

FaultMix::FaultMix(std::uint64_t seed, std::uint32_t thinning)
    : rng_(seed, "faults"), salt_(rng_.Next()) {
  kinds_ = static_cast<KindSet>(rng_.Next());
  if (rng_.Chance(OneIn(4))) kinds_ |= static_cast<KindSet>(rng_.Next());
  const std::uint64_t roll = rng_.Below(8);
  if (roll < 5) {
    placement_ = Placement::kHarmonic;
    rate_ = static_cast<Odds>(rng_.LogUniform(OneIn(32), OneIn(2)));
  } else if (roll < 6) {
    placement_ = Placement::kUniform;
    rate_ = static_cast<Odds>(rng_.LogUniform(OneIn(512), OneIn(8)));
  } else {
    placement_ = Placement::kHotSites;
    rate_ = OneIn(64);
    hot_share_ = static_cast<Odds>(rng_.LogUniform(OneIn(16), OneIn(4)));
  }
  rate_ /= thinning;
  hot_share_ /= thinning;
}

Odds FaultMix::OddsAt(std::uint64_t site) {
  std::uint16_t& visits = visits_[site % visits_.size()];
  if (visits < std::numeric_limits<std::uint16_t>::max()) ++visits;
  // Even a steady rate fades in the end, so that a long run is not all faults.
  if (placement_ == Placement::kUniform) return rate_ / (1 + visits / 256);
  if (site >> 48 < hot_share_) return OneIn(2) / (1 + visits / 8);
  return rate_ / visits;
}

Outcome FaultMix::DecideAftermath(const Decision& decision) {
  // Each power loss draws its own odds, from sparing nearly every change to sparing few.
  if (std::exchange(power_lost_at_, decision.now) != decision.now) {
    loss_odds_ = static_cast<Odds>(rng_.LogUniform(OneIn(8), kCertain));
  }
  if (!rng_.Chance(loss_odds_)) return {};
  return DrawOutcome(rng_, DrawKind(rng_, decision.allowed), decision);
}

Outcome FaultMix::Decide(const Decision& decision) {
  if ((decision.allowed & kAftermath) != 0) return DecideAftermath(decision);
  const KindSet kinds = decision.allowed & kinds_;
  if (kinds == 0) return {};
  const std::uint64_t site = Mix(decision.action.role ^ salt_, decision.action.site);
  if (!rng_.Chance((kinds & kOncePerNode) != 0 ? OneIn(2) : OddsAt(site))) return {};

  Rng habit(site, "habit");
  const Kind kind = DrawKind(site >> 48 < hot_share_ ? habit : rng_, kinds);
  if ((SetOf(kind) & kOutages) != 0 && rng_.Chance(OneIn(2))) return {};
  return DrawOutcome(rng_, kind, decision);
}

}  // namespace detsim::internal
