#ifndef DETSIM_INTERNAL_TASKS_CLOCK_H_
#define DETSIM_INTERNAL_TASKS_CLOCK_H_

#include <algorithm>
#include <cstdint>

#include "detsim/internal/tasks/event_queue.h"
#include "detsim/time.h"

namespace detsim::internal {

// 2024-01-01 00:00 UTC.
inline constexpr WallTime kStartOfRun{std::chrono::seconds(1'704'067'200)};

// One node's clocks, as functions of the true time.
struct Clock {
  Instant Monotonic(Time now) const { return origin + Duration(Elapsed(now)); }
  WallTime Wall(Time now) const { return kStartOfRun + Duration(Elapsed(now) + offset); }

  // When the monotonic clock first reads `reading`, or if that is later, when its rate last
  // changed.
  Time TrueTimeOf(Instant reading) const {
    const Instant base = origin + Duration(elapsed_by_then_);
    return reading <= base ? rate_since_ : Later(rate_since_, TrueLengthOf(reading - base));
  }

  // When `timeout` from `now` will have passed on this clock.
  Time Deadline(Time now, Duration timeout) const {
    if (timeout <= Duration::zero()) return now;
    return drift == 0 ? Later(now, timeout.count()) : TrueTimeOf(After(Monotonic(now), timeout));
  }

  // Neither clock jumps.
  void SetDrift(Time now, std::int64_t parts_per_million) {
    elapsed_by_then_ = Elapsed(now);
    rate_since_ = now;
    drift = parts_per_million;
  }

  Instant origin;           // Differs between nodes, so that comparing their readings goes wrong.
  std::int64_t offset = 0;  // Of the wall clock, in nanoseconds.
  std::int64_t drift = 0;   // Of both clocks, in parts per million.

 private:
  static constexpr std::uint64_t kMillion = 1'000'000;

  std::uint64_t rate() const { return kMillion + static_cast<std::uint64_t>(drift); }

  // Scaling by the rate is done in two parts, which is exact and spares a 128-bit division.
  Time Elapsed(Time now) const {
    if (drift == 0) return elapsed_by_then_ + (now - rate_since_);
    const auto time = static_cast<std::uint64_t>(now - rate_since_);
    return elapsed_by_then_ +
           static_cast<Time>(time / kMillion * rate() + time % kMillion * rate() / kMillion);
  }

  Time TrueLengthOf(Duration length) const {
    if (drift == 0 || length.count() >= kEndOfTime) return std::min(length.count(), kEndOfTime);
    const auto time = static_cast<std::uint64_t>(length.count());
    const std::uint64_t rest = (time % rate() * kMillion + rate() - 1) / rate();
    return std::min(static_cast<Time>(time / rate() * kMillion + rest), kEndOfTime);
  }

  Time rate_since_ = 0;
  Time elapsed_by_then_ = 0;
};

}  // namespace detsim::internal

#endif  // DETSIM_INTERNAL_TASKS_CLOCK_H_
