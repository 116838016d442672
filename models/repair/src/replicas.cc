#include "replicas.h"

#include <algorithm>
#include <memory>
#include <string_view>
#include <vector>

#include "detsim/status_macros.h"

namespace detsim::repair {
namespace {

absl::StatusOr<bool> BelongsToRunningSegment(const Process& process, std::string_view node) {
  DETSIM_ASSIGN_OR_RETURN(const std::vector<Run> runs, process.store.ListRuns());
  for (const Run& run : runs) {
    if (run.state == RunState::kDone) continue;
    DETSIM_ASSIGN_OR_RETURN(const std::vector<Segment> segments,
                            process.store.ListSegments(run.id));
    for (const Segment& segment : segments) {
      if (segment.state != SegmentState::kRunning) continue;
      if (std::ranges::count(process.config.ring.ReplicasOf(segment.range), node) > 0) return true;
    }
  }
  return false;
}

absl::Status CheckIdle(Process& process, jmx::Connection& replica) {
  DETSIM_ASSIGN_OR_RETURN(const jmx::Activity activity, replica.Inspect());
  if (activity.pending_compactions() > kMaxPendingCompactions) {
    process.env.Sometimes("a replica is busy compacting");
    return absl::UnavailableError(
        Concat(replica.host(), " has ", activity.pending_compactions(), " pending compactions"));
  }
  if (!activity.repairing()) return absl::OkStatus();
  DETSIM_ASSIGN_OR_RETURN(const bool known, BelongsToRunningSegment(process, replica.host()));
  process.env.Sometimes("an unknown repair is cancelled", !known);
  if (!known) DETSIM_RETURN_IF_ERROR(replica.CancelRepairs());
  return absl::UnavailableError(Concat(replica.host(), " is already repairing"));
}

}  // namespace

std::vector<std::string_view> Ring::ReplicasOf(std::uint32_t range) const {
  std::vector<std::string_view> replicas(replication);
  for (std::size_t i = 0; i < replication; ++i) replicas[i] = nodes[(range + i) % nodes.size()];
  return replicas;
}

absl::Status CheckReplicasIdle(Process& process, const Segment& segment,
                               jmx::Connection& coordinator) {
  for (const std::string_view replica : process.config.ring.ReplicasOf(segment.range)) {
    std::unique_ptr<jmx::Connection> other;
    if (replica != coordinator.host()) {
      DETSIM_ASSIGN_OR_RETURN(other, jmx::Connection::Open(process.env, replica, kConnectTimeout));
    }
    DETSIM_RETURN_IF_ERROR(CheckIdle(process, other ? *other : coordinator));
  }
  return absl::OkStatus();
}

}  // namespace detsim::repair
