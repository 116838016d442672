#ifndef DETSIM_BUCKET_STORAGE_H_
#define DETSIM_BUCKET_STORAGE_H_

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "detsim/bucket/wire.pb.h"
#include "detsim/time.h"

namespace detsim::bucket {

inline constexpr std::uint32_t kMaxPageSize = 1000;

constexpr std::int64_t ToWire(WallTime time) { return time.time_since_epoch().count(); }

// What Metadata::checksum is for an object with this content.
std::uint64_t ChecksumOf(std::string_view data);

struct Policy {
  // How long an unheld object stays undeletable, from its creation or its latest release.
  Duration retention = std::chrono::hours(24);
  bool default_hold = true;  // New objects start held.
};

struct Object {
  // Whether deleting or overwriting it would be refused.
  bool ProtectedAt(WallTime time) const { return held || time < retained_until; }

  std::string data;
  std::uint64_t checksum = 0;
  bool held = false;
  bool released = false;  // It has gone from held to unheld, at least once.
  std::uint64_t generation = 0;
  std::uint64_t metageneration = 1;
  WallTime created;
  WallTime retained_until;  // Meaningless while it is held.
};

// What a write has just done to an object. One that changed only a metageneration is not reported.
struct Change {
  enum Kind { kCreated, kDeleted, kHeld, kReleased, kOverwriteRefused };
  Kind kind;
  const std::string& name;
  const Object& object;  // As it is now, or as it was when deleted.
  const WriteRequest& request;
};

// All that one bucket has stored. Make it outside the node that serves it, so that it outlives
// crashes. Its methods bypass the network and its faults. They are not thread-safe: the server
// makes one call at a time.
class Storage {
 public:
  using Objects = std::map<std::string, Object, std::less<>>;

  explicit Storage(const Policy& policy = {}) : policy_(policy) {}

  const Policy& policy() const { return policy_; }
  const Objects& objects() const { return objects_; }
  // Null if there is no such object.
  const Object* Find(std::string_view name) const;

  // These fail as the client's calls do.
  absl::Status Stat(const std::string& name, Metadata& metadata) const;
  absl::Status Get(const std::string& name, Content& content) const;
  absl::Status Apply(const WriteRequest& request, WallTime now);
  void List(const ListRequest& request, Page& page) const;

  // Observers run just after the change, and may read this storage but not write to it.
  void OnChange(std::function<void(const Change&)> observer);

 private:
  absl::Status Create(const WriteRequest& request, const std::string& data, WallTime now);
  void Notify(const Change& change) const;

  Policy policy_;
  Objects objects_;
  std::uint64_t last_generation_ = 0;
  std::vector<std::function<void(const Change&)>> observers_;
};

}  // namespace detsim::bucket

#endif  // DETSIM_BUCKET_STORAGE_H_
