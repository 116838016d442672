// Decision keys, and their text in replay files.
//
// A key names the nth visit of a task to a site, and tasks are named in the same way by the visit
// that created them. So a key is a path such as
//
//   reaper-1#2/runner/worker-3/send:renew lease#4/reply:renew lease
//
// which is the reply to the 4th request labelled "renew lease" from the task "worker-3", which
// "runner" spawned in the node's 2nd life. "#1" is left out. In names and labels, the characters
// % / # : and bytes that are not printable UTF-8 are written as %XX.

#ifndef DETSIM_INTERNAL_KEYS_H_
#define DETSIM_INTERNAL_KEYS_H_

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "detsim/internal/hash.h"

namespace detsim::proto {
class Deviation;
}  // namespace detsim::proto

namespace detsim::internal {

// The kind of call at a site. Replay files depend on the numbers.
enum class Verb : std::uint8_t {
  kSpawn,
  kSend,
  kReply,
  kWait,
  kPass,
  kChoose,
  kDraw,
  kDisk,
  kMilestone
};

constexpr std::uint64_t SiteOf(Verb verb, std::uint64_t label_hash) {
  return label_hash + static_cast<std::uint64_t>(verb) * 0x9e3779b97f4a7c15;
}

constexpr std::uint64_t KeyOf(std::uint64_t task, std::uint64_t site, std::uint32_t occurrence) {
  return Mix(task + occurrence, site);
}

// One step of a path, without its occurrence: "send:renew lease".
std::string SiteText(Verb verb, std::string_view label);

// Malformed text gives INVALID_ARGUMENT, naming the part that is wrong.
absl::StatusOr<std::uint64_t> ParseSite(std::string_view text);
absl::StatusOr<std::uint64_t> ParseTaskPath(std::string_view path);
absl::StatusOr<std::uint64_t> ParseKey(const proto::Deviation& deviation);

}  // namespace detsim::internal

#endif  // DETSIM_INTERNAL_KEYS_H_
