#include "variants.h"

#include <stdexcept>

#include "detsim/text.h"

namespace detsim::backfill {
namespace {

struct NamedBehaviour {
  Variant variant;
  Behaviour behaviour;
};

// Made on first use, since scenarios are registered before main.
const std::vector<NamedBehaviour>& VariantTable() {
  static const std::vector<NamedBehaviour> kTable = {
      {{"fixed", "reference", {}, "Upstream's protocol with the races that it left open closed"},
       {}},
      {{"upstream",
        "upstream release",
        {"single-builder", "active-is-complete", "holds-clear", "index-converges", "tables-clear"},
        "ExtendDB once it had fixed recovery across accounts"},
       kUpstream},
      {{"no-account-check",
        "upstream bug",
        {"tenant-isolation"},
        "Recovery rebuilds any account's index in whichever keyspace it is visiting"},
       {.skip_foreign_indexes = false}},
      {{"unscoped-worker",
        "upstream mutant",
        {"scope-respected"},
        "A worker for one account visits every keyspace"},
       {.keep_to_scope = false}},
      {{"ignores-stop",
        "upstream mutant",
        {"stop-is-final"},
        "A stopping worker waits for its backfills but cannot interrupt them"},
       {.cancel_backfills = false}},
      // Waiting for the backfills is masked by cancelling them.
      {{"detached-backfill",
        "upstream bug",
        {"stop-is-final", "scope-respected"},
        "A stopping worker neither interrupts its backfills nor waits for them"},
       {.cancel_backfills = false, .await_backfills = false}},
      {{"double-recovery-two-servers",
        "upstream bug",
        {"single-builder", "index-converges"},
        "A plain heartbeat is the only claim, so two servers can rebuild one index at once"},
       {.claim = Claim::kPlainHeartbeat}},
      // Knowing one's own builds is masked by any claim.
      {{"double-recovery-one-server",
        "upstream bug",
        {"single-builder", "index-converges"},
        "A worker makes no claim, and restarts a build that it has only just started"},
       {.claim = Claim::kNone, .skip_own_builds = false}},
      {{"unstamped-backfill",
        "upstream bug",
        {"index-converges"},
        "Copies get the current time, which outlasts the tombstone of a later delete"},
       {.stamp_copies = false}},
      {{"skips-partition-tail",
        "upstream bug",
        {"active-is-complete", "index-converges"},
        "The scan jumps past a partition that it has read only in part"},
       {.finish_partitions = false}},
      {{"orphans-remain",
        "upstream bug",
        {"tables-clear"},
        "Nothing drops a data table that no index uses"},
       {.sweep_tables = false}},
      {{"leaked-hold",
        "found here",
        {"holds-clear"},
        "Nothing releases a hold that its build or request has left behind"},
       {.sweep_holds = false}},
      {{"activate-by-name",
        "found here",
        {"active-is-complete"},
        "A backfill activates whichever index has the name now"},
       {.fence_backfills = false}},
      {{"late-writer",
        "found here",
        {"index-converges"},
        "A write reaches only the indexes that it listed before it committed"},
       {.relist_indexes = false}},
      {{"lost-enqueue",
        "found here",
        {"index-converges"},
        "A write that commits but fails to enqueue never reaches the indexes"},
       {.record_intents = false}},
      {{"late-drop",
        "found here",
        {"single-builder", "index-converges"},
        "The claim is fenced, but every build drops and refills the same data table"},
       {.claim = Claim::kFenced}},
      {{"version-regresses",
        "found here",
        {"index-converges"},
        "Deleting an item forgets its version, so a slow clock can give its successor a lower one"},
       {.keep_deleted_versions = false}},
  };
  return kTable;
}

}  // namespace

std::vector<Variant> Variants() {
  std::vector<Variant> variants;
  for (const NamedBehaviour& entry : VariantTable()) variants.push_back(entry.variant);
  return variants;
}

Behaviour BehaviourOf(std::string_view variant) {
  for (const NamedBehaviour& entry : VariantTable()) {
    if (entry.variant.name == variant) return entry.behaviour;
  }
  throw std::invalid_argument(Concat("backfill-recovery has no variant '", variant, "'"));
}

}  // namespace detsim::backfill
