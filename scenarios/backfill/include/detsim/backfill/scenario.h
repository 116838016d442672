#ifndef DETSIM_BACKFILL_SCENARIO_H_
#define DETSIM_BACKFILL_SCENARIO_H_

#include "detsim/scenario.h"

namespace detsim::backfill {

// ExtendDB builds indexes, and recovers abandoned builds. See docs/systems/backfill-recovery.md.
Scenario BackfillRecoveryScenario();

}  // namespace detsim::backfill

#endif  // DETSIM_BACKFILL_SCENARIO_H_
