#ifndef DETSIM_REPAIR_SCENARIO_H_
#define DETSIM_REPAIR_SCENARIO_H_

#include "detsim/scenario.h"

namespace detsim::repair {

// Reaper repairs a cluster's segments. See docs/repair-timestamps.md.
Scenario RepairTimestampsScenario();

// An old Reaper is replaced in the middle of a run. See docs/repair-upgrade.md.
Scenario RepairUpgradeScenario();

}  // namespace detsim::repair

#endif  // DETSIM_REPAIR_SCENARIO_H_
