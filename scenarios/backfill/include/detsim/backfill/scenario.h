#ifndef DETSIM_BACKFILL_SCENARIO_H_
#define DETSIM_BACKFILL_SCENARIO_H_

#include "detsim/scenario.h"

namespace detsim::backfill {

// backfill-recovery, which docs/backfill-recovery.md describes.
Scenario BackfillRecoveryScenario();

}  // namespace detsim::backfill

#endif  // DETSIM_BACKFILL_SCENARIO_H_
