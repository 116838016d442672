// Stage 8: moves the holds from a task's older snapshots to its current one.

#ifndef DETSIM_HOLDS_RELEASE_H_
#define DETSIM_HOLDS_RELEASE_H_

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "catalog.h"
#include "detsim/holds/store.h"
#include "session.h"

namespace detsim::holds {

// Which holds a run is responsible for.
struct ReleaseScope {
  bool Covers(std::string_view snapshot) const;

  std::string current;             // The run's snapshot.
  std::vector<std::string> tasks;  // The run's own, and any that it tidies up after.
  bool skip_schema = false;
  bool twins_mark = false;  // A manifest counts as held if its twin is.
};

struct ManifestGroups {
  std::vector<const ListedManifest*> current;
  std::vector<const ListedManifest*> old_held;
  std::vector<const ListedManifest*> old_unheld;
};

// Leaves out twins, and manifests outside the scope.
ManifestGroups GroupManifests(const Catalog& catalog, const ReleaseScope& scope);

absl::Status ReleaseOldHolds(const Session& session, const ReleaseScope& scope);

}  // namespace detsim::holds

#endif  // DETSIM_HOLDS_RELEASE_H_
