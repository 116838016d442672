#ifndef DETSIM_HOLDS_BEHAVIOUR_H_
#define DETSIM_HOLDS_BEHAVIOUR_H_

namespace detsim::holds {

// The protections in which the manager's versions differ. By default, all are on.
struct Behaviour {
  // ---- Upstream has these.

  // Stage 8 clears the dirs that only older manifests name, and the manifests of absent nodes.
  bool release_vanished = true;
  // Old manifests are cleared after their vanished dirs.
  bool dirs_before_manifests = true;
  // Old manifests are cleared after their twins.
  bool twins_before_manifests = true;
  // A failure to clear a vanished dir ends the attempt.
  bool stop_on_release_error = true;
  // Stage 5 holds the wanted objects that it finds unheld.
  bool rehold = true;
  // Stage 8 downloads an old manifest only if it is held.
  bool read_only_held = true;
  // Purge does not take a twin for a lone temporary.
  bool purge_ignores_twins = true;
  // Restore reads regular manifests only, and rejects a snapshot with a lone temporary.
  bool restore_ignores_temporaries = true;

  // ---- Our own, against what upstream leaves open.

  // Vanished dirs are worked out for one node at a time.
  bool node_by_node = true;
  // A resumed stage 5 wants what the stored manifest names, not what is left on the node.
  bool resume_from_manifest = true;
  // An attempt that resumes after stage 5 first restores the holds that other tasks have cleared.
  bool rehold_on_resume = true;
  // Indexing again does not record stage 2.
  bool keep_recorded_stage = true;
  // A resumed stage 3 leaves a temporary manifest that is already there.
  bool keep_stored_manifest = true;
  // The agent reports a hold change on a missing object as 404, not as 500.
  bool report_missing_object = true;
  // Any run clears the manifests and schemas of deleted tasks.
  bool release_deleted_tasks = true;
  // Stages 8 and 9 visit every bucket of the cluster, not just those of the run's nodes.
  bool visit_all_buckets = true;
  // Old schemas are cleared even by a run that skips the schema.
  bool release_skipped_schema = true;
  // Stage 3 holds the temporary manifest, whatever the bucket's default, and a held twin marks its
  // manifest as one that needs clearing.
  bool hold_manifests_first = true;
  // Uploads and deletes expire, and a turn starts only once those of earlier turns have.
  bool expire_writes = true;
  // Hold changes are conditional on the listed metageneration. After an attempt that may have left
  // some on their way, the next first moves every object's metageneration on.
  bool fence_holds = true;
  // Tags, ages and expiries go by the bucket's clock, not the manager's.
  bool use_bucket_clock = true;
  // A task's row is changed by compare-and-set, not at the manager's timestamp.
  bool conditional_records = true;
  // Deleting a snapshot takes its turn with backups and purges.
  bool delete_takes_turn = true;
  // Purge and delete fail if they leave a schema or a manifest behind.
  bool report_failed_deletes = true;
  // Purge and delete keep a snapshot's manifests until its schema is gone.
  bool schema_before_manifests = true;
  // Restore compares the manifests that it finds with the number that they record.
  bool count_manifests = true;
};

}  // namespace detsim::holds

#endif  // DETSIM_HOLDS_BEHAVIOUR_H_
