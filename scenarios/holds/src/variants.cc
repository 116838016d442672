#include "variants.h"

#include <algorithm>
#include <iterator>

#include "checks.h"

namespace detsim::holds {
namespace {

constexpr Behaviour kUpstream = {.node_by_node = false,
                                 .resume_from_manifest = false,
                                 .rehold_on_resume = false,
                                 .keep_recorded_stage = false,
                                 .keep_stored_manifest = false,
                                 .report_missing_object = false,
                                 .release_deleted_tasks = false,
                                 .visit_all_buckets = false,
                                 .release_skipped_schema = false,
                                 .hold_manifests_first = false,
                                 .expire_writes = false,
                                 .fence_holds = false,
                                 .use_bucket_clock = false,
                                 .conditional_records = false,
                                 .delete_takes_turn = false,
                                 .report_failed_deletes = false,
                                 .schema_before_manifests = false,
                                 .count_manifests = false};

VariantTable<Behaviour> KnownVariants() {
  return {
      {{"fixed", "reference", {}, "Upstream's protocol, node by node, with our own fixes"}, {}},
      {{"upstream",
        "upstream release",
        {kCurrentHeld, kNoHoldLeak, kMarkerLast, kBoundedDirs, kResumeUnblocked, kBackupFinishes,
         kPurgeDrains, kRestoreExact, kOverReleaseHeals, kNewestProtected, kKeptIntact,
         kMinimalRequests, kRepliesTruthful, kBackupExact, kValidateTruthful, kWormFloor,
         kRequestsServed},
        "As merged, with none of our own fixes"},
       kUpstream},
      {{"no-vanished-release",
        "upstream bug",
        {kNoHoldLeak, kMarkerLast},
        "Only the manifests of participating nodes are cleared, and no vanished dirs"},
       {.release_vanished = false}},
      {{"cluster-wide-sets", "upstream bug", {kBoundedDirs}, "The dir sets span a bucket's nodes"},
       {.node_by_node = false}},
      {{"twin-is-stale",
        "upstream bug",
        {kKeptIntact, kPurgeDrains},
        "Purge takes a twin for a lone temporary"},
       {.purge_ignores_twins = false}},
      {{"twin-restored", "upstream bug", {kRestoreExact}, "Restore reads temporary manifests"},
       {.restore_ignores_temporaries = false}},
      {{"manifests-first",
        "constructed",
        {kMarkerLast, kMinimalRequests},
        "Old manifests are cleared before their vanished dirs"},
       {.dirs_before_manifests = false}},
      {{"twin-last", "constructed", {kMarkerLast}, "Old manifests are cleared before their twins"},
       {.twins_before_manifests = false}},
      {{"release-error-ignored",
        "constructed",
        {kMarkerLast, kAttemptsFenced},
        "A failure to clear a vanished dir is swallowed"},
       {.stop_on_release_error = false}},
      {{"no-rehold",
        "constructed",
        {kCurrentHeld, kOverReleaseHeals, kWormFloor},
        "Stage 5 never sets a hold"},
       {.rehold = false}},
      {{"reread-all", "constructed", {kMinimalRequests}, "Stage 8 also downloads unheld manifests"},
       {.read_only_held = false}},
  };
}

VariantTable<Behaviour> VariantsFoundHere() {
  return {
      {{"resume-unholds",
        "found here",
        {kCurrentHeld, kOverReleaseHeals, kNewestProtected},
        "A resumed stage 5 wants only what is left on the node"},
       {.resume_from_manifest = false}},
      // Keeping the stored manifest would make the rewinding harmless.
      {{"resume-rewinds",
        "found here",
        {kResumeUnblocked},
        "A resumed run builds its manifests again from leftover files"},
       {.keep_recorded_stage = false, .keep_stored_manifest = false}},
      // A twin that starts held is seldom deletable while its manifest is held.
      {{"missing-twin-wedges",
        "found here",
        {kBackupFinishes, kNoHoldLeak, kNewestProtected, kCurrentHeld, kBackupExact},
        "The agent reports a missing twin as 500, so stage 8 fails in every run"},
       {.report_missing_object = false, .hold_manifests_first = false}},
      {{"abandoned-holds",
        "found here",
        {kNoHoldLeak, kMarkerLast, kPurgeDrains, kKeptIntact},
        "No run clears after a deleted task, in an unused bucket, or a skipped schema"},
       {.release_deleted_tasks = false,
        .visit_all_buckets = false,
        .release_skipped_schema = false}},
      {{"unmarked-holds",
        "found here",
        {kNoHoldLeak, kNewestProtected, kBackupFinishes, kCurrentHeld, kBackupExact},
        "Without default holds, an aborted run holds files but no manifest"},
       {.hold_manifests_first = false}},
      // Waiting for uploads to expire outlasts most delays, which would make the race rare.
      {{"late-clear",
        "found here",
        {kCurrentHeld, kOverReleaseHeals, kMarkerLast, kMinimalRequests, kNoHoldLeak, kPurgeDrains,
         kNewestProtected, kKeptIntact},
        "A request of an earlier attempt clears an object that a later run needs"},
       {.expire_writes = false, .fence_holds = false}},
      {{"resumed-unheld",
        "found here",
        {kCurrentHeld, kOverReleaseHeals, kNewestProtected},
        "A run that resumes after stage 5 misses what another task has cleared since"},
       {.rehold_on_resume = false}},
      {{"orphaned-schema",
        "found here",
        {kPurgeDrains},
        "Purge deletes the manifests of a schema that it has failed to delete"},
       {.schema_before_manifests = false}},
      {{"partial-restore",
        "found here",
        {kRestoreExact},
        "Restore accepts a snapshot that has lost one node's manifests"},
       {.count_manifests = false}},
      {{"late-upload",
        "found here",
        {kPurgeDrains, kNoHoldLeak, kMarkerLast, kKeptIntact},
        "An upload of an earlier attempt lands after its snapshot has gone"},
       {.expire_writes = false}},
      {{"wrong-clock",
        "found here",
        {kBackupFinishes, kRepliesTruthful, kPurgeDrains, kKeptIntact, kValidateTruthful,
         kAttemptsFenced},
        "Tags, ages and expiries go by the manager's own clock"},
       {.use_bucket_clock = false}},
      {{"clock-stamped-records",
        "found here",
        {kRepliesTruthful, kAttemptsFenced},
        "A task's row is written at the manager's timestamp, which can go back"},
       {.conditional_records = false}},
      {{"overlapping-deletes",
        "found here",
        {kPurgeDrains, kKeptIntact, kRepliesTruthful, kBackupExact},
        "Two deletes each keep a file for the other's snapshot"},
       {.delete_takes_turn = false}},
      {{"delete-half-done",
        "found here",
        {kRepliesTruthful},
        "A delete succeeds though it has left a manifest behind"},
       {.report_failed_deletes = false}},
  };
}

}  // namespace

const VariantTable<Behaviour>& Variants() {
  static const VariantTable<Behaviour> kTable = [] {
    VariantTable<Behaviour> table = KnownVariants();
    std::ranges::move(VariantsFoundHere(), std::back_inserter(table));
    return table;
  }();
  return kTable;
}

}  // namespace detsim::holds
