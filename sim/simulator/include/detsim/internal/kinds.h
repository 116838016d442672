// The ways in which a decision can go, and the one table of what is known about each.

#ifndef DETSIM_INTERNAL_KINDS_H_
#define DETSIM_INTERNAL_KINDS_H_

#include <algorithm>
#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>

#include "detsim/time.h"

namespace detsim::internal {

// The numbers are those of proto::Deviation::Kind, which says what each does. They never change,
// and their order means nothing.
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
  kIsolation,
  kPeerIsolation,
  kJitter,
  kTimeout,
  kSpuriousFailure,
  kReuse,
  kEnd,  // Not a kind. Stays last.
};
inline constexpr auto kKindCount = static_cast<std::size_t>(Kind::kEnd);

using KindSet = std::uint32_t;
static_assert(kKindCount <= std::numeric_limits<KindSet>::digits);

template <class... Kinds>
constexpr KindSet SetOf(Kinds... kinds) {
  return ((KindSet{1} << static_cast<unsigned>(kinds)) | ...);
}

// One value for each Kind.
template <class T>
struct PerKind {
  T& operator[](Kind kind) { return values[static_cast<std::size_t>(kind)]; }
  const T& operator[](Kind kind) const { return values[static_cast<std::size_t>(kind)]; }
  bool operator==(const PerKind&) const = default;
  std::array<T, kKindCount> values{};
};

// Bounds on an Outcome's amount and delay, which keep all arithmetic on time from overflowing.
inline constexpr Duration kLongestFault = std::chrono::hours(24 * 3650);
inline constexpr int kGreatestDrift = 100'000;

// What an Outcome's amount measures. Its size is at most the decision's limit.
enum class Unit : std::uint8_t {
  kNone,
  kTask,      // A task's path, which a recording holds as text.
  kCount,     // From 1.
  kIndex,     // From 0.
  kDuration,  // Nanoseconds that the fault lasts.
  kOffset,    // Nanoseconds, of either sign.
  kPpm,       // Parts per million, of either sign.
};

// What an Outcome's detail holds. 0 is always the simplest.
enum class Detail : std::uint8_t {
  kNone,
  kFlag,   // 0 or 1.
  kShape,  // A PartitionShape or a TearShape.
  kDelay,  // Nanoseconds until the fault begins.
  kBytes,
  kBit,  // 0 to 7.
};

// A shape from this number on is the seed of an irregular one.
inline constexpr std::int64_t kFirstSeededShape = 3;
enum class PartitionShape : std::int64_t { kPairAlone, kSenderAgainstAll, kAllAgainstReceiver };
// What a torn write keeps beyond its first lost sector.
enum class TearShape : std::int64_t { kNothing, kFileSize, kOtherSectors };

struct KindTraits {
  enum Flag : unsigned {
    // When it is decided. A kind with none of these is asked for by name.
    kAtStep = 1 << 0,
    kOnLink = 1 << 1,       // As a message leaves for another node.
    kAtStart = 1 << 2,      // Once for each node, or each life of one.
    kAtPowerLoss = 1 << 3,  // For each unsynced change.
    kInCall = 1 << 7,       // As unmodified code makes a call that seldom fails, but may.
    // What it does.
    kHolds = 1 << 4,   // Holds up one task or message.
    kOutage = 1 << 5,  // Stops a whole node or link.
    kFatal = 1 << 6,   // Ends a server's life. Also decided as it sends.
  };

  // Has no defaults but `its_milder`, so that a row cannot leave a column out.
  constexpr KindTraits(Kind its_kind, const char* its_name, Unit its_unit, Detail its_detail,
                       unsigned its_severity, unsigned its_flags,
                       std::array<Kind, 2> its_milder = {})
      : kind(its_kind),
        name(its_name),
        unit(its_unit),
        detail(its_detail),
        severity(its_severity),
        flags(its_flags),
        milder(its_milder) {}

  Kind kind;
  const char* name;  // As users read it.
  Unit unit;
  Detail detail;
  unsigned severity;  // How much a reader must keep in mind. A detail that is not 0 adds one.
  unsigned flags;
  // What a shrinker may try in its place, in this order, with the same amount if the unit is the
  // same. kPlain fills the unused places.
  std::array<Kind, 2> milder;
};

