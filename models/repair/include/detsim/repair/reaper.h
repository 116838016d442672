// The repair scheduler of Cassandra Reaper. docs/systems/repair-timestamps.md numbers its steps.
//
// Reaper logs a refused record, and nothing else, as an error. Its other lines about a segment
// begin with "segment N: ", and are warnings where it gave up on something.

#ifndef DETSIM_REPAIR_REAPER_H_
#define DETSIM_REPAIR_REAPER_H_

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "detsim/env.h"
#include "detsim/repair/behaviour.h"

namespace detsim::repair {

// The cluster under repair. Token range i is held by `replication` nodes, from node i onwards.
struct Ring {
  std::vector<std::string> nodes;
  std::uint32_t replication = 1;  // From 1 to the number of nodes.

  std::vector<std::string_view> ReplicasOf(std::uint32_t range) const;

  // How many segments of a run may be repaired at once, and which of those a range belongs to.
  std::uint32_t slots() const { return static_cast<std::uint32_t>(nodes.size()) / replication; }
  std::uint32_t SlotOf(std::uint32_t range) const {
    return static_cast<std::uint32_t>(range % nodes.size() * slots() / nodes.size());
  }
};

struct Config {
  std::string cassandra;  // The host of Reaper's own tables.
  Ring ring;
  std::uint32_t page_size = 500;  // Of the fix-up's scan.
};

// The settings that Reaper ships.
inline constexpr std::uint32_t kPoolThreads = 15;
inline constexpr Duration kTick = std::chrono::seconds(10);
inline constexpr Duration kSweepInterval = std::chrono::seconds(10);
inline constexpr Duration kLeaseTime = std::chrono::seconds(600);
inline constexpr Duration kConnectTimeout = std::chrono::seconds(5);
inline constexpr Duration kBackOff = std::chrono::seconds(10);
inline constexpr Duration kWaitSlice = std::chrono::seconds(60);
inline constexpr Duration kRepairTimeout = std::chrono::minutes(30);
inline constexpr std::uint32_t kMaxPendingCompactions = 20;
inline constexpr int kIntensityPercent = 90;  // The share of time spent repairing.

// One Reaper process: migrates the schema, then repairs every running run. Returns only once the
// calling task is interrupted, with the reason.
absl::Status RunReaper(Env& env, const Config& config, const Behaviour& behaviour);

}  // namespace detsim::repair

#endif  // DETSIM_REPAIR_REAPER_H_
