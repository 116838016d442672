// The invariants. They see stored rows, and what clients send and are told.

#ifndef DETSIM_ONLINE_INDEX_CHECKS_H_
#define DETSIM_ONLINE_INDEX_CHECKS_H_

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "detsim/cassandra/storage.h"
#include "detsim/online_index/api.pb.h"
#include "detsim/scenarios/audited.h"
#include "detsim/scenarios/goals.h"
#include "detsim/sim.h"
#include "reference.h"

namespace detsim::online_index {

inline constexpr char kBaseUntouched[] = "base-untouched";
inline constexpr char kOnlyEligible[] = "only-eligible";
inline constexpr char kActiveIsComplete[] = "active-is-complete";
inline constexpr char kHonestStatus[] = "honest-status";
inline constexpr char kTypeFollowsIndex[] = "type-follows-index";

// Whether the answer says that the request has changed nothing.
bool IsDefiniteRefusal(const absl::Status& status);

// The safety checks. Make it with Sim::Make, once the table's first rows are loaded.
class Checks {
 public:
  Checks(Sim& sim, cassandra::Storage& storage, std::vector<std::string> nodes);

  // Call one of these just before a request is sent, and its result with the answer. See
  // replies.cc.
  template <class Reply>
  using Judge = std::function<void(const absl::StatusOr<Reply>&)>;
  Judge<Done> Expect(const WriteItem& request);
  Judge<Items> Expect(const ItemKey& request);
  Judge<TableChanged> Expect(const CreateTable& request);
  Judge<TableChanged> Expect(const UpdateTable& request);
  Judge<TableDescription> Expect(const DescribeTable& request);
  Judge<Items> Expect(const ReadIndex& request);

 private:
  using Moment = Audited<TableState>::Moment;  // In the history of the table's indexes.

  struct IndexHistory {
    Index index;
    Moment added = 0;
    std::optional<Moment> removed;
    bool built = false;  // By every node, or it came with the table.
    bool reported_active = false;
    std::optional<std::uint64_t> checked_at =
        {};                         // `view_changes_` when it was last found complete.
    std::set<std::string> started;  // Nodes.
    std::set<std::string> succeeded;
  };
  using Views = std::vector<const IndexHistory*>;

  struct ItemHistory {
    Audited<ItemState> states;
    Moment written = 0;  // Of its last write.
  };

  ItemHistory& HistoryOf(const ItemKey& key) { return items_[{key.partition(), key.sort()}]; }

  void OnRowChange(const cassandra::RowChange& change);
  void OnSchema(const Schema& schema);
  void OnBaseRow(const cassandra::RowChange& change);
  void OnViewRow(const IndexHistory& view, const cassandra::Row& row);
  void OnStatus(const cassandra::Row& row);
  void OnDescription(const TableDescription::GlobalIndex& described, std::string_view node);
  void CheckComplete(IndexHistory& view);

  // The indexes that exist now and have this flag.
  Views LiveViews(bool IndexHistory::* flag) const;
  // Whether `holds` is true of an index that has existed at any time from `moment` on.
  bool AnyViewSince(Moment moment, absl::FunctionRef<bool(const IndexHistory&)> holds) const;
  void CheckKeys(const WriteItem& request, const absl::Status& answer, Moment agreed,
                 const Views& active);
  // What is wrong with the rows that a read of an ACTIVE index gave, or nothing.
  std::string FlawInRows(const ReadIndex& request, const Items& reply, bool nothing_changed);
  void FailReply(std::string_view request, const absl::Status& answer, std::string_view but,
                 Location where = Location::current());

  Sim& sim_;
  const cassandra::Storage& storage_;
  const std::vector<std::string> nodes_;
  Audited<TableState> table_;
  bool table_exists_ = false;
  int open_creations_ = 0;  // CreateTable requests that have not been refused.
  bool crashed_ = false;    // Any node, so far.
  Moment agreed_ = 0;       // Every node knows the table as it was then, or later.
  std::map<std::string, IndexHistory, std::less<>> indexes_;  // By view table.
  std::vector<IndexHistory*> live_;
  Views removed_;  // In the order of their removal.
  std::uint64_t view_changes_ = 0;
  std::uint64_t drops_sent_ = 0;
  std::map<std::pair<std::string, std::string>, ItemHistory> items_;
};

// steps-followed. Add it once the run's first rows are loaded.
void CheckSteps(Sim& sim, cassandra::Storage& storage, std::size_t nodes);

inline constexpr char kBuildTerminates[] = "build-terminates";
inline constexpr char kIndexConverges[] = "index-converges";

// `work` is the time that the run's builds and writes can take without any fault.
Goals LivenessGoals(const cassandra::Storage& storage, const std::vector<std::string>& nodes,
                    Duration work = {});

}  // namespace detsim::online_index

#endif  // DETSIM_ONLINE_INDEX_CHECKS_H_
