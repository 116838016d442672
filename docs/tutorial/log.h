#ifndef KV_LOG_H_
#define KV_LOG_H_

#include <cstdint>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "detsim/disk.h"
#include "kv.pb.h"

namespace kv {

// A write-ahead log: one line for each entry, with a checksum. For one task at a time.
class Log {
 public:
  // Recovers the entries up to the first torn one.
  static absl::StatusOr<Log> Open(const detsim::Disk& disk);

  // After one failure the file's end is unknown, so all later calls fail too.
  absl::Status Append(const Entry& entry);

  const std::vector<Entry>& entries() const { return entries_; }
  bool Contains(std::uint64_t id) const { return ids_.contains(id); }

 private:
  explicit Log(detsim::File file) : file_(std::move(file)) {}

  absl::Status Write(const std::string& line);
  void Remember(const Entry& entry);

  detsim::File file_;
  absl::Status health_;
  std::vector<Entry> entries_;
  std::set<std::uint64_t> ids_;
};

}  // namespace kv

#endif  // KV_LOG_H_
