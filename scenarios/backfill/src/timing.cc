// The half of steps-followed that only a run without faults can judge.

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <string_view>

#include "checks.h"
#include "detsim/backfill/schema.h"
#include "detsim/backfill/server.h"
#include "detsim/scenarios/steps.h"
#include "stored.h"
#include "workers.h"

namespace detsim::backfill {
namespace {

// For the few statements between a look and the step that rests on it.
constexpr Duration kSlack = std::chrono::milliseconds(500);
// Two passes over the most accounts, and well short of the wait for the next one.
constexpr Duration kPassTime = std::chrono::seconds(20);

class TimingChecker {
 public:
  TimingChecker(Sim& sim, cassandra::Storage& storage) : sim_(sim), storage_(storage) {
    sim.OnLog(Severity::kInfo, std::bind_front(&TimingChecker::OnLog, this));
    sim.OnSend(std::bind_front(&TimingChecker::OnSend, this));
    storage.OnRowChange(std::bind_front(&TimingChecker::OnRowChange, this));
  }

 private:
  struct Added {
    Duration at;
    std::string woken;  // The server whose worker must build it at once, if any.
  };

  void OnLog(const LogLine& line) {
    if (TextAfter(kLogWorkerStarted, line.text) == kLogAnyAccount) serving_all_.emplace(line.node);
    if (line.text != kLogWorkerStopping) return;
    serving_all_.erase(std::string(line.node));
    for (auto& [id, added] : added_) {
      if (added.woken == line.node) added.woken.clear();
    }
  }

  void OnSend(const SentMessage& message) {
    const auto* write = message.As<cassandra::Mutation>();
    if (write == nullptr || write->table() != kIndexCatalog) return;
    if (write->kind() != cassandra::Mutation::INSERT) return;
    const std::string server(message.from);
    added_[cassandra::Cells::FromText(write->set()).Text("id").value_or("")] = {
        sim_.Now(), serving_all_.contains(server) ? server : ""};
  }

  void OnRowChange(const cassandra::RowChange& change) {
    const std::string_view name = LocalName(change.table);
    if (change.table == kIndexCatalog && change.before && change.after) {
      OnIndexChange(Index::FromRow(*change.before), Index::FromRow(*change.after));
    } else if (name == kHolds) {
      OnHoldChange(change);
    } else if (name == kQueue && !change.before) {
      ++enqueued_;
    } else if (name == kQueue && !change.after && change.before->cells.Has("data_table")) {
      OnApplied(change);
    }
  }

  void OnIndexChange(const Index& before, const Index& after) {
    if (after.id != before.id || after.epoch == before.epoch) return;
    if (before.heartbeat) {
      if (Since(*before.heartbeat) >= std::chrono::seconds(120)) return;
      return Fail(Concat(Describe(after), " was claimed ", Since(*before.heartbeat),
                         " after its last heartbeat"));
    }
    const Added& added = added_.at(after.id);
    if (added.woken.empty() || sim_.Now() - added.at < kPassTime) return;
    Fail(Concat(Describe(after), " has waited ", sim_.Now() - added.at, " for its first build"));
  }

  void OnHoldChange(const cassandra::RowChange& change) {
    const std::string& id = change.mutation.clustering();
    std::map<std::string, Duration>& holds = holds_[change.mutation.partition()];
    if (change.after) {
      holds.try_emplace(id, sim_.Now());
      return;
    }
    holds.erase(id);
    for (const Index& index : StoredIndexes(storage_)) {
      if (index.id != id || index.active || sim_.Now() - added_.at(id).at < kPassTime) continue;
      Fail(Concat(Describe(index), " has lost its hold while it is CREATING"));
    }
  }

  void OnApplied(const cassandra::RowChange& removal) {
    const std::string table = removal.before->cells.Text("table").value_or("");
    if (holds_.empty()) {
      // An entry's timestamp is its due time. Each one before it takes three round trips.
      const Duration late = Since(removal.mutation.timestamp());
      if (late <= kSlack + std::chrono::milliseconds(60 * enqueued_)) return;
      return Fail(Concat("a change to ", table, " was applied ", late, " late"));
    }
    for (const auto& [id, since] : holds_[table]) {
      if (sim_.Now() - since < kSlack) continue;
      Fail(Concat("a change to ", table, " was applied under the hold of index id ", id));
    }
  }

  Duration Since(cassandra::Timestamp time) const {
    return std::chrono::microseconds(cassandra::ToTimestamp(sim_.WallNow()) - time);
  }

  void Fail(const std::string& how) { sim_.Fail(kStepsFollowed, "with no fault, " + how); }

  Sim& sim_;
  const cassandra::Storage& storage_;
  std::set<std::string> serving_all_;   // The servers whose worker has no scope.
  std::map<std::string, Added> added_;  // By index id.
  // Since when, by table and index id. It is empty until the first hold.
  std::map<std::string, std::map<std::string, Duration>> holds_;
  std::int64_t enqueued_ = 0;
};

}  // namespace

void CheckTiming(Sim& sim, cassandra::Storage& storage) { sim.Make<TimingChecker>(sim, storage); }

}  // namespace detsim::backfill
