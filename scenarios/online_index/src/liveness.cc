#include <chrono>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "checks.h"
#include "detsim/online_index/items.h"
#include "detsim/status_macros.h"
#include "detsim/text.h"
#include "stored.h"

namespace detsim::online_index {
namespace {

// Room for a late write, a missed schema poll and two of the longest back-offs.
constexpr Duration kTimeToSettle = std::chrono::minutes(6);

absl::Status CheckBuilt(const cassandra::Storage& storage, const std::vector<std::string>& nodes) {
  if (!storage.settled()) return absl::UnavailableError("a write that timed out has yet to land");
  std::set<std::pair<std::uint32_t, std::string>> succeeded;
  storage.ForEach({.table = kStatusTable}, [&](const cassandra::Row& row) {
    const BuildStatus status = ParseStatus(row);
    if (status.success) succeeded.emplace(status.index_id, status.node);
  });
  const Schema schema = StoredSchema(storage);
  for (const Index& index : schema.indexes()) {
    for (const std::string& node : nodes) {
      if (index.with_table() || succeeded.contains({index.id(), node})) continue;
      return absl::UnavailableError(
          Concat(node, " has not finished building index ", index.name()));
    }
  }
  return absl::OkStatus();
}

absl::Status CheckProjection(const cassandra::Storage& storage, const Index& index) {
  absl::Status status;
  const auto differ = [&](const std::optional<Item>& indexed, const std::optional<Item>& stored,
                          const ItemKey& key) {
    if (!status.ok()) return;
    status =
        absl::UnavailableError(Concat("for ", KeyText(key), ", index ", index.name(), " has ",
                                      ItemText(indexed), ", but the table has ", ItemText(stored)));
  };
  ForEachItem(storage, [&](const Item& item) {
    if (!IsEligible(index, item)) return;
    const std::optional<Item> indexed = FindInIndex(storage, index, item);
    if (!indexed || !SameItem(*indexed, item)) differ(indexed, item, item.key());
  });
  storage.ForEach({.table = ViewTable(index.id())}, [&](const cassandra::Row& row) {
    const Item indexed = ParseViewRow(row);
    const std::optional<cassandra::Row> base = storage.Find(BaseKey(indexed.key()));
    const std::optional<Item> stored = VisibleItem(base ? &*base : nullptr);
    if (!stored || !SameItem(indexed, *stored)) differ(indexed, stored, indexed.key());
  });
  return status;
}

}  // namespace

Goals LivenessGoals(const cassandra::Storage& storage, const std::vector<std::string>& nodes,
                    Duration work) {
  const auto converged = [&storage] {
    const Schema schema = StoredSchema(storage);
    for (const Index& index : schema.indexes()) {
      DETSIM_RETURN_IF_ERROR(CheckProjection(storage, index));
    }
    return absl::OkStatus();
  };
  return {kTimeToSettle + work,
          {{kBuildTerminates, [&storage, nodes] { return CheckBuilt(storage, nodes); }},
           {kIndexConverges, converged}}};
}

}  // namespace detsim::online_index
