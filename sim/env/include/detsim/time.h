#ifndef DETSIM_TIME_H_
#define DETSIM_TIME_H_

#include <chrono>
#include <string>

namespace detsim {

using Duration = std::chrono::nanoseconds;

// A reading of one node's monotonic clock. Readings of different nodes are unrelated.
using Instant = std::chrono::time_point<std::chrono::steady_clock, Duration>;

// A reading of one node's wall clock, which can be wrong and can jump either way.
using WallTime = std::chrono::time_point<std::chrono::system_clock, Duration>;

inline constexpr Duration kForever = Duration::max();
inline constexpr Instant kNever = Instant::max();

// `start + duration`, or kNever where that would overflow.
constexpr Instant After(Instant start, Duration duration) {
  if (duration <= Duration::zero()) return start;
  return start > kNever - duration ? kNever : start + duration;
}

// Rounded for reading: "250us", "1.5s", "2h3m".
std::string FormatDuration(Duration duration);

}  // namespace detsim

#endif  // DETSIM_TIME_H_
