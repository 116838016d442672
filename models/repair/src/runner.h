#ifndef DETSIM_REPAIR_RUNNER_H_
#define DETSIM_REPAIR_RUNNER_H_

#include "process.h"

namespace detsim::repair {

// Step 1. On every tick, gives each idle slot of the run a worker. Returns once the run is DONE or
// the calling task is interrupted.
void RunRunner(Process& process, RunId run);

}  // namespace detsim::repair

#endif  // DETSIM_REPAIR_RUNNER_H_
