#include "catalog.h"

#include <utility>

#include "detsim/status_macros.h"

namespace detsim::backfill {
namespace {

// For a client's request, whose answer depends on the row.
absl::StatusOr<std::optional<cassandra::Row>> ReadCatalog(const Context& context,
                                                          const Label& label,
                                                          const cassandra::Key& key) {
  return context.db.Get(label, key,
                        context.behaviour.read_catalog_at_quorum ? cassandra::Consistency::kQuorum
                                                                 : cassandra::Consistency::kOne);
}

}  // namespace

absl::StatusOr<std::vector<std::string>> ListAccounts(const Context& context, const Label& label) {
  DETSIM_ASSIGN_OR_RETURN(std::vector<std::string> names, context.db.ListKeyspaces(label));
  for (std::string& name : names) name = std::string(AccountOf(name));
  std::erase(names, "");
  return names;
}

absl::StatusOr<std::vector<Index>> ListIndexes(const Context& context, const Label& label,
                                               std::optional<std::string_view> table,
                                               cassandra::Consistency consistency) {
  const cassandra::Query query{
      .table = kIndexCatalog, .partition = table, .consistency = consistency};
  DETSIM_ASSIGN_OR_RETURN(const std::vector<cassandra::Row> rows, context.db.Read(label, query));
  std::vector<Index> indexes;
  indexes.reserve(rows.size());
  for (const cassandra::Row& row : rows) indexes.push_back(Index::FromRow(row));
  std::erase_if(indexes, [](const Index& index) { return index.id.empty(); });
  return indexes;
}

absl::StatusOr<std::int64_t> ReadRevision(const Context& context, const Label& label,
                                          std::string_view account, std::string_view table) {
  DETSIM_ASSIGN_OR_RETURN(const auto row, ReadCatalog(context, label, {kTableCatalog, table}));
  if (!row || !row->cells.Is("account", account)) {
    return absl::NotFoundError(Concat("account ", account, " has no table ", table));
  }
  return row->cells.Int("revision").value_or(0);
}

cassandra::Write ReviseTable(std::string_view table, std::int64_t revision,
                             cassandra::Cells cells) {
  return cassandra::Update({kTableCatalog, table}, cells.Set("revision", revision + 1))
      .If(cassandra::Cells().Set("revision", revision));
}

absl::StatusOr<Index> ReadName(const Context& context, const Label& label, std::string_view table,
                               std::string_view name) {
  DETSIM_ASSIGN_OR_RETURN(const auto row,
                          ReadCatalog(context, label, {kIndexCatalog, table, name}));
  return Index::FromRow(row.value_or(cassandra::Row{std::string(table), std::string(name)}));
}

absl::StatusOr<Index> FindIndex(const Context& context, const Label& label, std::string_view table,
                                std::string_view name) {
  DETSIM_ASSIGN_OR_RETURN(Index index, ReadName(context, label, table, name));
  if (index.id.empty()) return absl::NotFoundError(Concat(table, " has no index ", name));
  return index;
}

cassandra::Cells SameBuild(const Index& index) {
  cassandra::Cells cells;
  cells.Set("id", index.id).Set("epoch", index.epoch);
  return cells;
}

cassandra::Write PlaceHold(std::string_view account, std::string_view table, std::string_view id) {
  return cassandra::Insert({AccountTable(account, kHolds), table, id});
}

cassandra::Write ReleaseHold(std::string_view account, std::string_view table,
                             std::string_view id) {
  return cassandra::Delete({AccountTable(account, kHolds), table, id});
}

}  // namespace detsim::backfill
