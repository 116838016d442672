#ifndef DETSIM_HOLDS_VARIANTS_H_
#define DETSIM_HOLDS_VARIANTS_H_

#include "detsim/holds/behaviour.h"
#include "detsim/scenarios/variant_table.h"

namespace detsim::holds {

const VariantTable<Behaviour>& Variants();

}  // namespace detsim::holds

#endif  // DETSIM_HOLDS_VARIANTS_H_
