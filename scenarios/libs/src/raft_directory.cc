// The workarounds that mend what a crash has left on the disk.

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <vector>

#include "raft_workarounds.h"

namespace detsim::raft_scenario {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kIndexDigits = 16;  // A closed segment is named FIRST-LAST.

void SyncDirectory(const fs::path& directory) {
  const int descriptor = open(directory.c_str(), O_RDONLY);
  fsync(descriptor);
  close(descriptor);
}

void RemoveDurably(const fs::path& file) {
  if (fs::remove(file)) SyncDirectory(file.parent_path());
}

// Those that start with one of `letters`, in order.
std::vector<std::string> NamesIn(const fs::path& directory, std::string_view letters) {
  std::vector<std::string> names;
  for (const fs::directory_entry& entry : fs::directory_iterator(directory)) {
    const std::string name = entry.path().filename();
    if (letters.find(name[0]) != letters.npos) names.push_back(name);
  }
  std::ranges::sort(names);
  return names;
}

// A server with no closed or open segment and no snapshot has never got past its bootstrap.
void RedoBootstrap(const fs::path& directory, const std::vector<std::string>& logs) {
  if (!logs.empty()) return;
  for (const std::string& name : NamesIn(directory, "mt")) RemoveDurably(directory / name);
}

// Two segments that begin alike are the old one and its shortened copy.
void FinishTruncation(const fs::path& directory, std::vector<std::string> segments) {
  std::erase_if(segments, [](const std::string& name) { return !name.starts_with('0'); });
  const auto copy = std::ranges::adjacent_find(segments, [](const auto& a, const auto& b) {
    return a.compare(0, kIndexDigits, b, 0, kIndexDigits) == 0;
  });
  for (; copy != segments.end() && &segments.back() != &*copy; segments.pop_back()) {
    RemoveDurably(directory / segments.back());
  }
}

// Such a file was never synced, so nothing relies on it. Its first byte is the format's version.
void RemoveZeroedMetadata(const fs::path& directory) {
  for (const std::string& name : NamesIn(directory, "m")) {
    if (std::ifstream(directory / name).get() == 0) RemoveDurably(directory / name);
  }
}

}  // namespace

void PrepareDirectory(const std::string& directory, const Workarounds& workarounds) {
  fs::create_directory(directory);
  SyncDirectory(fs::path(directory).parent_path());
  const std::vector<std::string> logs = NamesIn(directory, "0os");
  if (workarounds.redo_bootstrap) RedoBootstrap(directory, logs);
  if (workarounds.finish_truncation) FinishTruncation(directory, logs);
  if (workarounds.remove_zeroed_metadata) RemoveZeroedMetadata(directory);
}

}  // namespace detsim::raft_scenario
