// Removing snapshots: by policy in stage 9, or by name.

#ifndef DETSIM_HOLDS_PURGE_H_
#define DETSIM_HOLDS_PURGE_H_

#include <set>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "catalog.h"
#include "detsim/holds/store.h"
#include "session.h"

namespace detsim::holds {

// Views into a catalog or a request.
using SnapshotSet = std::set<std::string_view>;

// The snapshots that their tasks' policies give up, and that no held or unexpired manifest
// protects.
SnapshotSet SnapshotsToPurge(const Catalog& catalog, const std::vector<TaskRecord>& tasks,
                             WallTime now, const Behaviour& behaviour);

// Covers all tasks. Stops if a file cannot be deleted, and goes on after other failures.
absl::Status Purge(const Session& session, const std::vector<TaskRecord>& tasks);

// Deletes nothing if one of `snapshots` is protected or unknown.
absl::Status DeleteSnapshots(const Session& session, const SnapshotSet& snapshots);

}  // namespace detsim::holds

#endif  // DETSIM_HOLDS_PURGE_H_
