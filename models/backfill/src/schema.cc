#include "detsim/backfill/schema.h"

#include <algorithm>
#include <charconv>

#include "detsim/text.h"

namespace detsim::backfill {
namespace {

constexpr std::string_view kKeyspacePrefix = "account";
constexpr std::string_view kDataTablePrefix = "idx_";
constexpr std::string_view kEpochPrefix = "_e";
constexpr std::string_view kDefinitionPrefix = "HASH:";

}  // namespace

std::string AccountKeyspace(std::string_view account) { return Concat(kKeyspacePrefix, account); }

std::string AccountTable(std::string_view account, std::string_view table) {
  return Concat(kKeyspacePrefix, account, ".", table);
}

std::string_view AccountOf(std::string_view name) {
  if (!name.starts_with(kKeyspacePrefix)) return {};
  name.remove_prefix(kKeyspacePrefix.size());
  return name.substr(0, name.find('.'));
}

std::string_view LocalName(std::string_view table) { return table.substr(table.find('.') + 1); }

std::optional<DataTableName> DataTableName::Parse(std::string_view local_name) {
  if (!local_name.starts_with(kDataTablePrefix)) return std::nullopt;
  local_name.remove_prefix(kDataTablePrefix.size());
  const std::size_t suffix = local_name.find(kEpochPrefix);
  DataTableName name{.index_id = local_name.substr(0, suffix)};
  if (suffix != std::string_view::npos) {
    const std::string_view digits = local_name.substr(suffix + kEpochPrefix.size());
    std::from_chars(digits.data(), digits.data() + digits.size(), name.epoch);
  }
  return name;
}

std::string DataTableName::ToString() const {
  if (epoch == 0) return Concat(kDataTablePrefix, index_id);
  return Concat(kDataTablePrefix, index_id, kEpochPrefix, epoch);
}

Item Item::FromRow(const cassandra::Row& row) {
  return {row.partition, row.clustering, row.cells.Text("item"),
          row.cells.Int("version").value_or(0), row.cells.Int("written")};
}

std::string Item::Key() const { return Concat(partition, ":", sort); }

std::string_view IndexKey(const std::optional<std::string>& attributes,
                          std::string_view attribute) {
  if (!attributes) return {};
  for (std::string_view rest = *attributes; !rest.empty();) {
    const std::string_view pair = rest.substr(0, rest.find(','));
    if (pair.starts_with(attribute) && pair.substr(attribute.size()).starts_with('=')) {
      return pair.substr(attribute.size() + 1);
    }
    rest.remove_prefix(std::min(rest.size(), pair.size() + 1));
  }
  return {};
}

Index Index::FromRow(const cassandra::Row& row) {
  Index index{.table = row.partition, .name = row.clustering};
  row.cells.ForEach([&](std::string_view name, std::string_view value) {
    if (name == "id") index.id = value;
    if (name == "definition") index.definition = value;
    if (name == "status") index.active = value == "ACTIVE";
    if (name == "heartbeat") std::from_chars(value.begin(), value.end(), index.heartbeat.emplace());
    if (name == "epoch") std::from_chars(value.begin(), value.end(), index.epoch.emplace());
    if (name == "data_table") index.data_table = value;
    if (name == "deleted_id") index.deleted_id = value;
  });
  if (index.data_table.empty()) index.data_table = DataTableName{index.id}.ToString();
  return index;
}

std::string DefinitionFor(std::string_view attribute) {
  return Concat(kDefinitionPrefix, attribute);
}

absl::StatusOr<std::string_view> ParseDefinition(std::string_view definition) {
  if (!definition.starts_with(kDefinitionPrefix) || definition == kDefinitionPrefix) {
    return absl::DataLossError(Concat("malformed index definition '", definition, "'"));
  }
  return definition.substr(kDefinitionPrefix.size());
}

}  // namespace detsim::backfill
