#include "validate.h"

#include <cstdint>
#include <map>
#include <set>
#include <string>

#include "agent_client.h"
#include "catalog.h"
#include "detsim/bucket/storage.h"
#include "detsim/holds/layout.h"
#include "detsim/status_macros.h"

namespace detsim::holds {
namespace {

absl::Status ValidateBucket(const Session& session, const std::string& name,
                            std::set<std::string>& broken, Validation& result) {
  const AgentClient agent(session, name);
  const std::int64_t began = bucket::ToWire(session.Now());
  // Manifests first: the files of a regular one were all uploaded before it appeared.
  DETSIM_ASSIGN_OR_RETURN(const Catalog catalog, ListManifests(session, {name}));
  std::map<std::string, bool> orphaned;
  DETSIM_RETURN_IF_ERROR(agent.List("list files", kDirPrefix, [&](const bucket::Metadata& file) {
    orphaned[file.name()] = file.created() < began;
  }));

  Manifest manifest;
  for (const ListedManifest& listed : catalog) {
    if (listed.kind == ListedManifest::kTwin) continue;
    DETSIM_RETURN_IF_ERROR(
        agent.DownloadManifest("download manifest to validate", listed.object.name(), manifest));
    for (const Dir& dir : manifest.dirs()) {
      for (const File& file : dir.files()) {
        if (const auto found = orphaned.find(Concat(dir.path(), file.name()));
            found != orphaned.end()) {
          found->second = false;
        } else if (listed.kind == ListedManifest::kRegular) {
          broken.insert(listed.snapshot);
        }
      }
    }
  }
  for (const auto& [file, is_orphan] : orphaned) {
    if (is_orphan) result.add_orphans(file);
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status Validate(const Session& session, Validation& result) {
  std::set<std::string> broken;
  for (const std::string& name : session.AllBuckets()) {
    DETSIM_RETURN_IF_ERROR(ValidateBucket(session, name, broken, result));
  }
  result.mutable_broken()->Assign(broken.begin(), broken.end());
  session.env.Sometimes("validation finds a broken snapshot", !broken.empty());
  return absl::OkStatus();
}

}  // namespace detsim::holds
