#ifndef DETSIM_REPAIR_PROCESS_H_
#define DETSIM_REPAIR_PROCESS_H_

#include <atomic>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "detsim/channel.h"
#include "detsim/env.h"
#include "detsim/jmx/connection.h"
#include "detsim/mutex.h"
#include "detsim/repair/behaviour.h"
#include "detsim/repair/reaper.h"
#include "store.h"

namespace detsim::repair {

// The segments that have a worker in this process, each with that worker's lease.
class Registry {
 public:
  explicit Registry(Env& env) : mutex_(env, "registry") {}

  void Add(const Lease& lease);
  void Remove(SegmentId segment);
  std::optional<Lease> Find(SegmentId segment);

 private:
  Mutex mutex_;
  std::map<SegmentId, Lease> leases_;
};

// What the runners, workers and sweeper of one Reaper process share. A restart loses all of it.
class Process {
 public:
  Process(Env& environment, const Config& configuration, const Behaviour& protections);

  // Waits for one of the pool's threads and runs `work` on it, unless interrupted first.
  void OnPool(absl::FunctionRef<void()> work);

  // A claim for a new worker or sweep to take.
  Lease NewLease(SegmentId segment);

  // Writes `copy` back as NOT_STARTED with one more failure, and deregisters it.
  absl::Status Postpone(const Lease& lease, const Segment& copy);
  // Postpones, and then cancels all of the coordinator's repairs.
  absl::Status Abort(const Lease& lease, const Segment& copy, jmx::Connection& coordinator);

  // Logs `status` if it is an error other than cancellation. `subject` is like "segment 3".
  void Report(std::string_view subject, const absl::Status& status,
              Location where = Location::current());

  Millis NowMillis();

  Env& env;
  const Config& config;
  const Behaviour& behaviour;
  const std::string identity;
  const Store store;
  Registry registry;

 private:
  Channel<bool> busy_threads_;
  std::atomic<int> leases_made_ = 0;
};

}  // namespace detsim::repair

#endif  // DETSIM_REPAIR_PROCESS_H_
