#ifndef DETSIM_PROTOCOLS_SCENARIOS_H_
#define DETSIM_PROTOCOLS_SCENARIOS_H_

#include "detsim/scenario.h"

namespace detsim::paxos {
Scenario MultiPaxosScenario();
}  // namespace detsim::paxos

namespace detsim::commit {
Scenario TwoPhaseCommitScenario();
}  // namespace detsim::commit

#endif  // DETSIM_PROTOCOLS_SCENARIOS_H_
