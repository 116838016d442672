#ifndef DETSIM_BACKFILL_VARIANTS_H_
#define DETSIM_BACKFILL_VARIANTS_H_

#include "detsim/backfill/behaviour.h"
#include "detsim/scenarios/variant_table.h"

namespace detsim::backfill {

// ExtendDB once it had fixed recovery across accounts, with the races that this left open.
inline constexpr Behaviour kUpstream{.claim = Claim::kNone,
                                     .skip_own_builds = false,
                                     .fence_backfills = false,
                                     .guard_index_rows = false,
                                     .keep_deleted_ids = false,
                                     .recognise_retries = false,
                                     .read_catalog_at_quorum = false,
                                     .relist_indexes = false,
                                     .record_intents = false,
                                     .keep_refused_intents = false,
                                     .commit_once = false,
                                     .confirm_missing_tables = false,
                                     .keep_deleted_versions = false,
                                     .sweep_holds = false,
                                     .sweep_tables = false};

// ExtendDB as it was released before that fix.
constexpr Behaviour BeforeUpstreamsFix() {
  Behaviour behaviour = kUpstream;
  behaviour.skip_foreign_indexes = false;
  behaviour.keep_to_scope = false;
  return behaviour;
}

const VariantTable<Behaviour>& Variants();

}  // namespace detsim::backfill

#endif  // DETSIM_BACKFILL_VARIANTS_H_
