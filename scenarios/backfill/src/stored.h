// What checks and stories read from Cassandra's storage.

#ifndef DETSIM_BACKFILL_STORED_H_
#define DETSIM_BACKFILL_STORED_H_

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "detsim/backfill/schema.h"
#include "detsim/cassandra/storage.h"

namespace detsim::backfill {

// The attributes of the item with this Item::Key, if it exists. `table` has its keyspace.
std::optional<std::string> StoredAttributes(const cassandra::Storage& storage,
                                            std::string_view table, std::string_view key);

// Empty if the catalog has no such table.
std::string OwnerOf(const cassandra::Storage& storage, std::string_view table);

std::vector<Index> StoredIndexes(const cassandra::Storage& storage);

// With its owner's keyspace.
std::string DataTableOf(const cassandra::Storage& storage, const Index& index);

// "index by_colour (id 7) of table1"
std::string Describe(const Index& index);

// Whether the index has the right row for each item that has its key and is `required`. With
// `only`, an Item::Key, it looks no further than that item's partition.
absl::Status CheckListsItems(const cassandra::Storage& storage, const Index& index,
                             absl::FunctionRef<bool(const Item&)> required,
                             std::optional<std::string_view> only = std::nullopt);

// Whether the index has no row from the time when the item with this Item::Key had `old`.
absl::Status CheckListsNoLonger(const cassandra::Storage& storage, const Index& index,
                                std::string_view key, const std::string& old);
// Whether the index has no row for an item that lacks that key.
absl::Status CheckListsNothingElse(const cassandra::Storage& storage, const Index& index);

}  // namespace detsim::backfill

#endif  // DETSIM_BACKFILL_STORED_H_
