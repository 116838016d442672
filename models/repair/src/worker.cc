#include "worker.h"

#include <algorithm>
#include <chrono>

#include "detsim/status_macros.h"
#include "replicas.h"

namespace detsim::repair {

Worker::Worker(Process& process, RunId run, SegmentId id)
    : process_(process),
      env_(process.env),
      behaviour_(process.behaviour),
      store_(process.store),
      run_(run),
      id_(id),
      subject_(Concat("segment ", id)),
      lease_(process.NewLease(id)),
      monitor_(env_, "monitor"),
      latch_(env_, "latch") {}

void Worker::Run() {
  env_.Point("before lease");
  const absl::StatusOr<bool> leased = store_.Take(lease_);
  if (!leased.ok()) return process_.Report(subject_, leased.status());
  if (!*leased) return env_.Sometimes("a worker finds its segment leased");

  const absl::Status status = Attempt();
  process_.Report(subject_, status);
  connection_.reset();
  if (!status.ok() && behaviour_.deregister_on_error) process_.registry.Remove(id_);

  env_.Point("before release");
  process_.Report(subject_, store_.Release(lease_));
}

absl::Status Worker::Attempt() {
  // 2. Read the row, connect, subscribe and register.
  DETSIM_ASSIGN_OR_RETURN(copy_, Read("read segment"));
  if (behaviour_.recheck_state && copy_.state != SegmentState::kNotStarted) {
    env_.Sometimes("a worker finds its segment has moved on");
    return absl::OkStatus();
  }
  if (const absl::Status connected = Connect(); !connected.ok()) return BackOff(connected);
  process_.registry.Add(lease_);
  env_.Point("registered");

  // 3. Leave busy replicas in peace.
  const absl::Status idle = CheckReplicasIdle(process_, copy_, *connection_);
  if (!idle.ok()) return BackOff(idle);

  // 4 to 7.
  DETSIM_ASSIGN_OR_RETURN(const std::optional<Segment> row, Repair());
  if (!row) return BackOff(absl::UnavailableError("the repair was not triggered"));
  connection_.reset();

  // 8. Rest in proportion to the work done.
  return Rest(*row);
}

// Any replica may coordinate.
absl::Status Worker::Connect() {
  absl::Status status;
  for (const std::string_view replica : process_.config.ring.ReplicasOf(copy_.range)) {
    auto opened = jmx::Connection::Open(env_, replica, kConnectTimeout);
    status = opened.status();
    if (!status.ok()) continue;
    connection_ = *std::move(opened);
    return connection_->Subscribe([this](const jmx::Notification& heard) { Hear(heard); });
  }
  return status;
}

absl::Status Worker::BackOff(const absl::Status& why) {
  process_.Report(subject_, why);
  connection_.reset();
  DETSIM_RETURN_IF_ERROR(RereadAndPostpone());
  return env_.Sleep(kBackOff, "back off");
}

absl::StatusOr<std::optional<Segment>> Worker::Repair() {
  const MutexLock lock(monitor_);

  // 4. Trigger the repair.
  if (StartsAt(StartTime::kBeforeTrigger)) DETSIM_RETURN_IF_ERROR(StoreCoordinator());
  env_.Point("before trigger");
  const absl::StatusOr<std::uint32_t> command = connection_->TriggerRepair(id_);
  if (!command.ok()) return std::optional<Segment>();
  env_.Point("triggered");
  command_ = *command;
  if (*command == 0) return FinishEmpty();

  // 5. Store the coordinator.
  if (!StartsAt(StartTime::kBeforeTrigger)) DETSIM_RETURN_IF_ERROR(StoreCoordinator());

  // 6. Wait for the listener.
  DETSIM_RETURN_IF_ERROR(AwaitLatch());

  // 7. Abort what has not finished.
  return Conclude();
}

absl::Status Worker::StoreCoordinator() {
  Segment assigned = copy_;
  assigned.coordinator = connection_->host();
  if (!StartsAt(StartTime::kOnNotification)) assigned.start = process_.NowMillis();
  DETSIM_RETURN_IF_ERROR(store_.WriteSegment("store coordinator", lease_, copy_, assigned));
  copy_ = assigned;
  return absl::OkStatus();
}

absl::StatusOr<Segment> Worker::FinishEmpty() {
  env_.Sometimes("there is nothing to repair");
  Segment done = copy_;
  done.state = SegmentState::kDone;
  if (behaviour_.time_empty_repairs) {
    done.end = EndOf(done);
    if (!done.start) done.start = done.end;
  }
  DETSIM_RETURN_IF_ERROR(store_.WriteSegment("store empty DONE", lease_, copy_, done));
  process_.registry.Remove(id_);
  return done;
}

absl::Status Worker::AwaitLatch() {
  const Instant deadline = env_.Now() + kRepairTimeout;
  while (true) {
    absl::Status woken = latch_.Await(monitor_, [this] { return latched_; }, kWaitSlice);
    if (!absl::IsDeadlineExceeded(woken)) return woken;
    DETSIM_ASSIGN_OR_RETURN(const Segment row, Read("poll segment"));
    if (row.state == SegmentState::kDone) return absl::OkStatus();
    DETSIM_RETURN_IF_ERROR(store_.Renew(lease_));
    if (env_.Now() >= deadline) break;
  }
  env_.Sometimes("a worker times out");
  env_.Log(Severity::kWarning, subject_, ": no outcome within ", kRepairTimeout);
  return absl::OkStatus();
}

absl::StatusOr<Segment> Worker::Conclude() {
  DETSIM_ASSIGN_OR_RETURN(Segment row, Read("read outcome"));
  if (row.state == SegmentState::kDone || Ended(row)) {
    process_.registry.Remove(id_);
  } else if (row.state == SegmentState::kRunning || behaviour_.abort_unless_done) {
    env_.Sometimes("a repair that never started is aborted", row.state != SegmentState::kRunning);
    failed_ = true;
    DETSIM_RETURN_IF_ERROR(process_.Abort(lease_, row, *connection_));
  }
  DETSIM_RETURN_IF_ERROR(store_.Renew(lease_));
  return row;
}

absl::Status Worker::Rest(const Segment& repaired) {
  if (!repaired.start || !repaired.end) return absl::OkStatus();
  DETSIM_ASSIGN_OR_RETURN(const std::size_t processes, store_.CountProcesses());
  const Millis worked = *repaired.end - *repaired.start;
  const Millis idle = worked * 100 / kIntensityPercent - worked;
  return env_.Sleep(std::chrono::milliseconds(idle) * std::max(1, static_cast<int>(processes)),
                    "rest");
}

absl::StatusOr<Segment> Worker::Read(const Label& label) const {
  return store_.ReadSegment(label, run_, id_);
}

absl::Status Worker::RereadAndPostpone() {
  const MutexLock lock(monitor_);
  DETSIM_ASSIGN_OR_RETURN(const Segment row, Read("read to postpone"));
  if (!Ended(row)) return process_.Postpone(lease_, row);
  process_.registry.Remove(id_);
  return absl::OkStatus();
}

Millis Worker::EndOf(const Segment& row) const {
  const Millis now = process_.NowMillis();
  return behaviour_.end_after_start ? std::max(now, row.start.value_or(now)) : now;
}

bool Worker::Ended(const Segment& row) const {
  return behaviour_.respect_ended_attempts &&
         (row.state == SegmentState::kDone || row.fail_count != copy_.fail_count);
}

}  // namespace detsim::repair
