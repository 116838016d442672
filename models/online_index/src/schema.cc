#include "detsim/online_index/schema.h"

#include <algorithm>
#include <utility>

#include "detsim/online_index/items.h"
#include "detsim/text.h"

namespace detsim::online_index {
namespace {

using cassandra::Cells;

constexpr std::string_view kInMap = "map.";
constexpr std::string_view kInColumn = "column.";

std::string CellName(std::string_view attribute, bool in_column) {
  return Concat(in_column ? kInColumn : kInMap, attribute);
}

// "S:red"
std::string Tagged(const Attribute& attribute) {
  return std::string{LetterOf(attribute.type()), ':'} + attribute.value();
}

void SetTagged(Item& item, std::string_view name, std::string_view tagged) {
  Attribute& attribute = AttributeNamed(item, name);
  attribute.set_type(tagged.starts_with('S') ? STRING : tagged.starts_with('N') ? NUMBER : BINARY);
  attribute.mutable_value()->assign(tagged.substr(std::min<std::size_t>(2, tagged.size())));
}

// The lengths keep two keys apart whatever bytes they hold.
std::string UniqueText(const ItemKey& key) {
  return Concat(key.partition(), ",", key.sort(), ",", key.partition().size(), ",",
                key.sort().size());
}

Cells& SetKey(Cells& cells, const ItemKey& key) {
  return cells.Set("partition", key.partition()).Set("sort", key.sort());
}

void ParseKey(const Cells& cells, ItemKey& key) {
  key.set_partition(cells.Text("partition").value_or(""));
  key.set_sort(cells.Text("sort").value_or(""));
}

Cells BaseCells(const BaseRow& row) {
  Cells cells;
  cells.Set("timestamp", row.timestamp).Set("live", row.live ? 1 : 0);
  for (const Attribute& attribute : row.item.attributes()) {
    cells.Set(CellName(attribute.name(), row.InColumn(attribute.name())), Tagged(attribute));
  }
  return cells;
}

// A column hides the map's entry of the same name.
BaseRow ParseBaseCells(const Cells& cells) {
  BaseRow row{.live = cells.Int("live") == 1, .timestamp = cells.Int("timestamp").value_or(0)};
  if (!row.live) return row;
  cells.ForEach([&](std::string_view name, std::string_view value) {
    if (name.starts_with(kInColumn)) {
      SetTagged(row.item, row.in_columns.emplace_back(name.substr(kInColumn.size())), value);
    } else if (name.starts_with(kInMap) && !row.InColumn(name.substr(kInMap.size()))) {
      SetTagged(row.item, name.substr(kInMap.size()), value);
    }
  });
  return row;
}

// A condition on a number that counts up from a missing row's 0.
Cells Expecting(std::string_view name, std::int64_t number) {
  Cells cells;
  cells.Set(name, number == 0 ? std::nullopt : std::optional(number));
  return cells;
}

std::string LogRecordName(const BaseRow& old) {
  return Concat(UniqueText(old.item.key()), ",", old.timestamp);
}

std::uint32_t IndexIdOf(const cassandra::Row& row) {
  return static_cast<std::uint32_t>(row.cells.Int("index").value_or(0));
}

}  // namespace

std::string ViewTable(std::uint32_t index_id) { return Concat("alternator.view_", index_id); }

cassandra::Write PublishSchema(const Schema& schema) {
  return cassandra::Update(
             kSchemaKey,
             Cells().Set("version", schema.version()).Set("schema", schema.SerializeAsString()))
      .If(Expecting("version", schema.version() - 1));
}

absl::StatusOr<Schema> ParseSchema(const cassandra::Row& row) {
  Schema schema;
  if (schema.ParseFromString(row.cells.Text("schema").value_or(""))) return schema;
  return absl::DataLossError(Concat("the row in ", kSchemaTable, " holds no schema"));
}

bool BaseRow::InColumn(std::string_view attribute) const {
  return std::ranges::find(in_columns, attribute) != in_columns.end();
}

void BaseRow::PlaceAttributes(const Schema& schema) {
  in_columns.clear();
  for (const AttributeDefinition& column : schema.columns()) {
    const Attribute* attribute = FindAttribute(item, column.name());
    if (attribute && attribute->type() == column.type()) in_columns.push_back(column.name());
  }
}

cassandra::Key BaseKey(const ItemKey& key) { return {kBaseTable, key.partition(), key.sort()}; }

BaseRow ParseBaseRow(const cassandra::Row& row) {
  BaseRow parsed = ParseBaseCells(row.cells);
  parsed.item.mutable_key()->set_partition(row.partition);
  parsed.item.mutable_key()->set_sort(row.clustering);
  return parsed;
}

cassandra::Write ReplaceBaseRow(const BaseRow& old, const BaseRow& next) {
  Cells cells = BaseCells(next);
  for (const Attribute& attribute : old.item.attributes()) {
    const std::string& name = attribute.name();
    if (!FindAttribute(next.item, name) || next.InColumn(name) != old.InColumn(name)) {
      cells.SetNull(CellName(name, old.InColumn(name)));
    }
  }
  cassandra::Write write = cassandra::Update(BaseKey(next.item.key()), cells);
  write.If(Expecting("timestamp", old.timestamp));
  return write;
}

cassandra::Write MoveAttribute(const ItemKey& key, const Attribute& attribute, bool to_column) {
  return cassandra::Update(BaseKey(key),
                           Cells()
                               .Set(CellName(attribute.name(), to_column), Tagged(attribute))
                               .SetNull(CellName(attribute.name(), !to_column)));
}

cassandra::Write AddLogRecord(std::string_view node, const BaseRow& old) {
  Cells cells = BaseCells(old);
  return cassandra::Insert({kLogTable, node, LogRecordName(old)}, SetKey(cells, old.item.key()));
}

cassandra::Write RemoveLogRecord(std::string_view node, const BaseRow& old) {
  return cassandra::Delete({kLogTable, node, LogRecordName(old)});
}

BaseRow ParseLogRecord(const cassandra::Row& row) {
  BaseRow old = ParseBaseCells(row.cells);
  ParseKey(row.cells, *old.item.mutable_key());
  return old;
}

ViewKey ViewKeyOf(const Index& index, const Item& item) {
  const auto value_of = [&](const AttributeDefinition& key) -> const std::string& {
    return FindAttribute(item, key.name())->value();
  };
  ViewKey key{index.has_partition_key() ? value_of(index.partition_key()) : item.key().partition(),
              UniqueText(item.key())};
  if (index.has_sort_key()) {
    key.clustering = Concat(value_of(index.sort_key()), ",", key.clustering);
  }
  // Cassandra has no empty partition key.
  if (key.partition.empty()) key.partition.assign(1, '\0');
  return key;
}

cassandra::Write InsertViewRow(const Index& index, const ViewKey& key, const Item& item) {
  Cells attributes;
  for (const Attribute& attribute : item.attributes()) {
    attributes.Set(attribute.name(), Tagged(attribute));
  }
  Cells cells;
  SetKey(cells, item.key()).Set("attributes", attributes.text());
  return cassandra::Insert({ViewTable(index.id()), key.partition, key.clustering}, cells);
}

cassandra::Write DeleteViewRow(const Index& index, const ViewKey& key) {
  return cassandra::Delete({ViewTable(index.id()), key.partition, key.clustering});
}

Item ParseViewRow(const cassandra::Row& row) {
  Item item;
  ParseKey(row.cells, *item.mutable_key());
  Cells::FromText(row.cells.Text("attributes").value_or(""))
      .ForEach(
          [&](std::string_view name, std::string_view value) { SetTagged(item, name, value); });
  return item;
}

cassandra::Write RecordStatus(const BuildStatus& status) {
  cassandra::Write write = cassandra::Insert(
      {kStatusTable, Concat(status.index_id), status.node},
      Cells().Set("index", status.index_id).Set("status", status.success ? "SUCCESS" : "STARTED"));
  if (!status.success) write.IfNotExists();
  return write;
}

cassandra::Write EraseStatus(std::uint32_t index_id, std::string_view node) {
  return cassandra::Delete({kStatusTable, Concat(index_id), node});
}

BuildStatus ParseStatus(const cassandra::Row& row) {
  return {IndexIdOf(row), row.clustering, row.cells.Is("status", "SUCCESS")};
}

std::string ShardName(std::string_view node, std::uint32_t shard) {
  return Concat(node, ".", shard);
}

cassandra::Write SaveProgress(std::string_view shard_name, const Progress& progress) {
  return cassandra::Insert({kProgressTable, shard_name, Concat(progress.index_id)},
                           Cells()
                               .Set("index", progress.index_id)
                               .Set("first", progress.first)
                               .Set("next", progress.next));
}

cassandra::Write EraseProgress(std::string_view shard_name, std::uint32_t index_id) {
  return cassandra::Delete({kProgressTable, shard_name, Concat(index_id)});
}

Progress ParseProgress(const cassandra::Row& row) {
  return {IndexIdOf(row), row.cells.Int("first").value_or(0), row.cells.Int("next").value_or(0)};
}

}  // namespace detsim::online_index
