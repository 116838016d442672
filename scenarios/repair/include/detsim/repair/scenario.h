#ifndef DETSIM_REPAIR_SCENARIO_H_
#define DETSIM_REPAIR_SCENARIO_H_

#include "detsim/scenario.h"

namespace detsim::repair {

// Reaper repairs a cluster's segments. See docs/systems/repair-timestamps.md.
Scenario RepairTimestampsScenario();

// An old Reaper is replaced in the middle of a run. See docs/systems/repair-upgrade.md.
Scenario RepairUpgradeScenario();

}  // namespace detsim::repair

#endif  // DETSIM_REPAIR_SCENARIO_H_
