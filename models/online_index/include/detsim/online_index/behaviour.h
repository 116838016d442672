#ifndef DETSIM_ONLINE_INDEX_BEHAVIOUR_H_
#define DETSIM_ONLINE_INDEX_BEHAVIOUR_H_

namespace detsim::online_index {

// Where a global index finds its key in a base row.
enum class KeyStorage {
  kComputed,       // In the attribute map, so that the base table never changes.
  kTypedColumn,    // In a column that is added for it, and stays when the index goes.
  kMovedToColumn,  // In a column that the build fills from the map, and deletion empties again.
};

// The protections of a node. The default has them all.
struct Behaviour {
  KeyStorage key_storage = KeyStorage::kComputed;

  // An item is left out of an index if a key attribute has another type than was declared,
  bool skip_wrong_types = true;
  // or is empty,
  bool skip_empty_keys = true;
  // or is longer than DynamoDB allows,
  bool skip_oversize_keys = true;
  // or is longer than Cassandra can store.
  bool skip_unstorable_keys = true;

  // A build first waits for the writes that began without knowing of its index.
  bool drain_writes = true;
  // A build writes each copy at its item's timestamp.
  bool stamp_copies = true;
  // An index is ACTIVE only once every node has built its part.
  bool ask_every_node = true;
  // A write is logged until its view updates have landed, so that a restart can finish it.
  bool log_writes = true;
  // SUCCESS is written conditionally, as STARTED is, so that no clock decides between them.
  bool conditional_success = true;
  // A request whose schema is refused looks whether its own first try has published it.
  bool recognise_retries = true;
  // A view whose table seems to be missing counts as deleted only if the stored schema lacks it.
  bool confirm_missing_views = true;
  // A base table that seems to be missing is an outage, and not reported as a missing table.
  bool doubt_missing_table = true;
};

}  // namespace detsim::online_index

#endif  // DETSIM_ONLINE_INDEX_BEHAVIOUR_H_
