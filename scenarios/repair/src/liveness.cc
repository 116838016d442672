#include <algorithm>
#include <chrono>
#include <set>
#include <string>
#include <utility>

#include "checks.h"
#include "detsim/cassandra/wire.pb.h"
#include "detsim/repair/schema.h"

namespace detsim::repair {
namespace {

// Time for a worker to give up, a lease to expire by a clock that was set back, and a retry.
constexpr Duration kRecoveryTime = std::chrono::minutes(75);

absl::Status Unfinished(const Cluster& cluster, RunId run) {
  std::string message = Concat("run ", run, " is still RUNNING");
  for (const Segment& segment : cluster.Segments()) {
    if (segment.run != run || segment.state == SegmentState::kDone) continue;
    message += Concat("; segment ", segment.id, " is ", NameOf(segment.state));
  }
  return absl::UnavailableError(message);
}

// Tells writes apart, leaving out the timestamp that storage gives one which it applies late.
std::string ContentOf(const cassandra::Mutation& write) {
  return Concat(write.clustering(), " ", write.set(), " if ", write.if_cells());
}

absl::Status Settled(Cluster& cluster) {
  if (cluster.storage().settled()) return absl::OkStatus();
  return absl::UnavailableError("a write that timed out has yet to be applied");
}

}  // namespace

void CheckRunFinishes(Sim& sim, Cluster& cluster, std::function<bool(RunId)> excused) {
  sim.Eventually(kRunFinishes, kRecoveryTime + cluster.RepairWork(),
                 [&cluster, excused = std::move(excused)] {
                   for (const Run& run : cluster.Runs()) {
                     if (run.state != RunState::kRunning || (excused && excused(run.id))) continue;
                     return Unfinished(cluster, run.id);
                   }
                   return Settled(cluster);
                 });
}

std::function<bool(RunId)> CheckUpgradeHeals(Sim& sim, Cluster& cluster) {
  auto& old_writes = sim.Make<std::set<std::string>>();
  sim.OnSend([&](const SentMessage& message) {
    if (cluster.upgraded() || message.is_reply) return;
    const auto* write = message.As<cassandra::Mutation>();
    if (write && write->table() == kSegments) old_writes.insert(ContentOf(*write));
  });

  auto& written_late = sim.Make<std::set<SegmentId>>();
  cluster.OnSegmentWrite([&](const Segment& row, const cassandra::RowChange& change) {
    if (!cluster.upgraded() || !change.before) return;
    if (old_writes.contains(ContentOf(change.mutation))) {
      sim.Sometimes("a write of the old Reaper lands after the upgrade");
      written_late.insert(row.id);
      return;
    }
    const Segment before = DecodeSegment(*change.before);
    if (before.end && CheckPreconditions(before).ok() && row != before) {
      sim.Fail(kUpgradeHeals, Concat("segment ", row.id, " was valid and finished, but changed"));
    }
  });

  sim.Eventually(kUpgradeHeals, std::chrono::minutes(30), [&] {
    for (const Segment& row : cluster.Segments()) {
      const absl::Status readable = CheckPreconditions(row);
      if (readable.ok() || written_late.contains(row.id)) continue;
      return absl::DataLossError(Concat("after the upgrade, ", readable.message()));
    }
    return absl::OkStatus();
  });

  return [&](RunId run) {
    return std::ranges::any_of(cluster.Segments(), [&](const Segment& row) {
      return row.run == run && written_late.contains(row.id) && !CheckPreconditions(row).ok();
    });
  };
}

}  // namespace detsim::repair
