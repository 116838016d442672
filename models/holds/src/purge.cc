#include "purge.h"

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <map>
#include <utility>

#include "agent_client.h"
#include "detsim/bucket/client.h"
#include "detsim/bucket/storage.h"
#include "detsim/holds/layout.h"
#include "detsim/status_macros.h"

namespace detsim::holds {
namespace {

constexpr std::uint32_t kUnknownTaskDays = 30;

// Twins count, since an operator may have held one.
SnapshotSet ProtectedSnapshots(const Catalog& catalog, WallTime now) {
  SnapshotSet snapshots;
  for (const ListedManifest& manifest : catalog) {
    if (manifest.object.held() || bucket::ToWire(now) < manifest.object.retained_until()) {
      snapshots.insert(manifest.snapshot);
    }
  }
  return snapshots;
}

// Deletes the files that only doomed manifests name, given all of one node's manifests.
absl::Status DeleteFilesOfNode(const Session& session,
                               const std::vector<const ListedManifest*>& manifests,
                               const SnapshotSet& doomed) {
  const auto is_doomed = [&](const ListedManifest* one) { return doomed.contains(one->snapshot); };
  if (std::ranges::none_of(manifests, is_doomed)) return absl::OkStatus();
  const AgentClient agent(session, manifests.front()->bucket);
  std::map<std::string, bool> needed;
  Manifest manifest;
  for (const ListedManifest* listed : manifests) {
    DETSIM_RETURN_IF_ERROR(
        agent.DownloadManifest("download manifest for its files", listed->object.name(), manifest));
    const bool kept = !is_doomed(listed);
    for (const Dir& dir : manifest.dirs()) {
      for (const File& file : dir.files()) needed[Concat(dir.path(), file.name())] |= kept;
    }
  }
  for (const auto& [name, is_needed] : needed) {
    if (!is_needed) DETSIM_RETURN_IF_ERROR(agent.WriteIfThere("delete file", bucket::Delete(name)));
  }
  return absl::OkStatus();
}

// Deletes a snapshot's schema, twins and manifests in one bucket, and returns the first failure.
absl::Status DeleteMetadata(const Session& session, std::string_view snapshot,
                            const std::vector<const ListedManifest*>& manifests) {
  const AgentClient agent(session, manifests.front()->bucket);
  absl::Status first_failure;
  const auto remove = [&](const Label& label, const std::string& name) {
    const absl::Status status = agent.WriteIfThere(label, bucket::Delete(name));
    if (!status.ok()) session.env.Log(Severity::kWarning, "cannot delete ", name, ": ", status);
    first_failure.Update(status);
  };
  remove("delete schema", SchemaName(snapshot));
  // Only a manifest brings the next purge back to this schema.
  if (session.behaviour.schema_before_manifests) DETSIM_RETURN_IF_ERROR(first_failure);
  for (const ListedManifest* manifest : manifests) {
    const std::string& name = manifest->object.name();
    if (manifest->kind == ListedManifest::kRegular) remove("delete twin", TemporaryOf(name));
    remove("delete manifest", name);
  }
  return first_failure;
}

absl::Status Remove(const Session& session, const Catalog& catalog, const SnapshotSet& doomed) {
  if (doomed.empty()) return absl::OkStatus();
  using InBucket = std::pair<std::string_view, std::string_view>;
  std::map<InBucket, std::vector<const ListedManifest*>> by_node;
  std::map<InBucket, std::vector<const ListedManifest*>> by_snapshot;
  for (const ListedManifest& manifest : catalog) {
    if (manifest.kind == ListedManifest::kTwin) continue;
    by_node[{manifest.bucket, manifest.place}].push_back(&manifest);
    if (doomed.contains(manifest.snapshot)) {
      by_snapshot[{manifest.bucket, manifest.snapshot}].push_back(&manifest);
    }
  }
  for (const auto& [node, manifests] : by_node) {
    DETSIM_RETURN_IF_ERROR(DeleteFilesOfNode(session, manifests, doomed));
  }
  session.env.Point("files deleted");
  absl::Status status;
  for (const auto& [snapshot, manifests] : by_snapshot) {
    status.Update(DeleteMetadata(session, snapshot.second, manifests));
  }
  return session.behaviour.report_failed_deletes ? status : absl::OkStatus();
}

}  // namespace

SnapshotSet SnapshotsToPurge(const Catalog& catalog, const std::vector<TaskRecord>& tasks,
                             WallTime now, const Behaviour& behaviour) {
  // Each task's snapshots come together, newest first.
  std::map<std::string_view, bool, std::greater<>> incomplete;
  for (const ListedManifest& manifest : catalog) {
    if (manifest.kind == ListedManifest::kTwin && behaviour.purge_ignores_twins) continue;
    incomplete[manifest.snapshot] |= manifest.kind != ListedManifest::kRegular;
  }

  const SnapshotSet immune = ProtectedSnapshots(catalog, now);
  SnapshotSet doomed;
  std::map<std::string_view, std::uint32_t> seen;
  for (const auto& [snapshot, is_incomplete] : incomplete) {
    const TaskRecord* task = FindTask(tasks, TaskOf(snapshot));
    const bool known = task != nullptr && !task->deleted;
    const std::uint32_t count = known ? task->spec.keep_count() : 0;
    const std::uint32_t days = known ? task->spec.keep_days() : kUnknownTaskDays;
    const bool stale = is_incomplete || (count > 0 && ++seen[TaskOf(snapshot)] > count) ||
                       (days > 0 && TagOf(snapshot) < TagAt(now - std::chrono::days(days)));
    if (stale && !immune.contains(snapshot)) doomed.emplace(snapshot);
  }
  return doomed;
}

absl::Status Purge(const Session& session, const std::vector<TaskRecord>& tasks) {
  DETSIM_ASSIGN_OR_RETURN(const Catalog catalog, ListManifests(session, session.BucketsToTidy()));
  const SnapshotSet doomed = SnapshotsToPurge(catalog, tasks, session.Now(), session.behaviour);
  session.env.Sometimes("a snapshot is purged", !doomed.empty());
  return Remove(session, catalog, doomed);
}

absl::Status DeleteSnapshots(const Session& session, const SnapshotSet& snapshots) {
  DETSIM_ASSIGN_OR_RETURN(const Catalog catalog, ListManifests(session, session.AllBuckets()));
  const SnapshotSet immune = ProtectedSnapshots(catalog, session.Now());
  for (const std::string_view snapshot : snapshots) {
    if (std::ranges::find(catalog, snapshot, &ListedManifest::snapshot) == catalog.end()) {
      return absl::NotFoundError(Concat("there is no snapshot ", snapshot));
    }
    if (immune.contains(snapshot)) {
      session.env.Sometimes("deleting a protected snapshot is refused");
      return absl::FailedPreconditionError(Concat(snapshot, " is held or within its retention"));
    }
  }
  session.env.Sometimes("a snapshot is deleted by name");
  return Remove(session, catalog, snapshots);
}

}  // namespace detsim::holds
