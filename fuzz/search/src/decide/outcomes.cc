#include "decide/outcomes.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>

#include "detsim/internal/network/among_servers.h"

namespace detsim::internal {
namespace {

std::int64_t DrawLengthBetween(Rng& rng, std::int64_t least, std::int64_t most) {
  const std::int64_t length = rng.LogUniform(least, most);
  // Three digits are enough, and read better in a report.
  std::int64_t unit = 1;
  while (length / unit >= 1000) unit *= 10;
  return length / unit * unit;
}

std::int64_t DrawLength(Rng& rng, std::int64_t limit, std::int64_t least = 0) {
  constexpr std::int64_t kMillisecond = 1'000'000;
  if (least == 0) least = std::clamp<std::int64_t>(limit / 1000, 1, kMillisecond);
  return DrawLengthBetween(rng, least, limit);
}

std::int64_t EitherSign(Rng& rng, std::int64_t size) { return rng.Chance(OneIn(2)) ? size : -size; }

Kind FirstKindOf(KindSet kinds) { return static_cast<Kind>(std::countr_zero(kinds)); }

std::int64_t DrawAmount(Rng& rng, Unit unit, std::int64_t least, std::int64_t limit) {
  switch (unit) {
    case Unit::kNone:
    case Unit::kTask:
      break;
    case Unit::kCount:
      return rng.Between(1, limit);
    case Unit::kIndex:
      return rng.Between(0, limit);
    case Unit::kDuration:
      return DrawLength(rng, limit, least);
    case Unit::kOffset:
      return EitherSign(rng, DrawLength(rng, limit, least));
    case Unit::kPpm:
      return EitherSign(rng, rng.Between(1, limit));
  }
  return 0;
}

std::int64_t DrawDetail(Rng& rng, Detail detail, std::int64_t limit) {
  constexpr std::int64_t kMaxBytes = 9999;
  switch (detail) {
    case Detail::kNone:
      break;
    case Detail::kFlag:
      return rng.Between(0, 1);
    case Detail::kShape: {
      const std::int64_t shape = rng.Between(0, kFirstSeededShape);
      return shape < kFirstSeededShape ? shape : rng.Between(kFirstSeededShape, kAmongServers - 1);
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

// Empty where it would need a timeout and there is none.
AmountRange DrawRange(Rng& rng, Length length, const RunTraits& run, std::int64_t limit) {
  const std::int64_t timeout =
      DrawTimeout(rng, run, limit, /*draws=*/length == Length::kNearAnyTimeout ? 1 : 4);
  switch (length) {
    case Length::kAny:
      break;
    case Length::kInstant:
      return {run.latency / 10 + 1, run.latency / 10 + 1};
    case Length::kFewLatencies:
      return {run.latency / 2 + 1, 16 * std::min(run.latency, limit)};
    case Length::kNearAnyTimeout:
    case Length::kNearTimeout:
      return {timeout / 2 + 1, 2 * timeout};
    case Length::kPastTimeout:
      return {timeout, 4 * timeout};
    case Length::kFarPastTimeout:
      return {2 * timeout, 8 * timeout};
    case Length::kUpToTimeouts:
      return {run.latency + 1, 4 * timeout};
  }
  return {};
}

}  // namespace

Outcome DrawOutcome(Rng& rng, Kind kind, const Decision& decision) {
  const std::int64_t detail = DrawDetail(rng, TraitsOf(kind).detail, decision.limit[kind]);
  return {kind, DrawAmount(rng, TraitsOf(kind).unit, decision.least[kind], decision.limit[kind]),
          detail};
}

Outcome DrawOutcome(Rng& rng, Kind kind, const Decision& decision, Length length) {
  Outcome outcome = DrawOutcome(rng, kind, decision);
  const Unit unit = TraitsOf(kind).unit;
  if (unit != Unit::kDuration && unit != Unit::kOffset) return outcome;
  const AmountRange range = DrawRange(rng, length, decision.run, decision.limit[kind]);
  if (range.most == 0) return outcome;
  const std::int64_t size = std::clamp(DrawLengthBetween(rng, range.least, range.most),
                                       decision.least[kind], decision.limit[kind]);
  outcome.amount = outcome.amount < 0 ? -size : size;
  return outcome;
}

std::int64_t DrawOnset(Rng& rng, const RunTraits& run) {
  return DrawLengthBetween(rng, AftermathOf(run) / 128, AftermathOf(run));
}

std::int64_t DrawTimeout(Rng& rng, const RunTraits& run, std::int64_t limit, int draws) {
  std::array<std::int64_t, 64> fitting{};
  std::size_t count = 0;
  for (std::uint64_t rest = run.timeout_magnitudes; rest != 0; rest &= rest - 1) {
    const std::int64_t timeout = run.timeouts[std::countr_zero(rest)];
    if (timeout > 2 * run.latency && timeout <= limit) fitting[count++] = timeout;
  }
  std::uint64_t index = 0;
  for (int i = 0; i < draws; ++i) index = std::max(index, rng.Below(count));
  return fitting[index];
}

Outcome DrawOutage(Rng& rng, Kind kind, const Decision& decision) {
  const KindTraits& traits = TraitsOf(kind);
  Outcome outcome = DrawOutcome(rng, kind, decision);
  if (traits.unit != Unit::kDuration && traits.unit != Unit::kOffset) return outcome;
  const bool is_negative = outcome.amount < 0;
  const std::int64_t limit = decision.limit[kind];
  const std::int64_t timeout = DrawTimeout(rng, decision.run, limit, /*draws=*/4);
  if (timeout != 0 && !rng.Chance(OneIn(8)))
    outcome.amount = DrawLengthBetween(rng, timeout, 8 * timeout);
  if ((traits.flags & KindTraits::kFatal) != 0 && rng.Chance(OneIn(3))) {
    outcome.amount = decision.run.latency / 10;
  }
  outcome.amount = std::clamp(std::abs(outcome.amount), decision.least[kind], limit);
  if (is_negative) outcome.amount = -outcome.amount;
  if (traits.detail == Detail::kShape && rng.Chance(OneIn(3))) {
    outcome.detail = static_cast<std::int64_t>(PartitionShape::kSenderAgainstAll);
  }
  if (traits.detail == Detail::kDelay) {
    outcome.detail = rng.Chance(OneIn(2)) ? DrawOnset(rng, decision.run) : 0;
  }
  return outcome;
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
  const std::int64_t least = decision.least[kind];
  if (least > 0 || rng.Chance(OneIn(3))) return {kind, DrawLength(rng, limit, least)};
  return {kind, DrawLengthBetween(rng, limit / 4096 + 1, limit / 4 + 1)};
}

}  // namespace detsim::internal
