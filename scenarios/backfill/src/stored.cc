#include "stored.h"

#include <optional>
#include <utility>

#include "absl/strings/str_split.h"
#include "detsim/status_macros.h"
#include "detsim/text.h"

namespace detsim::backfill {
namespace {

// Written apart from IndexKey, which is under test. Empty if there is no such attribute.
std::string_view ValueOf(const std::optional<std::string>& attributes, std::string_view name) {
  if (!attributes) return {};
  for (const auto piece : absl::StrSplit(*attributes, ',')) {
    const std::string_view attribute(piece.data(), piece.size());
    const std::size_t equals = attribute.find('=');
    if (attribute.substr(0, equals) == name) return attribute.substr(equals + 1);
  }
  return {};
}

}  // namespace

std::optional<std::string> StoredAttributes(const cassandra::Storage& storage,
                                            std::string_view table, std::string_view key) {
  const std::size_t colon = key.find(':');
  const auto row = storage.Find({table, key.substr(0, colon), key.substr(colon + 1)});
  return row ? row->cells.Text("item") : std::nullopt;
}

std::string OwnerOf(const cassandra::Storage& storage, std::string_view table) {
  const std::optional<cassandra::Row> row = storage.Find({kTableCatalog, table});
  return row ? row->cells.Text("account").value_or("") : "";
}

std::vector<Index> StoredIndexes(const cassandra::Storage& storage) {
  std::vector<Index> indexes;
  storage.ForEach({.table = kIndexCatalog}, [&](const cassandra::Row& row) {
    if (row.cells.Has("id")) indexes.push_back(Index::FromRow(row));
  });
  return indexes;
}

std::string DataTableOf(const cassandra::Storage& storage, const Index& index) {
  return AccountTable(OwnerOf(storage, index.table), index.data_table);
}

std::string Describe(const Index& index) {
  return Concat("index ", index.name, " (id ", index.id, ") of ", index.table);
}

absl::Status CheckListsItems(const cassandra::Storage& storage, const Index& index,
                             absl::FunctionRef<bool(const Item&)> required,
                             std::optional<std::string_view> only) {
  DETSIM_ASSIGN_OR_RETURN(const std::string_view attribute, ParseDefinition(index.definition));
  const std::string owner = OwnerOf(storage, index.table);
  const std::string data_table = AccountTable(owner, index.data_table);
  absl::Status status;
  if (only) only = only->substr(0, only->find(':'));
  storage.ForEach(
      {.table = AccountTable(owner, index.table), .partition = only},
      [&](const cassandra::Row& row) {
        const Item item = Item::FromRow(row);
        const std::string_view key = ValueOf(item.attributes, attribute);
        if (!status.ok() || key.empty() || !required(item)) return;
        const std::optional<cassandra::Row> listed = storage.Find({data_table, key, item.Key()});
        if (listed && listed->cells.Is("item", *item.attributes)) return;
        status = absl::InternalError(Concat(Describe(index), " is ACTIVE but ",
                                            listed ? "has an outdated copy of" : "lacks", " item ",
                                            item.Key(), " {", *item.attributes, "}"));
      });
  return status;
}

absl::Status CheckListsNoLonger(const cassandra::Storage& storage, const Index& index,
                                std::string_view key, const std::string& old) {
  DETSIM_ASSIGN_OR_RETURN(const std::string_view attribute, ParseDefinition(index.definition));
  const std::string owner = OwnerOf(storage, index.table);
  const std::optional<std::string> before = old;
  const std::string_view old_key = ValueOf(before, attribute);
  if (!storage.Find({AccountTable(owner, index.data_table), old_key, key}) ||
      old_key ==
          ValueOf(StoredAttributes(storage, AccountTable(owner, index.table), key), attribute)) {
    return absl::OkStatus();
  }
  return absl::InternalError(
      Concat(Describe(index), " still lists item ", key, " under ", old_key));
}

absl::Status CheckListsNothingElse(const cassandra::Storage& storage, const Index& index) {
  DETSIM_ASSIGN_OR_RETURN(const std::string_view attribute, ParseDefinition(index.definition));
  const std::string owner = OwnerOf(storage, index.table);
  const std::string base_table = AccountTable(owner, index.table);
  absl::Status status;
  storage.ForEach({.table = AccountTable(owner, index.data_table)}, [&](const cassandra::Row& row) {
    const std::string_view key = row.clustering;
    const std::optional<std::string> attributes = StoredAttributes(storage, base_table, key);
    if (ValueOf(attributes, attribute) == row.partition) return;
    status.Update(absl::InternalError(
        Concat(Describe(index), " lists item ", key, " under ", row.partition, ", but the item is ",
               attributes ? Concat("{", *attributes, "}") : "deleted")));
  });
  return status;
}

}  // namespace detsim::backfill
