// Everything that the nodes keep in Cassandra.

#ifndef DETSIM_ONLINE_INDEX_SCHEMA_H_
#define DETSIM_ONLINE_INDEX_SCHEMA_H_

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "detsim/cassandra/row.h"
#include "detsim/cassandra/statement.h"
#include "detsim/online_index/api.pb.h"

namespace detsim::online_index {

// One row, changed only by compare-and-set on its version.
inline constexpr std::string_view kSchemaTable = "alternator.schema";
// By node: each write whose view updates may not have landed, with the row that it replaces.
inline constexpr std::string_view kLogTable = "alternator.commit_log";
// By index and node: STARTED or SUCCESS.
inline constexpr std::string_view kStatusTable = "alternator.build_status";
// By shard and index: the first and the next token of a scan.
inline constexpr std::string_view kProgressTable = "alternator.build_progress";
inline constexpr std::array kSystemTables = {kSchemaTable, kLogTable, kStatusTable, kProgressTable};

// CreateTable and UpdateTable make these.
inline constexpr std::string_view kBaseTable = "alternator.items";
std::string ViewTable(std::uint32_t index_id);

// ---- The schema

inline constexpr cassandra::Key kSchemaKey{kSchemaTable, "table"};
// Applies only if the stored schema is the version just before.
cassandra::Write PublishSchema(const Schema& schema);
absl::StatusOr<Schema> ParseSchema(const cassandra::Row& row);

// ---- Base rows

struct BaseRow {
  Item item;
  // A deleted item leaves its timestamp behind, so that an item's timestamps never go back.
  bool live = false;
  cassandra::Timestamp timestamp = 0;   // 0 if the row has never been written.
  std::vector<std::string> in_columns;  // The attributes that are not in the map.

  bool InColumn(std::string_view attribute) const;
  // Puts those attributes in columns that the schema has a column for, and the rest in the map.
  void PlaceAttributes(const Schema& schema);
};

cassandra::Key BaseKey(const ItemKey& key);
BaseRow ParseBaseRow(const cassandra::Row& row);
// Applies only if the stored row still has the timestamp of `old`.
cassandra::Write ReplaceBaseRow(const BaseRow& old, const BaseRow& next);
// Moves one attribute into its column or back to the map, unconditionally.
cassandra::Write MoveAttribute(const ItemKey& key, const Attribute& attribute, bool to_column);

// ---- The commit log

cassandra::Write AddLogRecord(std::string_view node, const BaseRow& old);
cassandra::Write RemoveLogRecord(std::string_view node, const BaseRow& old);
BaseRow ParseLogRecord(const cassandra::Row& row);

// ---- View rows

struct ViewKey {
  std::string partition;
  std::string clustering;

  friend bool operator==(const ViewKey&, const ViewKey&) = default;
};

// `item` must have the index's key attributes.
ViewKey ViewKeyOf(const Index& index, const Item& item);
// The attributes share one cell, so that a reader never sees a blend of two versions.
cassandra::Write InsertViewRow(const Index& index, const ViewKey& key, const Item& item);
cassandra::Write DeleteViewRow(const Index& index, const ViewKey& key);
Item ParseViewRow(const cassandra::Row& row);

// ---- Builds

struct BuildStatus {
  std::uint32_t index_id = 0;
  std::string node;
  bool success = false;
};

// STARTED is written only where there is no status, since it may arrive after SUCCESS.
cassandra::Write RecordStatus(const BuildStatus& status);
cassandra::Write EraseStatus(std::uint32_t index_id, std::string_view node);
BuildStatus ParseStatus(const cassandra::Row& row);

// The rows with tokens in (first, next] have been copied, counting round the end of the shard.
struct Progress {
  std::uint32_t index_id = 0;
  cassandra::Token first = 0;
  cassandra::Token next = 0;
};

std::string ShardName(std::string_view node, std::uint32_t shard);
// Writes both tokens, so that a late write cannot pair one scan's start with another's position.
cassandra::Write SaveProgress(std::string_view shard_name, const Progress& progress);
cassandra::Write EraseProgress(std::string_view shard_name, std::uint32_t index_id);
Progress ParseProgress(const cassandra::Row& row);

}  // namespace detsim::online_index

#endif  // DETSIM_ONLINE_INDEX_SCHEMA_H_
