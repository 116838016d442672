#ifndef DETSIM_HOLDS_DISK_H_
#define DETSIM_HOLDS_DISK_H_

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "detsim/holds/api.pb.h"

namespace detsim::holds {

// File contents by name.
using Files = std::map<std::string, std::string, std::less<>>;

struct LocalSnapshot {
  // By their paths in the bucket. Files leave as they go up.
  std::map<std::string, Files, std::less<>> dirs;
  std::string schema;
};

// What one Scylla node has stored. Make it outside the agent's node, so that it outlives crashes.
struct Disk {
  // Links the tables' sstables into a snapshot, adds a descriptor to each dir, and drops the task's
  // older snapshots. Does nothing if the snapshot has been taken.
  void TakeSnapshot(const SnapshotRequest& request);
  // Does nothing if the snapshot has no such file.
  void Unlink(const std::string& snapshot, std::string_view dir, std::string_view file);

  std::string place;                    // "<dc>/<node>"
  std::map<std::string, Files> tables;  // By "<keyspace>/<table>/<version>".
  std::map<std::string, LocalSnapshot> snapshots;
  // The objects that restores have loaded, by restore and batch.
  std::map<std::pair<std::uint32_t, std::uint32_t>, std::vector<std::string>> loaded;
};

}  // namespace detsim::holds

#endif  // DETSIM_HOLDS_DISK_H_
