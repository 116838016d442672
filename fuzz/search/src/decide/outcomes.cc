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

std::int64_t DrawAmount(Rng& rng, Unit unit, std::int64_t limit) {
  switch (unit) {
    case Unit::kNone:
    case Unit::kTask:
      break;
    case Unit::kCount:
      return rng.Between(1, limit);
    case Unit::kIndex:
      return rng.Between(0, limit);
    case Unit::kDuration:
      return DrawLength(rng, limit);
    case Unit::kOffset:
      return EitherSign(rng, DrawLength(rng, limit));
    case Unit::kPpm:
      return EitherSign(rng, rng.Between(1, limit));
  }
  return 0;
}

std::int64_t DrawDetail(Rng& rng, Detail detail, std::int64_t limit) {
  constexpr std::int64_t kMaxShape = 999;
  constexpr std::int64_t kMaxBytes = 9999;
  switch (detail) {
    case Detail::kNone:
      break;
    case Detail::kFlag:
      return rng.Between(0, 1);
    case Detail::kShape: {
      const std::int64_t shape = rng.Between(0, kFirstSeededShape);
      return shape < kFirstSeededShape ? shape : rng.Between(kFirstSeededShape, kMaxShape);
    }
    case Detail::kDelay:
      // Mostly right here, between two of the task's actions; sometimes while the node is idle.
      return rng.Chance(OneIn(4)) ? DrawLength(rng, limit) : 0;
    case Detail::kBytes:
      return rng.Chance(OneIn(2)) ? rng.Between(1, kMaxBytes) : 0;
    case Detail::kBit:
      return rng.Between(0, 7);
  }
  return 0;
}

}  // namespace

Outcome DrawOutcome(Rng& rng, Kind kind, const Decision& decision) {
  const std::int64_t detail = DrawDetail(rng, TraitsOf(kind).detail, decision.limit[kind]);
  return {kind, DrawAmount(rng, TraitsOf(kind).unit, decision.limit[kind]), detail};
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
