#ifndef DETSIM_REPAIR_WORKER_H_
#define DETSIM_REPAIR_WORKER_H_

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "detsim/jmx/connection.h"
#include "detsim/mutex.h"
#include "process.h"

namespace detsim::repair {

// One attempt to repair one segment: steps 2 to 8 of its life. Two tasks take part: the worker's
// own (worker.cc), and the listener of its JMX connection (listener.cc).
class Worker {
 public:
  Worker(Process& process, RunId run, SegmentId id);

  void Run();

 private:
  // ---- In the worker's task.

  absl::Status Attempt();
  absl::Status Connect();
  absl::Status BackOff(const absl::Status& why);
  // The row as the attempt ends, or nullopt if the node did not confirm the trigger.
  absl::StatusOr<std::optional<Segment>> Repair();
  absl::Status Rest(const Segment& repaired);
  // Parts of Repair, under the monitor.
  absl::Status StoreCoordinator();
  absl::StatusOr<Segment> FinishEmpty();
  absl::Status AwaitLatch();
  absl::StatusOr<Segment> Conclude();

  // ---- In the listener's task.

  void Hear(const jmx::Notification& notification);
  absl::Status React(const jmx::Notification& notification);
  absl::Status OnStart(const Segment& row);
  absl::Status OnSuccess(const Segment& row);
  absl::Status OnFailure();
  absl::Status RenewOrFail();
  bool WillRetry(const absl::Status& status) const;

  // ---- In either.

  absl::StatusOr<Segment> Read(const Label& label) const;
  absl::Status RereadAndPostpone();
  // The end time for `row`, whose repair has just finished.
  Millis EndOf(const Segment& row) const;
  // Whether `row` shows that this attempt is over, so that it must not be written.
  bool Ended(const Segment& row) const;
  bool StartsAt(StartTime time) const { return behaviour_.start_time == time; }

  Process& process_;
  Env& env_;
  const Behaviour& behaviour_;
  const Store& store_;
  const RunId run_;
  const SegmentId id_;
  const std::string subject_;
  const Lease lease_;
  std::atomic<std::uint32_t> command_ = 0;

  Mutex monitor_;  // Guards the copy and the flags.
  CondVar latch_;
  Segment copy_;  // As read in step 2, with the worker's own writes.
  bool failed_ = false;
  bool heard_outcome_ = false;
  bool heard_complete_ = false;
  bool latched_ = false;

  std::unique_ptr<jmx::Connection> connection_;  // Last, since its listener uses the rest.
};

}  // namespace detsim::repair

#endif  // DETSIM_REPAIR_WORKER_H_
