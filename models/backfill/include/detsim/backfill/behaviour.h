#ifndef DETSIM_BACKFILL_BEHAVIOUR_H_
#define DETSIM_BACKFILL_BEHAVIOUR_H_

namespace detsim::backfill {

// What a recovery worker does before it rebuilds a stale index.
enum class Claim {
  kNone,
  kPlainHeartbeat,  // Writes a heartbeat, which a worker that has already looked will miss.
  kFenced,          // Takes the index's next epoch by compare-and-set.
  kFencedNewTable,  // The same, and fills a data table named after the epoch, not the old one.
};

// The protections of a server. The default has them all.
struct Behaviour {
  // ---- Those that upstream has

  // Recovery in one keyspace leaves the indexes of other accounts alone.
  bool skip_foreign_indexes = true;
  // A scoped recovery worker visits only its own keyspace.
  bool keep_to_scope = true;
  // Stopping a recovery worker interrupts its backfills.
  bool cancel_backfills = true;
  // A recovery worker returns only after its backfills.
  bool await_backfills = true;
  // A backfill writes each copy at its item's version.
  bool stamp_copies = true;
  // A backfill reads a page's last partition to its end before it moves on.
  bool finish_partitions = true;

  // ---- Those added here

  Claim claim = Claim::kFencedNewTable;
  // A recovery worker leaves an index alone while a backfill of its own is building it.
  bool skip_own_builds = true;
  // A backfill beats and activates only while the index has the id and epoch that it is building.
  bool fence_backfills = true;
  // An index's row is inserted only if its name is free, and removed only if its id is unchanged.
  bool guard_index_rows = true;
  // A deleted index leaves its id in its row, so that a late copy of its insert is refused.
  bool keep_deleted_ids = true;
  // Adding or deleting an index does not report a refusal that its own first try has caused.
  bool recognise_retries = true;
  // Requests read the catalog at quorum.
  bool read_catalog_at_quorum = true;
  // A write lists the indexes again, at quorum, once it has committed.
  bool relist_indexes = true;
  // A write queues an intent before it commits, from which others can finish its work.
  bool record_intents = true;
  // A write whose commit is refused leaves its intent, since an earlier try may have been applied.
  bool keep_refused_intents = true;
  // A write does not commit again once any write, perhaps its own, has replaced what it read.
  bool commit_once = true;
  // A change skips a missing data table only if the catalog does not name it.
  bool confirm_missing_tables = true;
  // A deleted item leaves its version behind, so that the item's versions never go back.
  bool keep_deleted_versions = true;
  // Recovery releases the holds of indexes that are not being built.
  bool sweep_holds = true;
  // Recovery drops the data tables that no index uses.
  bool sweep_tables = true;
};

}  // namespace detsim::backfill

#endif  // DETSIM_BACKFILL_BEHAVIOUR_H_
