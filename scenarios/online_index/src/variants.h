#ifndef DETSIM_ONLINE_INDEX_VARIANTS_H_
#define DETSIM_ONLINE_INDEX_VARIANTS_H_

#include <string_view>
#include <vector>

#include "detsim/online_index/behaviour.h"
#include "detsim/scenario.h"

namespace detsim::online_index {

// `fixed` is first.
std::vector<Variant> Variants();

// Throws std::invalid_argument for an unknown name.
Behaviour BehaviourOf(std::string_view variant);

}  // namespace detsim::online_index

#endif  // DETSIM_ONLINE_INDEX_VARIANTS_H_
