#ifndef DETSIM_ONLINE_INDEX_ITEMS_H_
#define DETSIM_ONLINE_INDEX_ITEMS_H_

#include <cstddef>
#include <string>
#include <string_view>

#include "absl/container/inlined_vector.h"
#include "detsim/online_index/api.pb.h"

namespace detsim::online_index {

// DynamoDB's limits, in bytes.
inline constexpr std::size_t kMaxPartitionKeyBytes = 2048;
inline constexpr std::size_t kMaxSortKeyBytes = 1024;

// An attribute that is part of an index's key.
struct KeyPart {
  const AttributeDefinition& definition;
  std::size_t longest;
};
// The partition key comes first. Valid as long as `index`.
absl::InlinedVector<KeyPart, 2> KeyPartsOf(const Index& index);

// Null if there is none.
const Attribute* FindAttribute(const Item& item, std::string_view name);
const Index* FindIndex(const Schema& schema, std::string_view name);

// The attribute of this name. If there is none, adds an empty one in its sorted place.
Attribute& AttributeNamed(Item& item, std::string_view name);
inline void SetAttribute(Item& item, const Attribute& attribute) {
  AttributeNamed(item, attribute.name()) = attribute;
}

// 'S', 'N' or 'B', as in DynamoDB.
char LetterOf(Type type);

// "partition/sort", for people to read.
std::string KeyText(const ItemKey& key);

}  // namespace detsim::online_index

#endif  // DETSIM_ONLINE_INDEX_ITEMS_H_
