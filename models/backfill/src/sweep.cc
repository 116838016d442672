#include "sweep.h"

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "catalog.h"
#include "detsim/status_macros.h"

namespace detsim::backfill {
namespace {

const Index* FindById(const std::vector<Index>& indexes, std::string_view id) {
  const auto found = std::ranges::find(indexes, id, &Index::id);
  return found == indexes.end() ? nullptr : &*found;
}

// Ids are never reused, epochs only grow and ACTIVE is final, so what is unused stays so.
bool IsUnused(std::string_view local_name, const std::vector<Index>& indexes) {
  const std::optional<DataTableName> name = DataTableName::Parse(local_name);
  if (!name) return false;
  const Index* const index = FindById(indexes, name->index_id);
  if (index == nullptr) return true;
  if (local_name == index->data_table) return false;
  return index->active || name->epoch < index->epoch.value_or(0);
}

}  // namespace

absl::Status SweepKeyspace(const Context& context, Queue& queue, std::string_view account) {
  const bool sweep_holds = context.behaviour.sweep_holds;
  const bool sweep_tables = context.behaviour.sweep_tables;
  if (!sweep_holds && !sweep_tables) return absl::OkStatus();

  // An index's row precedes its tables. So the catalog is read last, and at quorum.
  DETSIM_ASSIGN_OR_RETURN(const std::vector<std::string> tables,
                          context.db.ListTables("recovery lists tables", AccountKeyspace(account)));
  DETSIM_ASSIGN_OR_RETURN(
      const std::vector<cassandra::Row> holds,
      context.db.Read("recovery lists holds", {.table = AccountTable(account, kHolds)}));
  DETSIM_ASSIGN_OR_RETURN(std::vector<Index> indexes,
                          ListIndexes(context, "recovery lists indexes in use", std::nullopt,
                                      cassandra::Consistency::kQuorum));
  std::erase_if(indexes, [&](const Index& index) {
    return !std::ranges::binary_search(tables, AccountTable(account, index.table));
  });

  // This may also take the hold of an index that is just being added. Its build writes it again.
  for (const cassandra::Row& hold : holds) {
    const Index* const index = FindById(indexes, hold.clustering);
    if (!sweep_holds || (index != nullptr && !index->active)) continue;
    context.env.Sometimes("a leaked hold is released");
    DETSIM_RETURN_IF_ERROR(context.db.Execute(
        "recovery releases hold", ReleaseHold(account, hold.partition, hold.clustering)));
    queue.WakeWorkers();
  }
  for (const std::string& table : tables) {
    if (!sweep_tables || !IsUnused(LocalName(table), indexes)) continue;
    context.env.Sometimes("an unused data table is dropped");
    DETSIM_RETURN_IF_ERROR(context.db.DropTable("recovery drops unused table", table));
  }
  return absl::OkStatus();
}

}  // namespace detsim::backfill
