// What the client does.

#ifndef DETSIM_REPAIR_OPERATOR_H_
#define DETSIM_REPAIR_OPERATOR_H_

#include "cluster.h"
#include "detsim/sim.h"
#include "detsim/workload.h"

namespace detsim::repair {

// Adds the client "operator". It performs the workload, and then waits for the runs to end or the
// cluster to heal. A final client resumes any run that is still paused.
void AddOperator(Sim& sim, Cluster& cluster, Workload workload);

}  // namespace detsim::repair

#endif  // DETSIM_REPAIR_OPERATOR_H_
