#include "decide/series.h"

#include <algorithm>
#include <utility>

#include "detsim/internal/network/among_servers.h"

namespace detsim::internal {
namespace {

template <class T>
T DrawFrom(Rng& rng, std::span<const T> values) {
  return values[rng.Below(values.size())];
}

// As much of `whole` as `time` is of `period`, and at most all of it.
std::uint64_t PartOf(std::uint64_t whole, std::int64_t time, std::int64_t period) {
  if (time >= period) return whole;
  return static_cast<std::uint64_t>(Uint128{whole} * static_cast<std::uint64_t>(time) /
                                    static_cast<std::uint64_t>(period));
}

}  // namespace

Series::Series(std::uint64_t seed, const Family& family, KindSet offered)
    : rng_(seed, family.name), kinds_(family.kinds & offered) {
  constexpr Rest kRests[] = {Rest::kNone,    Rest::kReaction, Rest::kReaction, Rest::kReaction,
                             Rest::kOverlap, Rest::kOverlap,  Rest::kRecovery, Rest::kRecovery};
  constexpr Probability kLeastRates[] = {0, 0, OneIn(8), OneIn(2)};
  constexpr std::int64_t kHalfLives[] = {4, 8, 16};
  constexpr Probability kAtOnce[] = {0,        OneIn(3), OneIn(4) * 3, OneIn(4) * 3, OneIn(4) * 3,
                                     kCertain, kCertain, kCertain};
  constexpr Probability kLater[] = {0, OneIn(2), kCertain};
  constexpr Probability kAmong[] = {0, OneIn(8) * 7, OneIn(8) * 7};
  constexpr auto kSender = static_cast<std::int64_t>(PartitionShape::kSenderAgainstAll);
  constexpr auto kReceiver = static_cast<std::int64_t>(PartitionShape::kAllAgainstReceiver);
  constexpr std::int64_t kShapes[] = {kSender, kSender, kReceiver, kFirstSeededShape,
                                      kFirstSeededShape};
  if (const KindSet kinds = kinds_ & DrawFrom(rng_, family.favourites); kinds != 0) kinds_ = kinds;
  const bool of_outages = (kinds_ & kOutageKinds) != 0;
  rate_ = OneIn(DrawFrom(rng_, family.rates));
  placement_ = DrawFrom(rng_, family.placements);
  focus_ = DrawFrom(rng_, family.focuses);
  length_ = DrawFrom(rng_, family.lengths);
  rest_ = of_outages ? rng_.OneOf(kRests) : Rest::kNone;
  half_life_ = rng_.OneOf(kHalfLives) * (of_outages ? 1 : 8);
  least_rate_ = of_outages ? rng_.OneOf(kLeastRates) : 0;
  restarts_at_once_ = rng_.OneOf(kAtOnce);
  begins_later_ = rng_.OneOf(kLater);
  among_servers_ = rng_.OneOf(kAmong);
  shape_ = rng_.OneOf(kShapes);
}

std::uint64_t Series::WeightAt(const Decision& decision, const RunHistory& history) const {
  constexpr std::uint64_t kOne = kCertain;
  const auto idleness = [&] {
    return tempo_ == 0 ? kOne : PartOf(4 * kOne, history.idle_time(), tempo_);
  };
  switch (placement_) {
    case Placement::kUniform:
      break;
    case Placement::kIdleSites:
      return idleness();
    case Placement::kRareSites:
      return std::min(history.rarity(), 8 * kOne);
    case Placement::kHotSites:
      return Scramble(salt_ ^ history.site()) % 4 == 0 ? 2 * std::max(idleness(), kOne) : kOne / 16;
    case Placement::kFewSites:
      return Scramble(salt_ ^ Mix(decision.action.role, decision.action.site)) % 16 == 0 ? 16 * kOne
                                                                                         : 0;
    case Placement::kVictim:
      return history.IsVictim(decision) ? 8 * kOne : kOne / 4;
    case Placement::kAfterState:
      if (!history.has_states()) return idleness();
      return history.follows_state() ? 8 * kOne : kOne / 8;
  }
  return kOne;
}

Probability Series::OddsAt(const Decision& decision, const RunHistory& history) {
  constexpr std::uint64_t kHighest = std::uint64_t{OneIn(8)} * 7;
  if (std::exchange(magnitudes_, decision.run.timeout_magnitudes) !=
      decision.run.timeout_magnitudes) {
    const std::int64_t limit = decision.limit[DrawKind(rng_, decision.allowed & kinds_)];
    tempo_ = DrawTimeout(rng_, decision.run, limit, /*draws=*/4);
  }
  std::uint64_t odds = WeightAt(decision, history) * rate_ / kCertain;
  if (least_rate_ != 0 && tempo_ != 0) {
    const std::int64_t waited = decision.now - std::exchange(asked_at_, decision.now);
    odds = std::max(odds, PartOf(least_rate_, waited, tempo_));
  }
  const Focus focus = decision.peer == 0  ? Focus::kSteps
                      : decision.is_reply ? Focus::kReplies
                                          : Focus::kRequests;
  if (focus_ != Focus::kAll) odds = focus == focus_ ? 2 * odds : odds / 16;
  if (spares_clients_ && decision.of_client && (kinds_ & kPervasiveKinds) != 0) odds /= 8;
  if (spares_reads_ && !decision.action.writes) odds /= 8;
  return static_cast<Probability>(std::min(odds, kHighest));
}

std::int64_t Series::DrawShape(std::int64_t drawn) {
  std::int64_t shape = rng_.Chance(OneIn(3)) ? drawn : shape_;
  if (shape == kFirstSeededShape) shape = rng_.Between(kFirstSeededShape, kAmongServers - 1);
  const bool has_others = shape != static_cast<std::int64_t>(PartitionShape::kPairAlone);
  return has_others && rng_.Chance(among_servers_) ? kAmongServers + shape : shape;
}

std::int64_t Series::DrawRest(std::int64_t length) {
  switch (rest_) {
    case Rest::kNone:
      break;
    case Rest::kReaction:
      return rng_.Between(length / 4, length / 4 * 3 + tempo_ / 2);
    case Rest::kOverlap:
      return rng_.Between(length / 4, length);
    case Rest::kRecovery:
      return length + rng_.Between(0, tempo_);
  }
  return 0;
}

Outcome Series::Strike(const Decision& decision) {
  const Kind kind = DrawKind(rng_, decision.allowed & kinds_);
  const KindTraits& traits = TraitsOf(kind);
  const bool at_once = (traits.flags & KindTraits::kFatal) != 0 && rng_.Chance(restarts_at_once_);
  Outcome outcome = DrawOutcome(rng_, kind, decision, at_once ? Length::kInstant : length_);
  if (traits.detail == Detail::kShape) outcome.detail = DrawShape(outcome.detail);
  if (traits.detail == Detail::kDelay) {
    outcome.detail = rng_.Chance(begins_later_) ? DrawOnset(rng_, decision.run) : 0;
  }
  // One broadcast must not begin the same outage for each of its messages.
  if ((kinds_ & kOutageKinds) != 0) rest_until_ = decision.now + 1 + DrawRest(outcome.amount);
  if (++strikes_ % half_life_ == 0) {
    rate_ /= 2;
    least_rate_ /= 2;
  }
  return outcome;
}

}  // namespace detsim::internal
