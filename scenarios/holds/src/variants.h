#ifndef DETSIM_HOLDS_VARIANTS_H_
#define DETSIM_HOLDS_VARIANTS_H_

#include <string_view>
#include <vector>

#include "detsim/holds/behaviour.h"
#include "detsim/scenario.h"

namespace detsim::holds {

struct ManagerVariant {
  Variant variant;
  Behaviour behaviour;
};

// `fixed` is first.
const std::vector<ManagerVariant>& ManagerVariants();

// Throws std::invalid_argument for an unknown name.
const Behaviour& BehaviourOf(std::string_view variant);

}  // namespace detsim::holds

#endif  // DETSIM_HOLDS_VARIANTS_H_
