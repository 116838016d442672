#include "reads.h"

#include <optional>
#include <string>
#include <vector>

#include "catalog.h"
#include "detsim/status_macros.h"

namespace detsim::backfill {
namespace {

void AddItem(Items& reply, const std::string& key, const std::optional<std::string>& attributes) {
  if (!attributes) return;
  Items::Item& item = *reply.add_items();
  item.set_key(key);
  item.set_attributes(*attributes);
}

}  // namespace

absl::Status HandleGetItem(const Context& context, const GetItem& request, Items& reply) {
  const std::string table = AccountTable(request.account(), request.table());
  DETSIM_ASSIGN_OR_RETURN(
      const std::optional<cassandra::Row> row,
      context.db.Get("read gets item", {table, request.partition(), request.sort()}));
  if (row) {
    const Item item = Item::FromRow(*row);
    AddItem(reply, item.Key(), item.attributes);
  }
  return absl::OkStatus();
}

absl::Status HandleReadIndex(const Context& context, const ReadIndex& request, Items& reply) {
  DETSIM_RETURN_IF_ERROR(
      ReadRevision(context, "read gets table", request.account(), request.table()).status());
  DETSIM_ASSIGN_OR_RETURN(const Index index,
                          FindIndex(context, "read gets index", request.table(), request.name()));
  if (!index.active) {
    return absl::FailedPreconditionError(Concat("index ", index.name, " is still CREATING"));
  }
  const std::string table = AccountTable(request.account(), index.data_table);
  cassandra::Query query{.table = table, .limit = kMaxRowsRead};
  if (request.has_key()) query.partition = request.key();
  const absl::StatusOr<std::vector<cassandra::Row>> rows = context.db.Read("read gets rows", query);
  // The index has just been deleted, or the coordinator has not heard of its table.
  if (absl::IsNotFound(rows.status())) return absl::UnavailableError(rows.status().message());
  DETSIM_RETURN_IF_ERROR(rows.status());
  for (const cassandra::Row& row : *rows) AddItem(reply, row.clustering, row.cells.Text("item"));
  return absl::OkStatus();
}

}  // namespace detsim::backfill
