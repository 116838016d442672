#include "release.h"

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <map>
#include <mutex>

#include "agent_client.h"
#include "detsim/bucket/client.h"
#include "detsim/holds/layout.h"
#include "detsim/status_macros.h"
#include "parallel.h"

namespace detsim::holds {
namespace {

using Manifests = std::vector<const ListedManifest*>;

// Stage 8 in one bucket. A manifest's hold is the only record that its dirs still need clearing,
// so it goes last, and each step needs the one before to have succeeded.
class BucketRelease {
 public:
  BucketRelease(const Session& session, const ReleaseScope& scope, const std::string& bucket,
                std::size_t download_limit, std::atomic<std::int64_t>& dir_entries)
      : session_(session),
        env_(session.env),
        behaviour_(session.behaviour),
        scope_(scope),
        agent_(session, bucket),
        download_limit_(download_limit),
        dir_entries_(dir_entries) {}

  absl::Status Run() {
    // 1.
    DETSIM_ASSIGN_OR_RETURN(const Catalog catalog, ListManifests(session_, {agent_.bucket()}));
    groups_ = GroupManifests(catalog, scope_);
    // 2.
    DETSIM_RETURN_IF_ERROR(SetHolds("hold current manifests", groups_.current, true));
    if (groups_.old_held.empty()) return absl::OkStatus();

    using Step = absl::Status (BucketRelease::*)();
    std::vector<Step> steps = {&BucketRelease::ClearVanishedDirs,  // 3 and 4.
                               &BucketRelease::ClearTwins,         // 5.
                               &BucketRelease::ClearManifests};    // 6.
    if (!behaviour_.twins_before_manifests) std::swap(steps[1], steps[2]);
    if (!behaviour_.dirs_before_manifests) std::ranges::rotate(steps, steps.begin() + 1);
    if (!behaviour_.release_vanished) {
      std::erase(steps, &BucketRelease::ClearVanishedDirs);
      std::erase_if(groups_.old_held, [this](const auto* old) { return !Participates(*old); });
    }
    for (const Step step : steps) {
      env_.Point("between release steps");
      DETSIM_RETURN_IF_ERROR((this->*step)());
    }
    return absl::OkStatus();
  }

 private:
  bool Participates(const ListedManifest& manifest) const {
    return std::ranges::any_of(
        session_.nodes, [&](const NodeConfig* node) { return node->place() == manifest.place; });
  }

  absl::Status SetHolds(const Label& label, const Manifests& manifests, bool held) {
    HoldBatcher batcher = agent_.Batcher(label);
    for (const ListedManifest* manifest : manifests) batcher.Reconcile(manifest->object, held);
    return batcher.Finish();
  }

  // Dirs belong to one node, so each node's manifests can be compared by themselves.
  absl::Status ClearVanishedDirs() {
    const bool by_node = behaviour_.node_by_node;
    std::map<std::string, Manifests> units;
    const auto unit_of = [&](const ListedManifest* manifest) {
      return by_node ? manifest->place : "all-nodes";
    };
    for (const ListedManifest* old : groups_.old_held) units[unit_of(old)].push_back(old);
    if (!behaviour_.read_only_held) {
      for (const ListedManifest* old : groups_.old_unheld) units[unit_of(old)].push_back(old);
    }
    for (const ListedManifest* current : groups_.current) {
      const auto unit = units.find(unit_of(current));
      if (unit != units.end()) unit->second.push_back(current);
    }
    const std::vector<std::pair<std::string, Manifests>> work(units.begin(), units.end());
    return ParallelFor(
        env_, work.size(), download_limit_, [&](std::size_t i) { return work[i].first; },
        [&](std::size_t i) {
          std::map<std::string, bool> dirs;
          absl::Status status = ReadDirs(work[i].second, by_node ? 1 : download_limit_, dirs);
          if (status.ok()) status = ClearDirsNotInUse(dirs);
          CountDirEntries(-std::ssize(dirs));
          return status;
        });
  }

