#include "definitions.h"

#include <algorithm>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "absl/strings/ascii.h"
#include "detsim/online_index/items.h"
#include "detsim/online_index/server.h"
#include "detsim/status_macros.h"
#include "key_storage.h"
#include "refusals.h"

namespace detsim::online_index {
namespace {

using Definitions = google::protobuf::RepeatedPtrField<AttributeDefinition>;

constexpr std::string_view kDefinitions = "AttributeDefinitions";
constexpr std::string_view kUpdates = "GlobalSecondaryIndexUpdates";

// DynamoDB's limits.
constexpr int kMaxGlobalIndexes = 20;
constexpr int kMaxLocalIndexes = 5;

bool IsIndexName(std::string_view name) {
  return name.size() >= 3 && name.size() <= 255 && std::ranges::all_of(name, [](char c) {
           return absl::ascii_isalnum(c) || c == '_' || c == '-' || c == '.';
         });
}

absl::StatusOr<AttributeDefinition> DefineKey(const Schema& schema, const Definitions& definitions,
                                              const std::string& name) {
  const auto defined = std::find_if(
      definitions.begin(), definitions.end(),
      [&](const AttributeDefinition& definition) { return definition.name() == name; });
  if (defined == definitions.end()) {
    return ValidationException(kDefinitions, "the key attribute ", name, " is not defined");
  }
  for (const Index& index : schema.indexes()) {
    for (const KeyPart& part : KeyPartsOf(index)) {
      if (part.definition.name() != name || part.definition.type() == defined->type()) continue;
      return ValidationException(kDefinitions, name, " is already a ",
                                 Type_Name(part.definition.type()), " in index ", index.name());
    }
  }
  return *defined;
}

absl::Status CheckSpec(const Schema& schema, const IndexSpec& spec, bool local) {
  if (!IsIndexName(spec.name())) {
    return ValidationException("IndexName", "needs 3 to 255 letters, digits or any of _-.");
  }
  if (const Index* other = FindIndex(schema, spec.name())) {
    return ValidationException("IndexName", "a ", other->has_partition_key() ? "global" : "local",
                               " index is already named ", spec.name());
  }
  if (spec.partition_key().empty() != local || spec.partition_key() == spec.sort_key()) {
    return ValidationException("KeySchema", "index ", spec.name(), " needs ",
                               local ? "a sort key and no partition key"
                                     : "a partition key that differs from its sort key");
  }
  return absl::OkStatus();
}

// `parameter` is the one that holds `spec`.
absl::Status AddIndex(Schema& schema, const IndexSpec& spec, const Definitions& definitions,
                      bool local, std::string_view parameter) {
  DETSIM_RETURN_IF_ERROR(CheckSpec(schema, spec, local));
  const int most = local ? kMaxLocalIndexes : kMaxGlobalIndexes;
  const auto alike = [&](const Index& index) { return index.has_partition_key() != local; };
  if (std::count_if(schema.indexes().begin(), schema.indexes().end(), alike) >= most) {
    return LimitExceededException(parameter, Concat("a table has at most ", most, " of these"));
  }
  Index index;
  index.set_id(schema.last_index_id() + 1);
  index.set_name(spec.name());
  index.set_with_table(schema.version() == 0);
  if (!local) {
    DETSIM_ASSIGN_OR_RETURN(*index.mutable_partition_key(),
                            DefineKey(schema, definitions, spec.partition_key()));
  }
  if (!spec.sort_key().empty()) {
    DETSIM_ASSIGN_OR_RETURN(*index.mutable_sort_key(),
                            DefineKey(schema, definitions, spec.sort_key()));
  }
  schema.set_last_index_id(index.id());
  *schema.add_indexes() = std::move(index);
  return absl::OkStatus();
}

absl::Status RemoveIndex(Schema& schema, const std::string& name) {
  auto& indexes = *schema.mutable_indexes();
  const auto found = std::find_if(indexes.begin(), indexes.end(), [&](const Index& index) {
    return index.name() == name && index.has_partition_key();
  });
  if (found == indexes.end()) {
    return ResourceNotFoundException("IndexName", Concat("no global index is named ", name));
  }
  indexes.erase(found);
  return absl::OkStatus();
}

// Each must be a key of one of the indexes from `first_id` on.
absl::Status CheckAllUsed(const Definitions& definitions, const Schema& schema,
                          std::uint32_t first_id) {
  std::set<std::string_view> keys;
  for (const Index& index : schema.indexes()) {
    if (index.id() < first_id) continue;
    for (const KeyPart& part : KeyPartsOf(index)) keys.insert(part.definition.name());
  }
  std::set<std::string_view> seen;
  for (const AttributeDefinition& definition : definitions) {
    const std::string& name = definition.name();
    if (!Type_IsValid(definition.type())) {
      return ValidationException(kDefinitions, name, " has an unknown type");
    }
    if (!seen.insert(name).second) {
      return ValidationException(kDefinitions, name, " is defined twice");
    }
    if (!keys.contains(name)) {
      return ValidationException(kDefinitions, name, " is no key of a new index");
    }
  }
  return absl::OkStatus();
}

absl::Status CheckOneAction(const UpdateTable& request) {
  if (request.has_stream_enabled()) {
    return ValidationException("StreamSpecification", request.index_updates().empty()
                                                          ? "streams are not supported"
                                                          : "cannot change along with an index");
  }
  if (request.index_updates().empty()) {
    return ValidationException(kUpdates, "the request changes nothing");
  }
  for (const UpdateTable::IndexUpdate& update : request.index_updates()) {
    if (update.has_create() == update.has_remove()) {
      return ValidationException(kUpdates, "an entry needs exactly one of Create and Delete");
    }
  }
  if (request.index_updates_size() == 1) return absl::OkStatus();
  return LimitExceededException(kUpdates, "a request can create or delete only one index");
}

}  // namespace

absl::StatusOr<Schema> FirstSchema(const CreateTable& request, const Behaviour& behaviour) {
  const Definitions& definitions = request.attribute_definitions();
  Schema schema;
  for (const IndexSpec& spec : request.global_indexes()) {
    DETSIM_RETURN_IF_ERROR(
        AddIndex(schema, spec, definitions, /*local=*/false, "GlobalSecondaryIndexes"));
  }
  for (const IndexSpec& spec : request.local_indexes()) {
    DETSIM_RETURN_IF_ERROR(
        AddIndex(schema, spec, definitions, /*local=*/true, "LocalSecondaryIndexes"));
  }
  DETSIM_RETURN_IF_ERROR(CheckAllUsed(definitions, schema, /*first_id=*/1));
  DeclareColumns(behaviour, schema);
  schema.set_version(1);
  return schema;
}

absl::StatusOr<Schema> NextSchema(Schema schema, const UpdateTable& request,
                                  const Behaviour& behaviour) {
  DETSIM_RETURN_IF_ERROR(RequireTable(schema));
  DETSIM_RETURN_IF_ERROR(CheckOneAction(request));
  const Definitions& definitions = request.attribute_definitions();
  const UpdateTable::IndexUpdate& update = request.index_updates(0);
  const std::uint32_t new_id = schema.last_index_id() + 1;
  DETSIM_RETURN_IF_ERROR(update.has_create() ? AddIndex(schema, update.create(), definitions,
                                                        /*local=*/false, kUpdates)
                                             : RemoveIndex(schema, update.remove()));
  DETSIM_RETURN_IF_ERROR(CheckAllUsed(definitions, schema, new_id));
  DeclareColumns(behaviour, schema);
  schema.set_version(schema.version() + 1);
  return schema;
}

}  // namespace detsim::online_index
