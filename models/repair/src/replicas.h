#ifndef DETSIM_REPAIR_REPLICAS_H_
#define DETSIM_REPAIR_REPLICAS_H_

#include "absl/status/status.h"
#include "detsim/jmx/connection.h"
#include "process.h"

namespace detsim::repair {

// Step 3. OK if each replica of `segment` answers, is not repairing and has few compactions
// pending. A repair that no RUNNING segment accounts for is cancelled on the way.
absl::Status CheckReplicasIdle(Process& process, const Segment& segment,
                               jmx::Connection& coordinator);

}  // namespace detsim::repair

#endif  // DETSIM_REPAIR_REPLICAS_H_
