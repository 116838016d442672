#include "catalog.h"

#include <utility>

#include "detsim/status_macros.h"

namespace detsim::backfill {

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
