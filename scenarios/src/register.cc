// The scenarios of the detsim program. Its main() is in detsim::main.

#include "detsim/backfill/scenario.h"
#include "detsim/holds/scenario.h"
#include "detsim/online_index/scenario.h"
#include "detsim/repair/scenario.h"
#include "detsim/scenario.h"

namespace detsim {
namespace {

const RegisterScenario kRepairTimestamps(repair::RepairTimestampsScenario());
const RegisterScenario kRepairUpgrade(repair::RepairUpgradeScenario());
const RegisterScenario kBackfillRecovery(backfill::BackfillRecoveryScenario());
const RegisterScenario kHoldRelease(holds::HoldReleaseScenario());
const RegisterScenario kOnlineIndex(online_index::OnlineIndexScenario());

}  // namespace
}  // namespace detsim
