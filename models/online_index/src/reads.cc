#include "reads.h"

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "detsim/online_index/items.h"
#include "detsim/status_macros.h"
#include "refusals.h"

namespace detsim::online_index {
namespace {

// A node that is down counts like any other.
bool IsActive(const Context& context, const Index& index,
              const std::vector<BuildStatus>& statuses) {
  if (index.with_table()) return true;
  const auto has_built = [&](std::string_view node) {
    return std::ranges::any_of(statuses, [&](const BuildStatus& status) {
      return status.index_id == index.id() && status.node == node && status.success;
    });
  };
  return context.behaviour.ask_every_node ? std::ranges::all_of(context.config.nodes, has_built)
                                          : has_built(context.env.node_name());
}

absl::Status NoSuchIndex(std::string_view name) {
  return ValidationException("IndexName", "the table has no index named ", name);
}

}  // namespace

absl::Status HandleDescribeTable(const Context& context, TableDescription& reply) {
  const std::shared_ptr<const Schema> schema = context.schemas.Current();
  DETSIM_RETURN_IF_ERROR(RequireTable(*schema));
  DETSIM_ASSIGN_OR_RETURN(const auto statuses, ReadStatuses(context, "read build status"));
  for (const Index& index : schema->indexes()) {
    if (!index.has_partition_key()) {
      reply.add_local_indexes(index.name());
      continue;
    }
    TableDescription::GlobalIndex& described = *reply.add_global_indexes();
    described.set_id(index.id());
    described.set_name(index.name());
    if (IsActive(context, index, statuses)) {
      described.set_status(TableDescription::ACTIVE);
    } else {
      described.set_status(TableDescription::CREATING);
      described.set_backfilling(true);
    }
  }
  return absl::OkStatus();
}

absl::Status HandleGetItem(const Context& context, const ItemKey& key, Items& reply) {
  DETSIM_RETURN_IF_ERROR(RequireTable(*context.schemas.Current()));
  DETSIM_RETURN_IF_ERROR(CheckItemKey(key));
  DETSIM_ASSIGN_OR_RETURN(BaseRow row, ReadBaseRow(context, "get item", key));
  if (row.live) *reply.add_items() = std::move(row.item);
  return absl::OkStatus();
}

absl::Status HandleReadIndex(const Context& context, const ReadIndex& request, Items& reply) {
  const std::shared_ptr<const Schema> schema = context.schemas.Current();
  DETSIM_RETURN_IF_ERROR(RequireTable(*schema));
  const Index* index = FindIndex(*schema, request.name());
  if (index == nullptr) return NoSuchIndex(request.name());
  DETSIM_ASSIGN_OR_RETURN(const auto statuses, ReadStatuses(context, "read build status"));
  if (!IsActive(context, *index, statuses)) {
    return ValidationException("IndexName", "index ", request.name(), " is still backfilling");
  }
  const std::string table = ViewTable(index->id());
  cassandra::Query query{.table = table, .limit = kMaxRowsRead};
  if (request.has_partition()) query.partition = request.partition();
  const auto rows = context.db.Read("read index", query);
  if (absl::IsNotFound(rows.status())) {
    DETSIM_RETURN_IF_ERROR(ConfirmDeleted(context, *index));
    return NoSuchIndex(request.name());
  }
  DETSIM_RETURN_IF_ERROR(rows.status());
  for (const cassandra::Row& row : *rows) *reply.add_items() = ParseViewRow(row);
  return absl::OkStatus();
}

absl::StatusOr<Schema> ReadSchema(const Context& context, const Label& label) {
  DETSIM_ASSIGN_OR_RETURN(const std::optional<cassandra::Row> row,
                          context.db.Get(label, kSchemaKey));
  return row ? ParseSchema(*row) : Schema();
}

absl::Status ConfirmDeleted(const Context& context, const Index& index) {
  if (!context.behaviour.confirm_missing_views) return absl::OkStatus();
  DETSIM_ASSIGN_OR_RETURN(const Schema stored,
                          ReadSchema(context, "confirm that a view is deleted"));
  const Index* const namesake = FindIndex(stored, index.name());
  if (namesake == nullptr || namesake->id() != index.id()) return absl::OkStatus();
  context.env.Sometimes("a view in use seems to be missing");
  return absl::UnavailableError(
      Concat("the coordinator does not know the view of ", index.name(), " yet"));
}

absl::Status CheckItemKey(const ItemKey& key) {
  if (!key.partition().empty() && key.partition().size() <= kMaxPartitionKeyBytes &&
      key.sort().size() <= kMaxSortKeyBytes) {
    return absl::OkStatus();
  }
  return ValidationException("Key", "needs a partition key of 1 to ", kMaxPartitionKeyBytes,
                             " bytes, and a sort key of at most ", kMaxSortKeyBytes);
}

absl::StatusOr<BaseRow> ReadBaseRow(const Context& context, const Label& label,
                                    const ItemKey& key) {
  const absl::StatusOr<std::optional<cassandra::Row>> row = context.db.Get(label, BaseKey(key));
  if (absl::IsNotFound(row.status()) && context.behaviour.doubt_missing_table) {
    context.env.Sometimes("a new table seems to be missing");
    return absl::UnavailableError("the coordinator does not know the table yet");
  }
  DETSIM_RETURN_IF_ERROR(row.status());
  return *row ? ParseBaseRow(**row) : ParseBaseRow({key.partition(), key.sort()});
}

absl::StatusOr<std::vector<BuildStatus>> ReadStatuses(const Context& context, const Label& label) {
  DETSIM_ASSIGN_OR_RETURN(const std::vector<cassandra::Row> rows,
                          context.db.Read(label, {.table = kStatusTable}));
  std::vector<BuildStatus> statuses(rows.size());
  std::ranges::transform(rows, statuses.begin(), ParseStatus);
  return statuses;
}

}  // namespace detsim::online_index
