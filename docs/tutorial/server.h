// A chain of two replicas. An append enters the primary's log, then the backup's, and is then
// acknowledged. The backup answers reads, so they see only what both logs hold.

#ifndef KV_SERVER_H_
#define KV_SERVER_H_

#include "detsim/env.h"
#include "protocol.h"

namespace kv {

// Both serve until they are interrupted, and return why they stopped.
absl::Status RunPrimary(detsim::Env& env, const Cluster& cluster);
absl::Status RunBackup(detsim::Env& env, const Cluster& cluster);

}  // namespace kv

#endif  // KV_SERVER_H_
