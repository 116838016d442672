#include "catalog.h"

#include <utility>

#include "agent_client.h"
#include "detsim/holds/layout.h"
#include "detsim/status_macros.h"

namespace detsim::holds {

void AddToCatalog(Catalog& catalog, const std::string& bucket, bucket::Metadata object) {
  const std::optional<ManifestParts> parts = ParseManifestName(object.name());
  if (!parts) return;
  ListedManifest::Kind kind = ListedManifest::kRegular;
  if (parts->temporary) {
    // In name order, a twin comes right after its regular manifest.
    const bool shadowed = !catalog.empty() && catalog.back().bucket == bucket &&
                          catalog.back().place == parts->place &&
                          catalog.back().snapshot == parts->snapshot;
    if (shadowed) catalog.back().twin_held = object.held();
    kind = shadowed ? ListedManifest::kTwin : ListedManifest::kLone;
  }
  catalog.push_back(
      {bucket, std::string(parts->place), std::string(parts->snapshot), kind, std::move(object)});
}

absl::StatusOr<Catalog> ListManifests(const Session& session,
                                      const std::vector<std::string>& buckets) {
  Catalog catalog;
  catalog.reserve(4 * session.config.nodes.size());  // Two snapshots, with their twins.
  for (const std::string& name : buckets) {
    const auto add = [&](bucket::Metadata& object) {
      AddToCatalog(catalog, name, std::move(object));
    };
    DETSIM_RETURN_IF_ERROR(AgentClient(session, name).List("list manifests", kManifestPrefix, add));
  }
  return catalog;
}

}  // namespace detsim::holds
