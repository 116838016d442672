#include "restore.h"

#include <algorithm>
#include <set>
#include <string>
#include <vector>

#include "agent_client.h"
#include "catalog.h"
#include "detsim/holds/layout.h"
#include "detsim/status_macros.h"

namespace detsim::holds {
namespace {

struct SnapshotPart {
  const ListedManifest* listed;
  Manifest manifest;
};

absl::Status Incomplete(const Session& session, const std::string& snapshot,
                        const std::string& why) {
  session.env.Sometimes("restore refuses an incomplete snapshot");
  return absl::FailedPreconditionError(Concat(snapshot, " is incomplete: ", why));
}

absl::StatusOr<std::vector<SnapshotPart>> ReadParts(const Session& session, const Catalog& catalog,
                                                    const std::string& snapshot) {
  std::vector<SnapshotPart> parts;
  std::set<std::string> places;
  for (const ListedManifest& listed : catalog) {
    if (listed.snapshot != snapshot) continue;
    if (session.behaviour.restore_ignores_temporaries) {
      if (listed.kind == ListedManifest::kTwin) continue;
      if (listed.kind == ListedManifest::kLone) {
        return Incomplete(session, snapshot, listed.place + " has only a temporary manifest");
      }
    }
    const AgentClient agent(session, listed.bucket);
    Manifest manifest;
    DETSIM_RETURN_IF_ERROR(
        agent.DownloadManifest("download manifest to restore", listed.object.name(), manifest));
    parts.push_back({&listed, std::move(manifest)});
    places.insert(listed.place);
  }
  if (parts.empty()) return absl::NotFoundError(Concat("there is no snapshot ", snapshot));
  const std::size_t expected = parts.front().manifest.nodes();
  if (session.behaviour.count_manifests && places.size() != expected) {
    return Incomplete(
        session, snapshot,
        Concat("it has manifests of ", places.size(), " of its ", expected, " nodes"));
  }
  return parts;
}

// One batch for each dir, by the index of the node that loads it.
absl::StatusOr<std::vector<std::vector<LoadRequest>>> PlanLoads(
    const Session& session, const RestoreRequest& request, const std::vector<SnapshotPart>& parts) {
  std::vector<std::vector<LoadRequest>> loads(session.nodes.size());
  const std::string descriptor = DescriptorName(request.snapshot());
  std::uint32_t batches = 0;
  for (const SnapshotPart& part : parts) {
    const auto owner = std::ranges::find(session.nodes, part.listed->place, &NodeConfig::place);
    if (request.one_to_one() && owner == session.nodes.end()) {
      return absl::FailedPreconditionError(
          Concat("a one-to-one restore needs ", part.listed->place, ", which is unreachable"));
    }
    for (const Dir& dir : part.manifest.dirs()) {
      const std::size_t node =
          request.one_to_one() ? owner - session.nodes.begin() : batches % loads.size();
      LoadRequest& load = loads[node].emplace_back();
      load.set_restore(request.restore());
      load.set_batch(batches++);
      load.set_bucket(part.listed->bucket);
      for (const File& file : dir.files()) {
        if (file.name() != descriptor) load.add_names(Concat(dir.path(), file.name()));
      }
    }
  }
  return loads;
}

}  // namespace

absl::Status Restore(const Session& session, const RestoreRequest& request) {
  DETSIM_ASSIGN_OR_RETURN(const Catalog catalog, ListManifests(session, session.AllBuckets()));
  DETSIM_ASSIGN_OR_RETURN(const auto parts, ReadParts(session, catalog, request.snapshot()));
  DETSIM_ASSIGN_OR_RETURN(const auto loads, PlanLoads(session, request, parts));
  return session.ForEachNode([&](std::size_t i) {
    const AgentClient agent(session, *session.nodes[i]);
    for (const LoadRequest& load : loads[i]) {
      DETSIM_RETURN_IF_ERROR(agent.Call(kLoad, load).status());
    }
    return absl::OkStatus();
  });
}

}  // namespace detsim::holds
