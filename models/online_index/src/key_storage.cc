#include "key_storage.h"

#include <algorithm>
#include <string>
#include <vector>

#include "detsim/online_index/items.h"
#include "detsim/status_macros.h"

namespace detsim::online_index {
namespace {

bool HasColumn(const Schema& schema, std::string_view name) {
  return std::any_of(schema.columns().begin(), schema.columns().end(),
                     [&](const AttributeDefinition& column) { return column.name() == name; });
}

}  // namespace

void DeclareColumns(const Behaviour& behaviour, Schema& schema) {
  if (behaviour.key_storage != KeyStorage::kTypedColumn) schema.clear_columns();
  for (const Index& index : schema.indexes()) {
    if (index.has_partition_key() && behaviour.key_storage == KeyStorage::kComputed) continue;
    for (const KeyPart& part : KeyPartsOf(index)) {
      if (!HasColumn(schema, part.definition.name())) *schema.add_columns() = part.definition;
    }
  }
}

const Attribute* FindKeyAttribute(const Behaviour& behaviour, const BaseRow& row,
                                  std::string_view name) {
  if (behaviour.key_storage == KeyStorage::kTypedColumn && !row.InColumn(name)) return nullptr;
  return FindAttribute(row.item, name);
}

absl::Status PrepareBaseRow(const Context& context, const Index& index, const BaseRow& row) {
  if (context.behaviour.key_storage != KeyStorage::kMovedToColumn) return absl::OkStatus();
  for (const KeyPart& part : KeyPartsOf(index)) {
    const std::string& name = part.definition.name();
    if (row.InColumn(name)) continue;
    DETSIM_RETURN_IF_ERROR(context.db.Execute(
        "move key to column",
        MoveAttribute(row.item.key(), *FindAttribute(row.item, name), /*to_column=*/true)));
  }
  return absl::OkStatus();
}

absl::Status RestoreBaseRows(const Context& context, const Schema& schema) {
  if (context.behaviour.key_storage != KeyStorage::kMovedToColumn) return absl::OkStatus();
  DETSIM_ASSIGN_OR_RETURN(const std::vector<cassandra::Row> rows,
                          context.db.Read("scan for moved keys", {.table = kBaseTable}));
  for (const cassandra::Row& stored : rows) {
    const BaseRow row = ParseBaseRow(stored);
    for (const std::string& name : row.in_columns) {
      if (HasColumn(schema, name)) continue;
      DETSIM_RETURN_IF_ERROR(context.db.Execute(
          "move key to map",
          MoveAttribute(row.item.key(), *FindAttribute(row.item, name), /*to_column=*/false)));
    }
  }
  return absl::OkStatus();
}

}  // namespace detsim::online_index
