#include "stored.h"

#include <algorithm>
#include <cstddef>
#include <utility>

#include "absl/strings/escaping.h"
#include "absl/strings/str_join.h"
#include "detsim/online_index/items.h"
#include "detsim/text.h"

namespace detsim::online_index {

std::optional<Item> VisibleItem(const cassandra::Row* row) {
  if (row == nullptr) return std::nullopt;
  BaseRow parsed = ParseBaseRow(*row);
  if (!parsed.live) return std::nullopt;
  return std::move(parsed.item);
}

bool SameItem(const Item& a, const Item& b) {
  const auto same = [](const Attribute& x, const Attribute& y) {
    return x.name() == y.name() && x.type() == y.type() && x.value() == y.value();
  };
  return std::equal(a.attributes().begin(), a.attributes().end(), b.attributes().begin(),
                    b.attributes().end(), same);
}

bool SameItem(const std::optional<Item>& a, const std::optional<Item>& b) {
  return a && b ? SameItem(*a, *b) : !a && !b;
}

std::string AttributeText(const Attribute& attribute) {
  constexpr std::size_t kMaxShownBytes = 16;
  const std::string& value = attribute.value();
  const std::string shown = value.size() > kMaxShownBytes ? Concat(value.size(), " bytes")
                            : attribute.type() == NUMBER  ? value
                                                         : Concat("\"", absl::CEscape(value), "\"");
  return Concat(attribute.name(), ": ", attribute.type() == BINARY ? "binary " : "", shown);
}

std::string ItemText(const std::optional<Item>& item) {
  if (!item) return "no item";
  const auto append = [](std::string* text, const Attribute& attribute) {
    *text += AttributeText(attribute);
  };
  return Concat("{", absl::StrJoin(item->attributes(), ", ", append), "}");
}

bool HasInvalidKey(const Index& index,
                   const google::protobuf::RepeatedPtrField<Attribute>& attributes) {
  return std::any_of(attributes.begin(), attributes.end(), [&](const Attribute& attribute) {
    const auto unfit_for = [&](const AttributeDefinition& key, std::size_t longest) {
      const std::size_t bytes = attribute.value().size();
      return attribute.name() == key.name() &&
             (attribute.type() != key.type() || bytes == 0 || bytes > longest);
    };
    return unfit_for(index.partition_key(), 2048) || unfit_for(index.sort_key(), 1024);
  });
}

bool IsEligible(const Index& index, const Item& item) {
  const auto has = [&](const AttributeDefinition& key) {
    return key.name().empty() || FindAttribute(item, key.name()) != nullptr;
  };
  return has(index.partition_key()) && has(index.sort_key()) &&
         !HasInvalidKey(index, item.attributes());
}

Schema StoredSchema(const cassandra::Storage& storage) {
  const std::optional<cassandra::Row> row = storage.Find(kSchemaKey);
  return row ? ParseSchema(*row).value() : Schema();
}

void ForEachItem(const cassandra::Storage& storage, absl::FunctionRef<void(const Item&)> visit) {
  storage.ForEach({.table = kBaseTable}, [&](const cassandra::Row& row) {
    if (const std::optional<Item> item = VisibleItem(&row)) visit(*item);
  });
}

std::optional<Item> FindInIndex(const cassandra::Storage& storage, const Index& index,
                                const Item& item) {
  const ViewKey key = ViewKeyOf(index, item);
  const std::optional<cassandra::Row> row =
      storage.Find({ViewTable(index.id()), key.partition, key.clustering});
  if (!row) return std::nullopt;
  return ParseViewRow(*row);
}

}  // namespace detsim::online_index
