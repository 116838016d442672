// The half of a Worker that acts on notifications.

#include <mutex>

#include "detsim/status_macros.h"
#include "worker.h"

namespace detsim::repair {

void Worker::Hear(const jmx::Notification& notification) {
  absl::Status status = React(notification);
  while (WillRetry(status)) {
    env_.Sometimes("a listener waits for storage");
    status = env_.Sleep(kBackOff, "retry notification");
    if (status.ok()) status = React(notification);
  }
  process_.Report(subject_, status);
}

absl::Status Worker::React(const jmx::Notification& notification) {
  DETSIM_RETURN_IF_ERROR(Read("read on notification").status());
  if (!behaviour_.match_under_lock && notification.command() != command_) return absl::OkStatus();
  env_.Sometimes("a notification overtakes the trigger's reply", command_ == 0);

  std::unique_lock lock(monitor_);
  if (notification.command() != command_) return absl::OkStatus();
  DETSIM_ASSIGN_OR_RETURN(const Segment row, Read("reread on notification"));
  absl::Status status;
  switch (jmx::EventOf(notification)) {
    case jmx::Event::kStart:
      return OnStart(row);
    case jmx::Event::kSuccess:
      heard_outcome_ = true;
      status = OnSuccess(row);
      break;
    case jmx::Event::kFailure:
      heard_outcome_ = true;
      lock.unlock();
      status = OnFailure();
      lock.lock();
      break;
    case jmx::Event::kComplete:
      env_.Sometimes("COMPLETE is heard without an outcome", !heard_outcome_);
      heard_complete_ = true;
      break;
    case jmx::Event::kOther:
      break;
  }
  if (WillRetry(status)) return status;
  latched_ = heard_complete_ && (heard_outcome_ || !behaviour_.wait_for_outcome);
  if (latched_) latch_.NotifyAll();
  return status;
}

absl::Status Worker::OnStart(const Segment& row) {
  const bool late = heard_outcome_ || row.state != SegmentState::kNotStarted;
  env_.Sometimes("START is heard late", late);
  if (late ? behaviour_.ignore_late_start : Ended(row)) return absl::OkStatus();
  DETSIM_RETURN_IF_ERROR(RenewOrFail());
  Segment running = row;
  running.state = SegmentState::kRunning;
  if (StartsAt(StartTime::kOnNotification)) running.start = process_.NowMillis();
  return store_.WriteSegment("store RUNNING", lease_, row, running);
}

absl::Status Worker::OnSuccess(const Segment& row) {
  if (failed_ || Ended(row)) return absl::OkStatus();
  env_.Sometimes("SUCCESS is heard without START", row.state == SegmentState::kNotStarted);
  DETSIM_RETURN_IF_ERROR(RenewOrFail());
  Segment done = row;
  done.state = SegmentState::kDone;
  done.end = EndOf(row);
  return store_.WriteSegment("store DONE", lease_, row, done);
}

absl::Status Worker::OnFailure() {
  env_.Sometimes("a repair fails");
  env_.Point("failure heard");
  DETSIM_RETURN_IF_ERROR(store_.TakeOrRenew(lease_));
  DETSIM_RETURN_IF_ERROR(RereadAndPostpone());
  DETSIM_RETURN_IF_ERROR(env_.Sleep(kBackOff, "back off"));
  return store_.Release(lease_);
}

absl::Status Worker::RenewOrFail() {
  absl::Status renewed = store_.Renew(lease_);
  if (absl::IsAborted(renewed)) {
    env_.Sometimes("a listener has lost the lease");
    failed_ = true;
  }
  return renewed;
}

bool Worker::WillRetry(const absl::Status& status) const {
  return behaviour_.retry_notifications && IsTransient(status);
}

}  // namespace detsim::repair
