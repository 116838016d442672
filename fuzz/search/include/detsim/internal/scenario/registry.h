#ifndef DETSIM_INTERNAL_SCENARIO_REGISTRY_H_
#define DETSIM_INTERNAL_SCENARIO_REGISTRY_H_

#include <vector>

#include "detsim/scenario.h"

namespace detsim::internal {

// Sorted by name. The scenarios live as long as the process.
std::vector<const Scenario*> RegisteredScenarios();

Parameters DefaultParameters(const Scenario& scenario);

}  // namespace detsim::internal

#endif  // DETSIM_INTERNAL_SCENARIO_REGISTRY_H_
