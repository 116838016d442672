#include <algorithm>
#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "checks.h"
#include "detsim/holds/layout.h"
#include "detsim/scenarios/goals.h"
#include "operator.h"

namespace detsim::holds {
namespace {

void Require(Sim& sim, std::string_view what, const absl::Status& status) {
  if (!status.ok())
    sim.Fail(kRequestsServed, Concat("with no fault left, ", what, " fails: ", status));
}

// What an operator does about a run that an sstable's reused number blocks.
void OutwaitReusedNumbers(Cluster& cluster, Operator& user) {
  if (!cluster.has_reused_numbers()) return;
  for (std::uint32_t table = 0; table <= cluster.setup().extra_tables(); ++table)
    cluster.Write(table, /*compact=*/true);
  user.Wait(kResumeWindow);
}

// A run that fails only in its purge has moved its holds, and is left to `purge-drains`.
void FinishNewRuns(Sim& sim, Cluster& cluster, Operator& user) {
  for (std::uint32_t task = 0; task <= cluster.setup().extra_tasks(); ++task) {
    const std::string name = TaskNameOf(task);
    if (cluster.TaskDeleted(name)) continue;
    if (cluster.ReadTask(name).spec.disabled())
      Require(sim, "enabling " + name, user.SetDisabled(task, false));
    absl::StatusOr<BackupResult> result = user.Backup(task);
    if (result.ok() && result->resumed()) result = user.Backup(task);
    if (result.ok()) continue;
    const Stage stage = cluster.ReadTask(name).run.value_or(RunRecord()).stage;
    if (stage == Stage::kPurge) continue;
    sim.Fail(kBackupFinishes, Concat("with no fault left, ", name, " fails in stage ",
                                     NameOf(stage), ": ", result.status()));
  }
}

// Why no later run of `owner`'s task has come across the object.
std::string WhyLeaked(Ledger& ledger, const Snapshot& owner, const std::string& object) {
  const std::vector<const Snapshot*> newest = ledger.Newest();
  const auto later = std::ranges::find(newest, owner.task(), &Snapshot::task);
  if (later == newest.end()) return Concat(owner.task(), " was deleted");
  for (const Part& part : owner.parts) {
    for (const std::string& dir : part.dirs) {
      if (!object.starts_with(dir) || (*later)->HasDir(dir)) continue;
      return "the dir vanished because " + ledger.WhyVanished(part, dir, **later);
    }
    if (object.starts_with(part.manifest) &&
        std::ranges::count((*later)->parts, part.node, &Part::node) == 0) {
      return ledger.WhyVanished(part, "", **later);
    }
  }
  return Concat((*later)->name, " has superseded it");
}

void CheckNoHoldLeak(Sim& sim, Ledger& ledger) {
  const std::vector<const Snapshot*> newest = ledger.Newest();
  for (const bucket::Storage& bucket : ledger.cluster().buckets()) {
    std::vector<std::string> leaked = HeldUnder(bucket, "");
    std::erase_if(leaked, [&](const std::string& name) {
      return std::ranges::any_of(newest, [&](const auto* one) { return one->Has(bucket, name); });
    });
    if (leaked.empty()) continue;
    std::ranges::reverse(leaked);  // Files first.
    std::string message =
        Concat("every task has finished a run, but a hold is left on ", ListSome(leaked));
    const auto& all = ledger.snapshots();
    const auto owner = std::find_if(all.rbegin(), all.rend(), [&](const Snapshot& snapshot) {
      return snapshot.Has(bucket, leaked.front());
    });
    if (owner != all.rend()) message += ": " + WhyLeaked(ledger, *owner, leaked.front());
    return sim.Fail(kNoHoldLeak, message);
  }
}

// Each task's last run has just dropped its older ones, on the nodes that it selects.
void CheckNoLocalLeak(Sim& sim, const Ledger& ledger) {
  for (const Snapshot* newest : ledger.Newest()) {
    for (const Part& part : newest->parts) {
      for (const auto& local : part.node->disk.snapshots) {
        if (TaskOf(local.first) != newest->task() || local.first >= newest->name) continue;
        sim.Fail(kPurgeDrains, Concat(part.node->disk.place, " still has ", local.first));
      }
    }
  }
}

bool HasLoneTemporary(const Snapshot& snapshot) {
  return std::ranges::any_of(
      snapshot.parts, [](const Part& part) { return part.HasTemporary() && !part.HasRegular(); });
}

void CheckNothingStale(Sim& sim, Ledger& ledger, WallTime purged_at) {
  const std::vector<const Snapshot*> newest = ledger.Newest();
  for (const Snapshot& snapshot : ledger.snapshots()) {
    if (std::ranges::count(newest, &snapshot) > 0 || !snapshot.Listed()) continue;
    const std::size_t newer = std::ranges::count_if(ledger.snapshots(), [&](const Snapshot& other) {
      return other.task() == snapshot.task() && other.name > snapshot.name && other.Listed();
    });
    const Cluster& cluster = ledger.cluster();
    if (HasLoneTemporary(snapshot) ||
        (cluster.TaskDeleted(snapshot.task()) ? PastDefaultPolicy(snapshot, purged_at)
                                              : PastPolicy(snapshot, cluster, newer, purged_at))) {
      sim.Fail(kPurgeDrains, Concat("the last purge has left the stale snapshot ", snapshot.name));
    }
  }
}

// Whether a manifest can still lead a purge to the object.
bool StillNames(const Snapshot& snapshot, const bucket::Storage& bucket, const std::string& name) {
  return std::ranges::any_of(snapshot.parts, [&](const Part& part) {
    const auto is_within = [&](const std::string& dir) { return name.starts_with(dir); };
    return part.node->bucket == &bucket &&
           (!name.starts_with(kDirPrefix) || std::ranges::any_of(part.dirs, is_within)) &&
           (part.HasRegular() || part.HasTemporary());
  });
}

void CheckNoOrphans(Sim& sim, Ledger& ledger) {
  for (const bucket::Storage& bucket : ledger.cluster().buckets()) {
    std::vector<std::string> orphans;
    for (const auto& object : bucket.objects()) {
      const auto accounts_for = [&](const Snapshot& snapshot) {
        if (!snapshot.Has(bucket, object.first)) return false;
        if (StillNames(snapshot, bucket, object.first)) return true;
        sim.Sometimes("exempt: the outsider has deleted the manifest", snapshot.robbed);
        return snapshot.robbed;
      };
      if (std::ranges::none_of(ledger.snapshots(), accounts_for)) orphans.push_back(object.first);
    }
    if (orphans.empty()) continue;
    sim.Fail(kPurgeDrains, Concat("no manifest is left to lead a purge to ", ListSome(orphans)));
  }
}

}  // namespace

void CheckAtRest(Sim& sim, Ledger& ledger, Operator& user) {
  // Lets late writes land, and the attempts end that the operator has stopped waiting for.
  user.Wait(std::chrono::hours(1));
  Require(sim, "validation", user.Validate().status());
  user.RestoreDamaged();
  OutwaitReusedNumbers(ledger.cluster(), user);
  FinishNewRuns(sim, ledger.cluster(), user);
  CheckNoHoldLeak(sim, ledger);
  CheckNoLocalLeak(sim, ledger);
  Require(sim, "restoring the last snapshot",
          user.Restore(ledger.running()->name, /*one_to_one=*/ledger.snapshots().size() % 2 == 0));

  // The manager hears the time in whole seconds.
  user.Wait(ledger.cluster().retention() + std::chrono::seconds(2));
  const WallTime purged_at = sim.WallNow() - std::chrono::seconds(2);
  if (const absl::Status status = user.Purge(); !status.ok()) {
    sim.Fail(kPurgeDrains, Concat("a retention period after the last run, purge fails: ", status));
  }
  CheckNothingStale(sim, ledger, purged_at);
  CheckNoOrphans(sim, ledger);
}

}  // namespace detsim::holds
