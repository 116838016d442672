// Tells the race detector what system calls order: a write happens before the reads that may see
// it. Each pipe, socket pair and event descriptor is a channel of its own. All other sockets are
// one, as are all files, and printing orders nothing.

#ifndef DETSIM_POSIX_CORE_CALL_ORDER_H_
#define DETSIM_POSIX_CORE_CALL_ORDER_H_

#include <cstdint>
#include <map>

#include "core/boundary.h"
#include "core/races.h"

namespace detsim::internal::posix {

class CallOrder {
 public:
  explicit CallOrder(RaceDetector& races) : races_(races) {}

  void Before(Thread& thread, const SystemCall& call);
  void After(Thread& thread, const SystemCall& call, std::int64_t result);
  void BeforeHandler(Thread& thread) { races_.Acquire(thread, signals_); }

 private:
  void Send(Thread& thread, std::int64_t descriptor);
  void Receive(Thread& thread, std::int64_t descriptor);
  void TrackDescriptors(const SystemCall& call, std::int64_t result);
  void OpenPair(std::int64_t descriptors);
  void Duplicate(std::int64_t descriptor, std::int64_t copy);

  RaceDetector& races_;
  const SyncKey files_ = races_.NewKey();
  const SyncKey network_ = races_.NewKey();
  const SyncKey signals_ = races_.NewKey();
  const SyncKey readiness_ = races_.NewKey();  // Of all that can be polled.
  std::map<int, SyncKey> channels_;            // By descriptor.
};

}  // namespace detsim::internal::posix

#endif  // DETSIM_POSIX_CORE_CALL_ORDER_H_
