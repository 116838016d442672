#ifndef DETSIM_INTERNAL_SCENARIO_REGISTRY_H_
#define DETSIM_INTERNAL_SCENARIO_REGISTRY_H_

#include <vector>

#include "detsim/internal/layer_settings.h"
#include "detsim/scenario.h"

namespace detsim::internal {

// Sorted by name. The scenarios live as long as the process.
std::vector<const Scenario*> RegisteredScenarios();

Parameters DefaultParameters(const Scenario& scenario);

// Its own, and the LayerSettings, which have no value until they are set.
std::vector<Parameter> SettableParameters(const Scenario& scenario);
// Those of `parameters` that are not the scenario's own.
LayerValues LayerValuesOf(const Scenario& scenario, const Parameters& parameters);

}  // namespace detsim::internal

#endif  // DETSIM_INTERNAL_SCENARIO_REGISTRY_H_
