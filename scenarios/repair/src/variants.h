#ifndef DETSIM_REPAIR_VARIANTS_H_
#define DETSIM_REPAIR_VARIANTS_H_

#include "detsim/repair/behaviour.h"
#include "detsim/repair/workload.pb.h"
#include "detsim/scenarios/variant_table.h"

namespace detsim::repair {

const VariantTable<Behaviour>& TimestampVariants();
const VariantTable<Behaviour>& UpgradeVariants();

// The Reaper that an upgrade replaces.
Behaviour BehaviourOf(workload::Setup::Release release);

}  // namespace detsim::repair

#endif  // DETSIM_REPAIR_VARIANTS_H_
