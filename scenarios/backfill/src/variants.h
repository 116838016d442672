#ifndef DETSIM_BACKFILL_VARIANTS_H_
#define DETSIM_BACKFILL_VARIANTS_H_

#include "detsim/backfill/behaviour.h"
#include "detsim/scenarios/variant_table.h"

namespace detsim::backfill {

const VariantTable<Behaviour>& Variants();

}  // namespace detsim::backfill

#endif  // DETSIM_BACKFILL_VARIANTS_H_
