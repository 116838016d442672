#include "decide/outcomes.h"

#include <algorithm>
#include <bit>

namespace detsim::internal {
namespace {

std::int64_t DrawLengthBetween(Rng& rng, std::int64_t least, std::int64_t most) {
  const std::int64_t length = rng.LogUniform(least, most);
  // Three digits are enough, and read better in a report.
  std::int64_t unit = 1;
  while (length / unit >= 1000) unit *= 10;
  return length / unit * unit;
}

std::int64_t DrawLength(Rng& rng, std::int64_t limit) {
  constexpr std::int64_t kMillisecond = 1'000'000;
  return DrawLengthBetween(rng, std::clamp<std::int64_t>(limit / 1000, 1, kMillisecond), limit);
}

std::int64_t EitherSign(Rng& rng, std::int64_t size) { return rng.Chance(OneIn(2)) ? size : -size; }

Kind FirstKindOf(KindSet kinds) { return static_cast<Kind>(std::countr_zero(kinds)); }

}  // namespace

Outcome DrawOutcome(Rng& rng, Kind kind, const Decision& decision) {
  const std::int64_t limit = decision.limit[kind];
  switch (kind) {
    case Kind::kChoice:
    case Kind::kSplit:
      return {kind, rng.Between(1, limit)};
    case Kind::kDuplicate:
    case Kind::kDelay:
    case Kind::kStall:
      return {kind, DrawLength(rng, limit)};
    case Kind::kPartition:
    case Kind::kOneWayPartition: {
      const std::int64_t shape = rng.Between(0, 3);
      const std::int64_t sides = shape < 3 ? shape : rng.Between(3, 999);
      return {kind, DrawLength(rng, limit), sides};
    }
    case Kind::kCrash:
    case Kind::kPowerLoss:
    case Kind::kPause: {
      // Mostly right here, between two of the task's actions; sometimes while the node is idle.
      const std::int64_t after = rng.Chance(OneIn(4)) ? DrawLength(rng, limit) : 0;
      return {kind, DrawLength(rng, limit), after};
    }
    case Kind::kClockOffset:
    case Kind::kClockJump:
      return {kind, EitherSign(rng, DrawLength(rng, limit))};
    case Kind::kClockDrift:
      return {kind, EitherSign(rng, rng.Between(1, limit))};
    case Kind::kLostChange:
      return {kind, 0, rng.Between(0, 1)};
    case Kind::kTornWrite: {
      const std::int64_t shape = rng.Between(0, 3);
      const std::int64_t rest = shape < 3 ? shape : rng.Between(3, 999);
      return {kind, rng.Between(0, limit), rest};
    }
    case Kind::kDiskFull: {
      const std::int64_t fitted = rng.Chance(OneIn(2)) ? rng.Between(1, 9999) : 0;
      return {kind, DrawLength(rng, limit), fitted};
    }
    case Kind::kCorruption: {
      const std::int64_t bit = rng.Between(0, 7);
      return {kind, rng.Between(0, limit), bit};
    }
    default:
      return {kind};
  }
}

Kind DrawKind(Rng& rng, KindSet kinds) {
  for (std::uint64_t skip = rng.Below(std::popcount(kinds)); skip > 0; --skip) kinds &= kinds - 1;
  return FirstKindOf(kinds);
}

Outcome HoldUp(const Decision& decision, std::int64_t length) {
  if ((decision.allowed & kHoldKinds) == 0 || length <= 0) return {};
  const Kind kind = FirstKindOf(decision.allowed & kHoldKinds);
  return {kind, std::min(length, decision.limit[kind])};
}

Outcome HoldUp(const Decision& decision, Rng& rng) {
  if ((decision.allowed & kHoldKinds) == 0) return {};
  const Kind kind = FirstKindOf(decision.allowed & kHoldKinds);
  const std::int64_t limit = decision.limit[kind];
  if (rng.Chance(OneIn(3))) return {kind, DrawLength(rng, limit)};
  return {kind, DrawLengthBetween(rng, limit / 4096 + 1, limit / 4 + 1)};
}

}  // namespace detsim::internal
