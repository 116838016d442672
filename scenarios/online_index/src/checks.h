// The invariants. They see stored rows, and what clients send and are told.

#ifndef DETSIM_ONLINE_INDEX_CHECKS_H_
#define DETSIM_ONLINE_INDEX_CHECKS_H_

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "detsim/cassandra/storage.h"
#include "detsim/online_index/api.pb.h"
#include "detsim/sim.h"

namespace detsim::online_index {

inline constexpr char kBaseUntouched[] = "base-untouched";
inline constexpr char kOnlyEligible[] = "only-eligible";
inline constexpr char kActiveIsComplete[] = "active-is-complete";
inline constexpr char kHonestStatus[] = "honest-status";
inline constexpr char kTypeFollowsIndex[] = "type-follows-index";

// The safety checks. Make it with Sim::Make, once the table's first rows are loaded.
class Checks {
 public:
  Checks(Sim& sim, cassandra::Storage& storage, std::vector<std::string> nodes);

  // Calls `send`, which sends `request` once and returns its answer, and checks that.
  absl::Status WatchWrite(const WriteItem& request, absl::FunctionRef<absl::Status()> send);

 private:
  struct IndexHistory {
    Index index;
    std::string table;
    std::int64_t added_in = 0;  // Versions of the schema.
    std::optional<std::int64_t> removed_in;
    bool reported_active = false;
    std::set<std::string> started;  // Nodes.
    std::set<std::string> succeeded;
  };

  struct ItemHistory {
    std::vector<Item> versions;
    std::int64_t written_in = 0;  // The stored schema's version at its last write.
    std::vector<WriteItem> unapplied;
  };

  ItemHistory& HistoryOf(const ItemKey& key) { return items_[{key.partition(), key.sort()}]; }

  void OnRowChange(const cassandra::RowChange& change);
  void OnSchema(const Schema& schema);
  void OnBaseRow(const cassandra::RowChange& change);
  void OnViewRow(const IndexHistory& view, const cassandra::Row& row);
  void OnStatus(const cassandra::Row& row);
  void OnDescription(const TableDescription::GlobalIndex& described, std::string_view node);
  void CheckComplete(const IndexHistory& view);

  Sim& sim_;
  const cassandra::Storage& storage_;
  const std::vector<std::string> nodes_;
  std::int64_t stored_version_ = 0;
  std::int64_t agreed_version_ = 0;
  std::map<std::uint32_t, IndexHistory> indexes_;
  std::map<std::pair<std::string, std::string>, ItemHistory> items_;
};

inline constexpr char kBuildTerminates[] = "build-terminates";
inline constexpr char kIndexConverges[] = "index-converges";

void AddLivenessChecks(Sim& sim, const cassandra::Storage& storage,
                       const std::vector<std::string>& nodes);

}  // namespace detsim::online_index

#endif  // DETSIM_ONLINE_INDEX_CHECKS_H_
