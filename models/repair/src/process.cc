#include "process.h"

#include <chrono>

#include "detsim/status_macros.h"

namespace detsim::repair {

void Registry::Add(const Lease& lease) {
  const MutexLock lock(mutex_);
  leases_[lease.segment] = lease;
}

void Registry::Remove(SegmentId segment) {
  const MutexLock lock(mutex_);
  leases_.erase(segment);
}

std::optional<Lease> Registry::Find(SegmentId segment) {
  const MutexLock lock(mutex_);
  const auto found = leases_.find(segment);
  if (found == leases_.end()) return std::nullopt;
  return found->second;
}

Process::Process(Env& environment, const Config& configuration, const Behaviour& protections)
    : env(environment),
      config(configuration),
      behaviour(protections),
      identity(Concat(env.node_name(), ".", absl::Hex(env.Random("identity") >> 32))),
      store(env, config, behaviour),
      registry(env),
      busy_threads_(env, kPoolThreads, "thread pool") {}

void Process::OnPool(absl::FunctionRef<void()> work) {
  if (!busy_threads_.Send(true).ok()) return;
  work();
  busy_threads_.TryReceive();
}

Lease Process::NewLease(SegmentId segment) {
  return {segment, behaviour.lease_per_holder ? Concat(identity, ".", ++leases_made_) : identity};
}

absl::Status Process::Postpone(const Lease& lease, const Segment& copy) {
  env.Log(Severity::kInfo, "segment ", copy.id, ": postponing");
  Segment postponed = copy;
  DETSIM_RETURN_IF_ERROR(ClearStart(postponed));
  postponed.state = SegmentState::kNotStarted;
  postponed.coordinator.reset();
  ++postponed.fail_count;
  DETSIM_RETURN_IF_ERROR(store.WriteSegment("postpone segment", lease, copy, postponed));
  registry.Remove(copy.id);
  return absl::OkStatus();
}

absl::Status Process::Abort(const Lease& lease, const Segment& copy, jmx::Connection& coordinator) {
  DETSIM_RETURN_IF_ERROR(Postpone(lease, copy));
  return coordinator.CancelRepairs();
}

void Process::Report(std::string_view subject, const absl::Status& status, Location where) {
  if (status.ok() || absl::IsCancelled(status)) return;
  if (absl::IsFailedPrecondition(status)) {
    env.Log({Severity::kError, where}, status.message());
  } else {
    env.Log({Severity::kWarning, where}, subject, ": ", status.message());
  }
}

Millis Process::NowMillis() {
  return std::chrono::floor<std::chrono::milliseconds>(env.WallNow().time_since_epoch()).count();
}

}  // namespace detsim::repair
