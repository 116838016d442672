#ifndef DETSIM_HOLDS_AGENT_H_
#define DETSIM_HOLDS_AGENT_H_

#include "absl/status/status.h"
#include "detsim/env.h"
#include "detsim/holds/behaviour.h"
#include "detsim/holds/disk.h"

namespace detsim::holds {

// The process beside each Scylla node, through which the manager reaches the node's files and the
// buckets. It answers until the calling task is interrupted, and returns why it stopped.
absl::Status RunAgent(Env& env, Disk& disk, const Behaviour& behaviour);

}  // namespace detsim::holds

#endif  // DETSIM_HOLDS_AGENT_H_
