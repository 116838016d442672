#ifndef DETSIM_ONLINE_INDEX_SCENARIO_H_
#define DETSIM_ONLINE_INDEX_SCENARIO_H_

#include "detsim/scenario.h"

namespace detsim::online_index {

// Alternator adds and deletes the indexes of a table that is in use. See
// docs/systems/online-index.md.
Scenario OnlineIndexScenario();

}  // namespace detsim::online_index

#endif  // DETSIM_ONLINE_INDEX_SCENARIO_H_
