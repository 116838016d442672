// What servers store in Cassandra.
//
//   table              partition        clustering      cells
//   catalog.tables     table                            account, revision, ttl_attribute
//   catalog.indexes    table            index name      id, definition, status, heartbeat,
//                                                       epoch, data_table, deleted_id
//   accountN.TABLE     partition key    sort key        item, version, written
//   accountN.idx_ID    index key        the item's key  item
//   accountN.holds     table            index id
//   accountN.queue     queue partition  due time, ...   see queue.h

#ifndef DETSIM_BACKFILL_SCHEMA_H_
#define DETSIM_BACKFILL_SCHEMA_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "detsim/cassandra/row.h"

namespace detsim::backfill {

inline constexpr std::string_view kTableCatalog = "catalog.tables";
inline constexpr std::string_view kIndexCatalog = "catalog.indexes";
inline constexpr std::string_view kHolds = "holds";
inline constexpr std::string_view kQueue = "queue";

std::string AccountKeyspace(std::string_view account);
// "account1.holds"
std::string AccountTable(std::string_view account, std::string_view table);
// Of a keyspace or a table in it. Empty for the catalog.
std::string_view AccountOf(std::string_view name);
// "holds" for "account1.holds".
std::string_view LocalName(std::string_view table);

// "idx_7" for epoch 0, then "idx_7_e1" and so on.
struct DataTableName {
  // Empty unless `local_name` is a data table's.
  static std::optional<DataTableName> Parse(std::string_view local_name);
  std::string ToString() const;

  std::string_view index_id;
  std::int64_t epoch = 0;
};

struct Item {
  static Item FromRow(const cassandra::Row& row);

  // Both keys in one, as index rows have it.
  std::string Key() const;

  std::string partition;
  std::string sort;
  std::optional<std::string> attributes;  // "colour=red,size=3". Absent if there is no such item.
  cassandra::Timestamp version = 0;       // 0 if none is stored.
  std::optional<cassandra::Timestamp> written = {};  // The version that the last write gave it.
};

// The key under which an index on `attribute` lists an item. Empty if it does not.
std::string_view IndexKey(const std::optional<std::string>& attributes, std::string_view attribute);

struct Index {
  // The id is empty in what a deleted index leaves: its `deleted_id`, or a late plain update.
  static Index FromRow(const cassandra::Row& row);

  std::string table;
  std::string name;
  std::string id;
  std::string definition;
  bool active = false;
  std::optional<cassandra::Timestamp> heartbeat;
  std::optional<std::int64_t> epoch;      // Of the latest fenced claim.
  std::string data_table;                 // Its local name.
  std::optional<std::string> deleted_id;  // Of the last index that had this name.
};

// "HASH:colour" for an index on "colour", and back.
std::string DefinitionFor(std::string_view attribute);
absl::StatusOr<std::string_view> ParseDefinition(std::string_view definition);

}  // namespace detsim::backfill

#endif  // DETSIM_BACKFILL_SCHEMA_H_
