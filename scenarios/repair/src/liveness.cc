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

absl::Status Unfinished(const Cluster& cluster, const Run& run) {
  std::string message = Concat("run ", run.id, " is still ", NameOf(run.state));
  for (const Segment& segment : cluster.Segments()) {
    if (segment.run != run.id || segment.state == SegmentState::kDone) continue;
    message += Concat("; segment ", segment.id, " is ", NameOf(segment.state));
  }
  return absl::UnavailableError(message);
}

// Tells writes apart.
std::string ContentOf(const cassandra::Mutation& write) {
  return Concat(write.clustering(), " ", write.set(), " if ", write.if_cells());
}

// A start that is unknown becomes the epoch, and an end the start. Either can lose to an older
// write from a clock that was ahead.
bool KeepsValidTimes(const Segment& before, const Segment& after) {
  const bool supplies_start =
      !before.start && before.state != SegmentState::kNotStarted && after.start == 0;
  const bool end_is_right = after.state == SegmentState::kDone
                                ? !before.end && after.end == after.start.value_or(0)
                                : !after.end;
  return (after.start == before.start || supplies_start) &&
         (after.end == before.end || end_is_right);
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
                     if (run.state == RunState::kDone || (excused && excused(run.id))) continue;
                     return Unfinished(cluster, run);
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
      sim.Sometimes("exempt: a write of the old Reaper lands after the upgrade");
      written_late.insert(row.id);
      return;
    }
    const Segment before = DecodeSegment(*change.before);
    if (before.end && CheckPreconditions(before).ok() && row != before) {
      sim.Fail(kUpgradeHeals, Concat("segment ", row.id, " was valid and finished, but changed"));
    }
    const bool is_fix_up = !cassandra::Cells::FromText(change.mutation.set()).Has("state");
    if (is_fix_up && !written_late.contains(row.id) && !KeepsValidTimes(before, row)) {
      sim.Fail(kUpgradeHeals, Concat("the fix-up has made {", change.after->cells.text(), "} of {",
                                     change.before->cells.text(), "}"));
    }
  });

  sim.Eventually(kUpgradeHeals, std::chrono::minutes(30), [&] {
    for (const Segment& row : cluster.Segments()) {
      if (written_late.contains(row.id)) continue;
      if (const absl::Status readable = CheckPreconditions(row); !readable.ok()) {
        return absl::DataLossError(Concat("after the upgrade, ", readable.message()));
      }
      if (row.state == SegmentState::kDone && !row.end) {
        return absl::DataLossError(
            Concat("after the upgrade, segment ", row.id, " is DONE but has no end"));
      }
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
