// What the checks read from Cassandra, and their own idea of what belongs in an index.

#ifndef DETSIM_ONLINE_INDEX_STORED_H_
#define DETSIM_ONLINE_INDEX_STORED_H_

#include <optional>
#include <string>

#include "absl/functional/function_ref.h"
#include "detsim/cassandra/storage.h"
#include "detsim/online_index/schema.h"

namespace detsim::online_index {

// What GetItem would return.
std::optional<Item> VisibleItem(const cassandra::Row* row);
bool SameItem(const Item& a, const Item& b);
bool SameItem(const std::optional<Item>& a, const std::optional<Item>& b);
// {colour: "red", size: 1} or "no item", with long values cut short.
std::string ItemText(const std::optional<Item>& item);
std::string AttributeText(const Attribute& attribute);

// Whether one of `attributes` is a key of the index, with a value that cannot be one.
bool HasInvalidKey(const Index& index,
                   const google::protobuf::RepeatedPtrField<Attribute>& attributes);
bool IsEligible(const Index& index, const Item& item);

Schema StoredSchema(const cassandra::Storage& storage);
void ForEachItem(const cassandra::Storage& storage, absl::FunctionRef<void(const Item&)> visit);
// The item as the index has it, in the place where `item`, which is eligible, belongs.
std::optional<Item> FindInIndex(const cassandra::Storage& storage, const Index& index,
                                const Item& item);

}  // namespace detsim::online_index

#endif  // DETSIM_ONLINE_INDEX_STORED_H_
