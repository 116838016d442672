#ifndef DETSIM_REPAIR_VARIANTS_H_
#define DETSIM_REPAIR_VARIANTS_H_

#include <string_view>
#include <vector>

#include "detsim/repair/behaviour.h"
#include "detsim/repair/workload.pb.h"
#include "detsim/scenario.h"

namespace detsim::repair {

struct ReaperVariant {
  Variant variant;
  Behaviour behaviour;
};

// `fixed` is first in both.
const std::vector<ReaperVariant>& TimestampVariants();
const std::vector<ReaperVariant>& UpgradeVariants();

// Throws std::invalid_argument for a name that is not in `table`.
const Behaviour& BehaviourOf(const std::vector<ReaperVariant>& table, std::string_view name);

// The Reaper that an upgrade replaces.
Behaviour BehaviourOf(workload::Setup::Release release);

}  // namespace detsim::repair

#endif  // DETSIM_REPAIR_VARIANTS_H_
