#ifndef DETSIM_ONLINE_INDEX_SCENARIO_H_
#define DETSIM_ONLINE_INDEX_SCENARIO_H_

#include "detsim/scenario.h"

namespace detsim::online_index {

// "online-index": global indexes are added to and deleted from a table that is being written.
Scenario OnlineIndexScenario();

}  // namespace detsim::online_index

#endif  // DETSIM_ONLINE_INDEX_SCENARIO_H_
