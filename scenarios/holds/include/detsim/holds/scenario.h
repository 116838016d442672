#ifndef DETSIM_HOLDS_SCENARIO_H_
#define DETSIM_HOLDS_SCENARIO_H_

#include "detsim/scenario.h"

namespace detsim::holds {

// Scylla Manager backs up to buckets with holds and retention. See docs/systems/hold-release.md.
Scenario HoldReleaseScenario();

}  // namespace detsim::holds

#endif  // DETSIM_HOLDS_SCENARIO_H_
