#ifndef DETSIM_HOLDS_DISK_H_
#define DETSIM_HOLDS_DISK_H_

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "detsim/holds/api.pb.h"

namespace detsim::holds {

// File contents by name.
using Files = std::map<std::string, std::string>;

struct LocalSnapshot {
  std::map<std::string, Files> dirs;  // By their paths in the bucket. Files leave as they go up.
  std::string schema;
};

// What one Scylla node has stored. Make it outside the agent's node, so that it outlives crashes.
struct Disk {
  // Links the tables' sstables into a snapshot, adds a descriptor to each dir, and drops the task's
  // older snapshots. Does nothing if the snapshot has been taken.
  void TakeSnapshot(const SnapshotRequest& request);

  std::string place;                    // "<dc>/<node>"
  std::map<std::string, Files> tables;  // By "<keyspace>/<table>/<version>".
  std::map<std::string, LocalSnapshot> snapshots;
  // The objects that restores have loaded, by restore and batch.
  std::map<std::pair<std::uint32_t, std::uint32_t>, std::vector<std::string>> loaded;
};

}  // namespace detsim::holds

#endif  // DETSIM_HOLDS_DISK_H_
