// Writing items, and bringing their changes into indexes.

#ifndef DETSIM_BACKFILL_ITEMS_H_
#define DETSIM_BACKFILL_ITEMS_H_

#include <string_view>

#include "absl/status/status.h"
#include "context.h"
#include "detsim/backfill/api.pb.h"
#include "queue.h"

namespace detsim::backfill {

absl::Status HandleWriteItem(const Context& context, Queue& queue, const WriteItem& request);

// Deletes the item's old row in one index and writes its new one. Succeeds if the data table has
// gone with its index.
absl::Status ApplyChange(const Context& context, const Label& label, const ItemChange& change,
                         std::string_view data_table, std::string_view definition);

// Does the rest of a write's work if it has committed, and otherwise makes sure that it never will.
absl::Status ResolveIntent(const Context& context, const ItemChange& intent);

// An item's row in an index.
cassandra::Write IndexRow(std::string_view data_table, std::string_view index_key,
                          const Item& item);

}  // namespace detsim::backfill

#endif  // DETSIM_BACKFILL_ITEMS_H_
