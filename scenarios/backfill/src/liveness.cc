#include <algorithm>
#include <chrono>
#include <functional>
#include <string>
#include <vector>

#include "checks.h"
#include "cluster.h"
#include "detsim/cassandra/server.h"
#include "detsim/status_macros.h"
#include "stored.h"

namespace detsim::backfill {
namespace {

// A claim may land one fault late, by a clock that is ahead, and be judged by one that is behind.
// It goes stale in 120 s and is noticed within 60 more. Then a sweep and a poll may follow.
constexpr Duration kTimeToSettle =
    3 * kMaxFaultLength + cassandra::kMaxCoordinatorSkew + std::chrono::seconds(180 + 60 + 120);

absl::Status AllActive(const cassandra::Storage& storage) {
  if (!storage.settled()) return absl::InternalError("a late write has yet to land");
  for (const Index& index : StoredIndexes(storage)) {
    if (!index.active) return absl::InternalError(Concat(Describe(index), " is still CREATING"));
  }
  return absl::OkStatus();
}

absl::Status HoldsAndQueuesEmpty(const cassandra::Storage& storage) {
  for (const std::string& table : storage.Tables()) {
    const std::string_view name = LocalName(table);
    if (name != kHolds && name != kQueue) continue;
    const std::vector<cassandra::Row> rows = storage.Read({.table = table, .limit = 1});
    if (rows.empty()) continue;
    const cassandra::Row& row = rows.front();
    return absl::InternalError(
        name == kHolds ? Concat(row.partition, " is still held for index id ", row.clustering)
                       : Concat(table, " still has the entry {", row.cells.text(), "}"));
  }
  return absl::OkStatus();
}

absl::Status IndexesMatchTables(const cassandra::Storage& storage) {
  for (const Index& index : StoredIndexes(storage)) {
    if (!index.active) continue;
    DETSIM_RETURN_IF_ERROR(CheckListsItems(storage, index, [](const Item&) { return true; }));
    DETSIM_RETURN_IF_ERROR(CheckListsNothingElse(storage, index));
  }
  return absl::OkStatus();
}

absl::Status NoUnusedTables(const cassandra::Storage& storage) {
  const std::vector<Index> indexes = StoredIndexes(storage);
  for (const std::string& table : storage.Tables()) {
    const auto uses_it = [&](const Index& index) { return DataTableOf(storage, index) == table; };
    if (DataTableName::Parse(LocalName(table)) && std::ranges::none_of(indexes, uses_it)) {
      return absl::InternalError(Concat(table, " is still there, but no index uses it"));
    }
  }
  return absl::OkStatus();
}

}  // namespace

Goals LivenessGoals(const cassandra::Storage& storage, Duration work) {
  const auto on_storage = [&](auto check) { return std::bind_front(check, std::cref(storage)); };
  return {kTimeToSettle + work,
          {{kEventuallyActive, on_storage(AllActive)},
           {kHoldsClear, on_storage(HoldsAndQueuesEmpty)},
           {kIndexConverges, on_storage(IndexesMatchTables)},
           {kTablesClear, on_storage(NoUnusedTables)}}};
}

}  // namespace detsim::backfill
