#include "detsim/online_index/items.h"

#include <algorithm>

#include "detsim/text.h"

namespace detsim::online_index {

absl::InlinedVector<KeyPart, 2> KeyPartsOf(const Index& index) {
  absl::InlinedVector<KeyPart, 2> parts;
  if (index.has_partition_key()) parts.push_back({index.partition_key(), kMaxPartitionKeyBytes});
  if (index.has_sort_key()) parts.push_back({index.sort_key(), kMaxSortKeyBytes});
  return parts;
}

const Attribute* FindAttribute(const Item& item, std::string_view name) {
  for (const Attribute& attribute : item.attributes()) {
    if (attribute.name() == name) return &attribute;
  }
  return nullptr;
}

const Index* FindIndex(const Schema& schema, std::string_view name) {
  for (const Index& index : schema.indexes()) {
    if (index.name() == name) return &index;
  }
  return nullptr;
}

Attribute& AttributeNamed(Item& item, std::string_view name) {
  auto& attributes = *item.mutable_attributes();
  int place = 0;
  while (place < attributes.size() && attributes[place].name() < name) ++place;
  if (place == attributes.size() || attributes[place].name() != name) {
    attributes.Add()->mutable_name()->assign(name);
    std::rotate(attributes.pointer_begin() + place, attributes.pointer_end() - 1,
                attributes.pointer_end());
  }
  return attributes[place];
}

char LetterOf(Type type) { return type == STRING ? 'S' : type == NUMBER ? 'N' : 'B'; }

std::string KeyText(const ItemKey& key) { return Concat(key.partition(), "/", key.sort()); }

}  // namespace detsim::online_index
