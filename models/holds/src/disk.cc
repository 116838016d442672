#include "detsim/holds/disk.h"

#include <algorithm>
#include <string_view>

#include "detsim/holds/layout.h"

namespace detsim::holds {

void Disk::TakeSnapshot(const SnapshotRequest& request) {
  const std::string& name = request.snapshot();
  const auto [entry, is_new] = snapshots.try_emplace(name);
  if (!is_new) return;
  std::erase_if(snapshots, [&](const auto& other) {
    return TaskOf(other.first) == TaskOf(name) && other.first < name;
  });

  LocalSnapshot& snapshot = entry->second;
  const auto& wanted = request.keyspaces();
  for (const auto& [table, files] : tables) {
    snapshot.schema += table + ";";
    const std::string_view keyspace = std::string_view(table).substr(0, table.find('/'));
    if (!wanted.empty() && std::find(wanted.begin(), wanted.end(), keyspace) == wanted.end()) {
      continue;
    }
    Files& dir = snapshot.dirs[DirPath(place, table)] = files;
    dir[DescriptorName(name)] = std::to_string(files.size()) + " files";
  }
}

void Disk::Unlink(const std::string& snapshot, std::string_view dir, std::string_view file) {
  const auto taken = snapshots.find(snapshot);
  if (taken == snapshots.end()) return;
  const auto listed = taken->second.dirs.find(dir);
  if (listed == taken->second.dirs.end()) return;
  Files& files = listed->second;
  if (const auto found = files.find(file); found != files.end()) files.erase(found);
}

}  // namespace detsim::holds
