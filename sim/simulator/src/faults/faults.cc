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
  }
  return limited;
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