  // Fills `dirs` with those that `manifests` name, and whether a current one does.
  absl::Status ReadDirs(const Manifests& manifests, std::size_t limit,
                        std::map<std::string, bool>& dirs) {
    std::mutex mutex;  // Guards `dirs`. It is never held across a wait.
    return ParallelFor(
        env_, manifests.size(), limit, [](std::size_t i) { return Concat("download-", i); },
        [&](std::size_t i) {
          Manifest manifest;
          DETSIM_RETURN_IF_ERROR(
              agent_.DownloadManifest(kReadDirs, manifests[i]->object.name(), manifest));
          const std::lock_guard lock(mutex);
          const std::int64_t before = std::ssize(dirs);
          for (const Dir& dir : manifest.dirs()) {
            dirs[dir.path()] |= manifests[i]->snapshot == scope_.current;
          }
          CountDirEntries(std::ssize(dirs) - before);
          return absl::OkStatus();
        });
  }

  void CountDirEntries(std::int64_t change) { env_.SetGauge(kDirEntries, dir_entries_ += change); }

  // Clears every hold in a vanished dir, whoever needs it.
  absl::Status ClearDirsNotInUse(const std::map<std::string, bool>& dirs) {
    for (const auto& [path, in_use] : dirs) {
      if (in_use) continue;
      env_.Sometimes("a dir has vanished");
      absl::Status status = agent_.Reconcile("clear vanished dir", path,
                                             [](const bucket::Metadata&) { return false; });
      if (!status.ok() && behaviour_.stop_on_release_error) return status;
    }
    return absl::OkStatus();
  }

  absl::Status ClearTwins() {
    for (const ListedManifest* old : groups_.old_held) {
      env_.Sometimes("a lone temporary is released", old->kind == ListedManifest::kLone);
      if (old->kind != ListedManifest::kRegular) continue;
      DETSIM_RETURN_IF_ERROR(agent_.WriteIfThere(
          "clear twin", bucket::SetHold(TemporaryOf(old->object.name()), false)));
    }
    return absl::OkStatus();
  }

  absl::Status ClearManifests() { return SetHolds("clear old manifests", groups_.old_held, false); }

  const Session& session_;
  Env& env_;
  const Behaviour& behaviour_;
  const ReleaseScope& scope_;
  const AgentClient agent_;
  const std::size_t download_limit_;
  std::atomic<std::int64_t>& dir_entries_;
  ManifestGroups groups_;
};

absl::Status ReconcileSchemas(const AgentClient& agent, const ReleaseScope& scope) {
  return agent.Reconcile("reconcile schemas", kSchemaPrefix, [&](const bucket::Metadata& object) {
    const std::string_view snapshot = std::string_view(object.name()).substr(kSchemaPrefix.size());
    return scope.Covers(snapshot) ? snapshot == scope.current : object.held();
  });
}

}  // namespace

bool ReleaseScope::Covers(std::string_view snapshot) const {
  return std::ranges::find(tasks, TaskOf(snapshot)) != tasks.end();
}

ManifestGroups GroupManifests(const Catalog& catalog, const ReleaseScope& scope) {
  ManifestGroups groups;
  for (const ListedManifest& manifest : catalog) {
    if (manifest.kind == ListedManifest::kTwin || !scope.Covers(manifest.snapshot)) continue;
    if (manifest.snapshot == scope.current) {
      groups.current.push_back(&manifest);
    } else {
      const bool held = manifest.object.held() || (scope.twins_mark && manifest.twin_held);
      (held ? groups.old_held : groups.old_unheld).push_back(&manifest);
    }
  }
  return groups;
}

absl::Status ReleaseOldHolds(const Session& session, const ReleaseScope& scope) {
  const std::vector<std::string> buckets = session.BucketsToTidy();
  if (!scope.skip_schema || session.behaviour.release_skipped_schema) {
    for (const std::string& name : buckets) {
      DETSIM_RETURN_IF_ERROR(ReconcileSchemas(AgentClient(session, name), scope));
    }
  }
  const std::size_t limit = (session.config.download_limit + buckets.size() - 1) / buckets.size();
  std::atomic<std::int64_t> dir_entries = 0;
  return ParallelFor(
      session.env, buckets.size(), buckets.size(), [&](std::size_t i) { return buckets[i]; },
      [&](std::size_t i) {
        return BucketRelease(session, scope, buckets[i], limit, dir_entries).Run();
      });
}

}  // namespace detsim::holds
