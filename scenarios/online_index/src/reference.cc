#include "reference.h"

#include <algorithm>
#include <string_view>

#include "absl/strings/ascii.h"
#include "stored.h"

namespace detsim::online_index {
namespace {

absl::Status Invalid() { return absl::InvalidArgumentError(""); }

bool IsValidName(const std::string& name) {
  const auto allowed = [](char c) {
    return absl::ascii_isalnum(c) || c == '_' || c == '-' || c == '.';
  };
  return name.size() >= 3 && name.size() <= 255 && std::ranges::all_of(name, allowed);
}

bool Conflicts(const TableState& table, const IndexKeys::Key& key) {
  return !key.first.empty() && std::ranges::any_of(table, [&](const auto& index) {
    const auto differs = [&](const IndexKeys::Key& other) {
      return other.first == key.first && other != key;
    };
    return differs(index.second.partition) || differs(index.second.sort);
  });
}

absl::StatusOr<TableState> TableWith(const UpdateTable& request, TableState table) {
  const IndexSpec& spec = request.index_updates(0).create();
  if (!IsValidName(spec.name()) || table.contains(spec.name())) return Invalid();
  // The definitions are exactly those of the keys.
  std::map<std::string, Type> types;
  for (const AttributeDefinition& one : request.attribute_definitions())
    types[one.name()] = one.type();
  const bool has_sort = !spec.sort_key().empty();
  if (request.attribute_definitions_size() != (has_sort ? 2 : 1) ||
      spec.partition_key() == spec.sort_key() || !types.contains(spec.partition_key()) ||
      (has_sort && !types.contains(spec.sort_key()))) {
    return Invalid();
  }
  const IndexKeys keys{{spec.partition_key(), types[spec.partition_key()]},
                       {spec.sort_key(), types[spec.sort_key()]}};
  if (!Type_IsValid(keys.partition.second) || !Type_IsValid(keys.sort.second)) return Invalid();
  if (Conflicts(table, keys.partition) || Conflicts(table, keys.sort)) return Invalid();
  if (std::ranges::count_if(table, [](const auto& index) { return index.second.global(); }) == 20) {
    return absl::ResourceExhaustedError("");
  }
  table[spec.name()] = keys;
  return table;
}

}  // namespace

bool operator==(const ItemState& a, const ItemState& b) { return SameItem(a.item, b.item); }

bool IsMalformed(const WriteItem& write) {
  const ItemKey& key = write.key();
  return key.partition().empty() || key.partition().size() > 2048 || key.sort().size() > 1024 ||
         !WriteItem::Kind_IsValid(write.kind()) ||
         std::any_of(write.set().begin(), write.set().end(), [](const Attribute& one) {
           return one.name().empty() || !Type_IsValid(one.type()) ||
                  one.value().size() >= kMaxItemBytes;
         });
}

ItemState ItemAfter(const WriteItem& write, const ItemState& state) {
  if (write.kind() == WriteItem::DELETE) return {};
  std::map<std::string_view, const Attribute*> attributes;
  if (write.kind() == WriteItem::UPDATE && state.item) {
    for (const Attribute& kept : state.item->attributes()) attributes[kept.name()] = &kept;
  }
  for (const std::string& name : write.remove()) attributes.erase(name);
  for (const Attribute& set : write.set()) attributes[set.name()] = &set;
  ItemState after{Item()};
  for (const auto& [name, attribute] : attributes) *after.item->add_attributes() = *attribute;
  return after;
}

TableState StateOf(const Schema& schema) {
  TableState table;
  for (const Index& index : schema.indexes()) {
    table[index.name()] = {{index.partition_key().name(), index.partition_key().type()},
                           {index.sort_key().name(), index.sort_key().type()}};
  }
  return table;
}

absl::StatusOr<TableState> TableOf(const CreateTable& request) {
  if (request.global_indexes_size() > 20 || request.local_indexes_size() > 5) {
    return absl::ResourceExhaustedError("");
  }
  std::map<std::string, Type> types;
  for (const AttributeDefinition& one : request.attribute_definitions()) {
    types[one.name()] = one.type();
  }
  TableState table;
  for (const auto* specs : {&request.global_indexes(), &request.local_indexes()}) {
    for (const IndexSpec& spec : *specs) {
      if (!IsValidName(spec.name())) return Invalid();
      table[spec.name()] = {{spec.partition_key(), types[spec.partition_key()]},
                            {spec.sort_key(), types[spec.sort_key()]}};
    }
  }
  return table;
}

absl::StatusOr<TableState> TableAfter(const UpdateTable& request, TableState table) {
  if (request.has_stream_enabled() || request.index_updates().empty()) return Invalid();
  if (request.index_updates_size() > 1) return absl::ResourceExhaustedError("");
  const UpdateTable::IndexUpdate& update = request.index_updates(0);
  if (update.has_create() == update.has_remove()) return Invalid();
  if (update.has_create()) return TableWith(request, std::move(table));
  const auto index = table.find(update.remove());
  if (index == table.end() || !index->second.global()) return absl::NotFoundError("");
  if (!request.attribute_definitions().empty()) return Invalid();
  table.erase(index);
  return table;
}

}  // namespace detsim::online_index
