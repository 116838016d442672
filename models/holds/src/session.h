#ifndef DETSIM_HOLDS_SESSION_H_
#define DETSIM_HOLDS_SESSION_H_

#include <atomic>
#include <cstddef>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "detsim/env.h"
#include "detsim/holds/behaviour.h"
#include "detsim/holds/manager.h"

namespace detsim::holds {

// What one piece of the manager's work acts on.
struct Session {
  // Finds the nodes that `filter` selects and that answer. Fails if there are none.
  absl::Status Connect(const Filter& filter);

  // The time of day, once connected. By the bucket's clock it is up to a second and a reply late.
  WallTime Now() const;

  absl::Status ForEachNode(absl::FunctionRef<absl::Status(std::size_t index)> work) const;

  // The buckets of `nodes`, and those of the whole cluster, sorted.
  std::vector<std::string> UsedBuckets() const;
  std::vector<std::string> AllBuckets() const;
  // Those that stages 8 and 9 visit.
  std::vector<std::string> BucketsToTidy() const;

  Env& env;
  const Config& config;
  const Behaviour& behaviour;
  std::vector<const NodeConfig*> nodes;  // The participants.
  WallTime bucket_time = {};
  Instant bucket_time_heard = {};
  // Batches of hold changes that were started, and are not known to have succeeded.
  mutable std::atomic<int> open_batches = 0;
};

}  // namespace detsim::holds

#endif  // DETSIM_HOLDS_SESSION_H_
