#ifndef DETSIM_ONLINE_INDEX_READS_H_
#define DETSIM_ONLINE_INDEX_READS_H_

#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "context.h"
#include "detsim/online_index/schema.h"

namespace detsim::online_index {

absl::Status HandleDescribeTable(const Context& context, TableDescription& reply);
absl::Status HandleGetItem(const Context& context, const ItemKey& key, Items& reply);
absl::Status HandleReadIndex(const Context& context, const ReadIndex& request, Items& reply);

absl::StatusOr<Schema> ReadSchema(const Context& context, const Label& label);
// For a view whose table Cassandra reports missing. Fails unless its index has been deleted, since
// the coordinator may only not have heard of the table.
absl::Status ConfirmDeleted(const Context& context, const Index& index);

// Refuses a key that no item can have.
absl::Status CheckItemKey(const ItemKey& key);
// A row that has never been written has only its key.
absl::StatusOr<BaseRow> ReadBaseRow(const Context& context, const Label& label, const ItemKey& key);
// Of every index and node.
absl::StatusOr<std::vector<BuildStatus>> ReadStatuses(const Context& context, const Label& label);

}  // namespace detsim::online_index

#endif  // DETSIM_ONLINE_INDEX_READS_H_