// One row for each Kind, by number. A missing or misplaced row does not compile.
inline constexpr std::array<KindTraits, kKindCount> kKinds = [] {
  using enum Kind;
  using enum KindTraits::Flag;
  using U = Unit;
  using D = Detail;
  constexpr unsigned kCuts = kOnLink | kOutage;
  return std::array<KindTraits, kKindCount>{{
      {kPlain, "plain", U::kNone, D::kNone, 0, 0},
      {kReorder, "reorder", U::kTask, D::kNone, 0, 0},
      {kChoice, "choice", U::kCount, D::kNone, 0, 0},
      {kDrop, "drop", U::kNone, D::kNone, 0, kOnLink},
      {kDuplicate, "duplicate", U::kDuration, D::kNone, 1, kOnLink},
      {kDelay, "delay", U::kDuration, D::kNone, 1, kOnLink | kHolds, {kDrop}},
      {kPartition, "partition", U::kDuration, D::kShape, 4, kCuts, {kDrop, kOneWayPartition}},
      {kOneWayPartition, "one-way-partition", U::kDuration, D::kShape, 2, kCuts, {kDrop}},
      {kStall, "stall", U::kDuration, D::kNone, 1, kAtStep | kHolds},
      {kCrash, "crash", U::kDuration, D::kDelay, 4, kAtStep | kOutage | kFatal, {kStall}},
      {kPause, "pause", U::kDuration, D::kDelay, 2, kAtStep | kOutage, {kStall}},
      {kClockOffset, "clock-offset", U::kOffset, D::kNone, 1, kAtStart},
      {kClockJump, "clock-jump", U::kOffset, D::kNone, 1, kAtStep},
      {kClockDrift, "clock-drift", U::kPpm, D::kNone, 1, kAtStart},
      {kPowerLoss, "power-loss", U::kDuration, D::kDelay, 6, kAtStep | kOutage | kFatal, {kCrash}},
      {kLostChange, "lost-change", U::kNone, D::kFlag, 1, kAtPowerLoss},
      {kTornWrite, "torn-write", U::kIndex, D::kShape, 3, kAtPowerLoss, {kLostChange}},
      {kIoError, "io-error", U::kNone, D::kNone, 1, 0},
      {kFailedSync, "failed-sync", U::kNone, D::kNone, 1, 0},
      {kDiskFull, "disk-full", U::kDuration, D::kBytes, 1, 0},
      {kCorruption, "corruption", U::kIndex, D::kBit, 1, 0},
      {kSplit, "split", U::kCount, D::kNone, 1, 0},
      {kIsolation, "isolation", U::kDuration, D::kDelay, 4, kAtStep | kOutage, {kPeerIsolation}},
      {kPeerIsolation, "peer-isolation", U::kDuration, D::kDelay, 3, kAtStep | kOutage},
      {kJitter, "jitter", U::kIndex, D::kNone, 0, 0},
      {kTimeout, "timeout", U::kNone, D::kNone, 1, kInCall},
      {kSpuriousFailure, "spurious-failure", U::kNone, D::kNone, 1, kInCall},
      {kReuse, "reuse", U::kNone, D::kNone, 1, kAtStart},
  }};
}();

constexpr const KindTraits& TraitsOf(Kind kind) { return kKinds[static_cast<std::size_t>(kind)]; }
constexpr const char* KindName(Kind kind) { return TraitsOf(kind).name; }

consteval KindSet KindsWith(KindTraits::Flag flag) {
  KindSet kinds = 0;
  for (const KindTraits& row : kKinds) kinds |= (row.flags & flag) != 0 ? SetOf(row.kind) : 0;
  return kinds;
}

static_assert(std::ranges::adjacent_find(kKinds, std::greater_equal(), &KindTraits::kind) ==
                  kKinds.end(),
              "the rows of kKinds must be in the order of Kind");

struct AmountRange {
  std::int64_t least = 0;
  std::int64_t most = 0;
};

// The amounts that a recording may hold.
constexpr AmountRange RangeOf(Unit unit) {
  switch (unit) {
    case Unit::kNone:
    case Unit::kTask:
      break;
    case Unit::kCount:
      return {1, std::numeric_limits<std::uint32_t>::max()};
    case Unit::kIndex:
    case Unit::kDuration:
      return {0, kLongestFault.count()};
    case Unit::kOffset:
      return {-kLongestFault.count(), kLongestFault.count()};
    case Unit::kPpm:
      return {-kGreatestDrift, kGreatestDrift};
  }
  return {};
}

}  // namespace detsim::internal

#endif  // DETSIM_INTERNAL_KINDS_H_
