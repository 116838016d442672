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

// Refuses a key that no item can have.
absl::Status CheckItemKey(const ItemKey& key);
// A row that has never been written has only its key.
absl::StatusOr<BaseRow> ReadBaseRow(const Context& context, const Label& label, const ItemKey& key);
// Of every index and node.
absl::StatusOr<std::vector<BuildStatus>> ReadStatuses(const Context& context, const Label& label);

}  // namespace detsim::online_index

#endif  // DETSIM_ONLINE_INDEX_READS_H_
