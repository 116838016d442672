#ifndef DETSIM_BACKFILL_VARIANTS_H_
#define DETSIM_BACKFILL_VARIANTS_H_

#include <string_view>
#include <vector>

#include "detsim/backfill/behaviour.h"
#include "detsim/scenario.h"

namespace detsim::backfill {

std::vector<Variant> Variants();

// Throws std::invalid_argument for an unknown name.
Behaviour BehaviourOf(std::string_view variant);

}  // namespace detsim::backfill

#endif  // DETSIM_BACKFILL_VARIANTS_H_
