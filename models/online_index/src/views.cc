#include "views.h"

#include <cstddef>
#include <string>

#include "detsim/online_index/items.h"
#include "detsim/status_macros.h"
#include "key_storage.h"
#include "refusals.h"

namespace detsim::online_index {
namespace {

// Cassandra's own limit.
constexpr std::size_t kMaxStorableKeyBytes = 65535;

absl::Status CheckType(const Attribute& attribute, const AttributeDefinition& definition,
                       std::string_view user) {
  if (attribute.type() == definition.type()) return absl::OkStatus();
  return ValidationException("Item", attribute.name(), " is a ", Type_Name(attribute.type()),
                             ", but ", user, " needs a ", Type_Name(definition.type()));
}

absl::Status CheckKey(const Attribute& attribute, const KeyPart& part, const Index& index) {
  const std::string user = Concat("index ", index.name());
  DETSIM_RETURN_IF_ERROR(CheckType(attribute, part.definition, user));
  const std::size_t bytes = attribute.value().size();
  if (bytes > 0 && bytes <= part.longest) return absl::OkStatus();
  return ValidationException("Item", attribute.name(), " has ", bytes, " bytes, but ", user,
                             " needs 1 to ", part.longest);
}

bool Qualifies(const Behaviour& behaviour, const Attribute& attribute, const KeyPart& part) {
  if (behaviour.skip_wrong_types && attribute.type() != part.definition.type()) return false;
  if (behaviour.skip_empty_keys && attribute.value().empty()) return false;
  if (behaviour.skip_oversize_keys && attribute.value().size() > part.longest) return false;
  return !behaviour.skip_unstorable_keys || attribute.value().size() <= kMaxStorableKeyBytes;
}

}  // namespace

absl::Status CheckIndexKeys(const Schema& schema, const WriteItem& request) {
  for (const Attribute& attribute : request.set()) {
    for (const Index& index : schema.indexes()) {
      for (const KeyPart& part : KeyPartsOf(index)) {
        if (part.definition.name() != attribute.name()) continue;
        DETSIM_RETURN_IF_ERROR(CheckKey(attribute, part, index));
      }
    }
    for (const AttributeDefinition& column : schema.columns()) {
      if (column.name() != attribute.name()) continue;
      DETSIM_RETURN_IF_ERROR(CheckType(attribute, column, "its column"));
    }
  }
  return absl::OkStatus();
}

std::optional<ViewKey> PlaceInView(const Behaviour& behaviour, const Index& index,
                                   const BaseRow& row) {
  for (const KeyPart& part : KeyPartsOf(index)) {
    const Attribute* attribute = FindKeyAttribute(behaviour, row, part.definition.name());
    if (attribute == nullptr || !Qualifies(behaviour, *attribute, part)) return std::nullopt;
  }
  return ViewKeyOf(index, row.item);
}

std::vector<cassandra::Write> ViewUpdates(const Behaviour& behaviour, const Index& index,
                                          const BaseRow& old, const BaseRow& next) {
  const std::optional<ViewKey> from = PlaceInView(behaviour, index, old);
  const std::optional<ViewKey> to = PlaceInView(behaviour, index, next);
  std::vector<cassandra::Write> updates;
  if (from && from != to) updates.push_back(DeleteViewRow(index, *from));
  if (to) updates.push_back(InsertViewRow(index, *to, next.item));
  for (cassandra::Write& update : updates) update.At(next.timestamp);
  return updates;
}

}  // namespace detsim::online_index
