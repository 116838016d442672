#ifndef DETSIM_INTERNAL_KINDS_H_
#define DETSIM_INTERNAL_KINDS_H_

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>

#include "detsim/time.h"

namespace detsim::internal {

// The ways in which a decision can go. The numbers are those of proto::Deviation::Kind, which
// says what `amount` and `detail` mean for each.
enum class Kind : std::uint8_t {
  kPlain,
  kReorder,
  kChoice,
  kDrop,
  kDuplicate,
  kDelay,
  kPartition,
  kOneWayPartition,
  kStall,
  kCrash,
  kPause,
  kClockOffset,
  kClockJump,
  kClockDrift,
  kPowerLoss,
  kLostChange,
  kTornWrite,
  kIoError,
  kFailedSync,
  kDiskFull,
  kCorruption,
  kSplit,
};
inline constexpr std::size_t kKindCount = 22;

// Bounds on an Outcome's amount and delay, which keep all arithmetic on time from overflowing.
inline constexpr Duration kLongestFault = std::chrono::hours(24 * 3650);
inline constexpr int kGreatestDrift = 100'000;

using KindSet = std::uint32_t;

template <class... Kinds>
constexpr KindSet SetOf(Kinds... kinds) {
  return ((KindSet{1} << static_cast<unsigned>(kinds)) | ...);
}

// One value for each Kind.
template <class T>
struct PerKind {
  T& operator[](Kind kind) { return values[static_cast<std::size_t>(kind)]; }
  const T& operator[](Kind kind) const { return values[static_cast<std::size_t>(kind)]; }
  std::array<T, kKindCount> values{};
};

// As users read it: "drop", "one-way-partition".
const char* KindName(Kind kind);

}  // namespace detsim::internal

#endif  // DETSIM_INTERNAL_KINDS_H_
