#ifndef DETSIM_ONLINE_INDEX_VARIANTS_H_
#define DETSIM_ONLINE_INDEX_VARIANTS_H_

#include "detsim/online_index/behaviour.h"
#include "detsim/scenarios/variant_table.h"

namespace detsim::online_index {

const VariantTable<Behaviour>& Variants();

}  // namespace detsim::online_index

#endif  // DETSIM_ONLINE_INDEX_VARIANTS_H_
