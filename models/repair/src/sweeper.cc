#include "sweeper.h"

#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "detsim/status_macros.h"
#include "runner.h"

namespace detsim::repair {

void Sweeper::Loop() {
  do {
    if (const absl::Status fatal = Survive(Pass()); !fatal.ok()) {
      return process_.Report("the sweeper has stopped", fatal);
    }
  } while (process_.env.Sleep(kSweepInterval, "next sweep").ok());
}

absl::Status Sweeper::Pass() {
  DETSIM_ASSIGN_OR_RETURN(const std::vector<Run> runs, process_.store.ListRuns());
  for (const Run& run : runs) {
    if (run.state == RunState::kDone) continue;
    Task& runner = runners_[run.id];
    if (run.state == RunState::kRunning || !runner.finished()) {
      DETSIM_RETURN_IF_ERROR(Survive(SweepRun(run)));
    }
    if (runner.finished()) {
      runner = process_.env.Spawn(Concat("runner-", run.id),
                                  [this, id = run.id] { RunRunner(process_, id); });
    }
  }
  return absl::OkStatus();
}

absl::Status Sweeper::SweepRun(const Run& run) {
  DETSIM_ASSIGN_OR_RETURN(std::vector<Segment> targets, process_.store.ListSegments(run.id));
  std::erase_if(targets, [](const Segment& s) { return s.state != SegmentState::kRunning; });
  const bool paused = run.state == RunState::kPaused;
  if (!paused && !targets.empty()) {
    DETSIM_ASSIGN_OR_RETURN(const std::set<SegmentId> leased, process_.store.ListLeases());
    std::erase_if(targets, [&](const Segment& s) { return leased.contains(s.id); });
  }
  for (const Segment& target : targets) {
    process_.env.Sometimes("the sweeper finds an orphan", !paused);
    process_.env.Sometimes("the sweeper stops a paused run", paused);
    // A pause takes the segment from under its worker.
    std::optional<Lease> lease = paused ? process_.registry.Find(target.id) : std::nullopt;
    if (!lease) lease = process_.NewLease(target.id);
    DETSIM_RETURN_IF_ERROR(Survive(AbortSegment(target, *lease)));
  }
  return absl::OkStatus();
}

absl::Status Sweeper::AbortSegment(const Segment& listed, const Lease& lease) {
  const Store& store = process_.store;
  DETSIM_RETURN_IF_ERROR(store.TakeOrRenew(lease));
  DETSIM_ASSIGN_OR_RETURN(const Segment copy,
                          store.ReadSegment("read to abort", listed.run, listed.id));
  if (copy.state != SegmentState::kRunning) return absl::OkStatus();  // The lease must expire.

  const std::string host =
      copy.coordinator.value_or(std::string(process_.config.ring.ReplicasOf(copy.range).front()));
  const auto coordinator = jmx::Connection::Open(process_.env, host, kConnectTimeout);
  process_.env.Point("before abort");
  // With its coordinator out of reach, the segment stays RUNNING until a later pass.
  const absl::Status aborted =
      coordinator.ok() ? process_.Abort(lease, copy, **coordinator) : absl::OkStatus();
  const absl::Status released = store.Release(lease);
  return aborted.ok() ? released : aborted;
}

absl::Status Sweeper::Survive(absl::Status status) {
  if (!process_.behaviour.sweeper_survives_errors) return status;
  process_.Report("sweeper", status);
  return absl::OkStatus();
}

}  // namespace detsim::repair
