#include "detsim/faults.h"

#include <stdexcept>

#include "detsim/text.h"

namespace detsim {

using internal::FaultOf;
using internal::Kind;

Faults internal::FaultOf(Kind kind, std::string_view nodes, std::int64_t limit) {
  Faults faults;
  faults.rules_.push_back({kind, std::string(nodes), limit});
  return faults;
}

Faults Faults::UpTo(Duration longest) const {
  if (longest <= Duration::zero() || longest > internal::kLongestFault) {
    throw std::logic_error(
        Concat("a fault lasts from 1ns to ", internal::kLongestFault, ", not ", longest));
  }
  Faults limited = *this;
  for (internal::FaultRule& rule : limited.rules_) {
    if (TraitsOf(rule.kind).unit != internal::Unit::kPpm) rule.limit = longest.count();
    if (rule.limit < rule.least) {
      throw std::logic_error(
          Concat("a fault cannot last between ", Duration(rule.least), " and ", longest));
    }
  }
  return limited;
}

Faults Faults::Between(Duration shortest, Duration longest) const {
  if (shortest < Duration::zero() || longest < shortest) {
    throw std::logic_error(Concat("a fault cannot last between ", shortest, " and ", longest));
  }
  Faults bounded = *this;
  for (internal::FaultRule& rule : bounded.rules_) {
    const internal::Unit unit = TraitsOf(rule.kind).unit;
    if (unit == internal::Unit::kDuration || unit == internal::Unit::kOffset) {
      rule.least = shortest.count();
    }
  }
  return bounded.UpTo(longest);
}

Faults Faults::After(std::string_view milestone) const {
  if (milestone.empty()) throw std::logic_error("a milestone needs a name");
  Faults aimed;
  for (const internal::FaultRule& rule : rules_) {
    if ((TraitsOf(rule.kind).flags & internal::KindTraits::kAtStart) != 0) {
      throw std::logic_error(Concat("the ", KindName(rule.kind),
                                    " fault is settled at the start, so it cannot come after '",
                                    milestone, "'"));
    }
    if (!rule.after.empty()) aimed.rules_.push_back(rule);
    aimed.rules_.emplace_back(rule).after = milestone;
  }
  return aimed;
}

Faults operator|(Faults a, const Faults& b) {
  a.rules_.insert(a.rules_.end(), b.rules_.begin(), b.rules_.end());
  return a;
}

Faults MessageLoss(std::string_view nodes) { return FaultOf(Kind::kDrop, nodes); }
Faults Duplicates(std::string_view nodes) { return FaultOf(Kind::kDuplicate, nodes); }
Faults Delays(std::string_view nodes) { return FaultOf(Kind::kDelay, nodes); }
Faults Partitions(std::string_view nodes) { return FaultOf(Kind::kPartition, nodes); }
Faults OneWayPartitions(std::string_view nodes) { return FaultOf(Kind::kOneWayPartition, nodes); }
Faults Isolation(std::string_view nodes) {
  return FaultOf(Kind::kIsolation, nodes) | FaultOf(Kind::kPeerIsolation, nodes);
}
Faults Crashes(std::string_view nodes) { return FaultOf(Kind::kCrash, nodes); }
Faults PowerLosses(std::string_view nodes) { return FaultOf(Kind::kPowerLoss, nodes); }
Faults DiskErrors(std::string_view nodes) { return FaultOf(Kind::kIoError, nodes); }
Faults SyncFailures(std::string_view nodes) { return FaultOf(Kind::kFailedSync, nodes); }
Faults FullDisks(std::string_view nodes) { return FaultOf(Kind::kDiskFull, nodes); }
Faults DiskCorruption(std::string_view nodes) { return FaultOf(Kind::kCorruption, nodes); }
Faults Pauses(std::string_view nodes) { return FaultOf(Kind::kPause, nodes); }
Faults Stalls(std::string_view nodes) { return FaultOf(Kind::kStall, nodes); }
Faults ClockOffsets(std::string_view nodes) { return FaultOf(Kind::kClockOffset, nodes); }
Faults ClockJumps(std::string_view nodes) { return FaultOf(Kind::kClockJump, nodes); }

Faults ClockDrift(std::string_view nodes, int parts_per_million) {
  if (parts_per_million < 1 || parts_per_million > internal::kGreatestDrift) {
    throw std::logic_error(Concat("a clock drifts by 1 to ", internal::kGreatestDrift,
                                  " parts per million, not ", parts_per_million));
  }
  return FaultOf(Kind::kClockDrift, nodes, parts_per_million);
}

}  // namespace detsim
