// steps-followed: the rules that make any write safe, wherever its node stops.

#include "detsim/scenarios/steps.h"

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "checks.h"
#include "detsim/online_index/items.h"
#include "detsim/online_index/schema.h"
#include "stored.h"

namespace detsim::online_index {
namespace {

using cassandra::Mutation;

cassandra::Timestamp TimestampIn(const cassandra::Row* row) {
  return row ? row->cells.Int("timestamp").value_or(0) : 0;
}

class StepChecker {
 public:
  StepChecker(Sim& sim, cassandra::Storage& storage, std::size_t nodes)
      : sim_(sim), storage_(storage), nodes_(nodes), schema_(StoredSchema(storage)) {
    CheckStatements(sim, {.host = "cassandra",
                          .may_be_stale = {},
                          .on_write = std::bind_front(&StepChecker::OnWrite, this),
                          .on_schema_change = std::bind_front(&StepChecker::OnSchemaChange, this)});
    storage.OnRowChange(std::bind_front(&StepChecker::OnRowChange, this));
  }

 private:
  // What the commit log has for one item.
  struct Logged {
    std::set<cassandra::Timestamp> open;  // Of the rows that unfinished writes replace.
    std::vector<Item> replaced;           // Since there last were none.
    std::string owner;
    std::set<std::uint32_t> building;  // The indexes that its owner had started, at its last write.
  };

  void OnWrite(const SentMessage& message, const Mutation& write) {
    if (write.table() == kBaseTable) return RequireCondition(sim_, message, write, {"timestamp"});
    if (write.table() == kSchemaTable) return RequireCondition(sim_, message, write, {"version"});
    if (write.table() == kStatusTable) {
      if (write.kind() == Mutation::DELETE) {
        if (IsLive(write.partition())) FailStep(sim_, message, "for an index that exists");
      } else if (write.if_row() == Mutation::ANY) {
        FailStep(sim_, message, "without a condition");
      }
    } else if (write.table() != kLogTable && write.table() != kProgressTable) {
      if (!write.has_timestamp()) FailStep(sim_, message, "without its item's timestamp");
    }
  }

  void OnSchemaChange(const SentMessage& message, const cassandra::SchemaChange& change) {
    if (change.kind() != cassandra::SchemaChange::DROP_TABLE) return;
    for (const Index& index : schema_.indexes()) {
      if (ViewTable(index.id()) == change.name()) FailStep(sim_, message, "for a view in use");
    }
  }

  bool IsLive(const std::string& id) const {
    for (const Index& index : schema_.indexes()) {
      if (Concat(index.id()) == id) return true;
    }
    return false;
  }

  void OnRowChange(const cassandra::RowChange& change) {
    if (change.table == kBaseTable) return OnBaseRow(change);
    if (change.table == kLogTable) return OnLogRecord(change);
    if (!change.after) return;
    if (change.table == kSchemaTable) return OnSchema(ParseSchema(*change.after).value());
    if (change.table != kStatusTable) return;
    const BuildStatus status = ParseStatus(*change.after);
    started_[status.node].insert(status.index_id);
    std::set<std::string>& builders = built_by_[status.index_id];
    if (status.success) {
      builders.insert(status.node);
    } else if (builders.contains(status.node) && IsLive(change.mutation.partition())) {
      sim_.Fail(kStepsFollowed, Concat("the SUCCESS of ", status.node, " has become STARTED"));
    }
  }

  void OnSchema(Schema next) {
    for (const Index& index : next.indexes()) {
      const Index* const known = FindIndex(schema_, index.name());
      if (known != nullptr && known->id() == index.id()) continue;
      if (index.id() > schema_.last_index_id() && storage_.HasTable(ViewTable(index.id())))
        continue;
      sim_.Fail(kStepsFollowed, Concat("index ", index.name(), " lacks a new id or its view"));
    }
    schema_ = std::move(next);
  }

  void OnBaseRow(const cassandra::RowChange& change) {
    const Mutation& write = change.mutation;
    const auto fail = [&](std::string_view how) {
      sim_.Fail(kStepsFollowed, Concat("a write to item ", write.partition().substr(0, 40), "/",
                                       write.clustering().substr(0, 40), " ", how));
    };
    if (TimestampIn(change.after) <= TimestampIn(change.before)) {
      return fail("has not raised its timestamp");
    }
    // A fence changes nothing else.
    if (SameItem(VisibleItem(change.before), VisibleItem(change.after))) return;
    Logged& logged = logged_[{write.partition(), write.clustering()}];
    logged.building = started_[logged.owner];
    if (!logged.open.contains(TimestampIn(change.before))) fail("is not in the log");
  }

  void OnLogRecord(const cassandra::RowChange& change) {
    const bool added = change.mutation.kind() != Mutation::DELETE;
    // A removal can lose to its record's timestamp, and still shows that the work is done.
    const cassandra::Row* const record = added ? change.after : change.before;
    if (record == nullptr) return;
    BaseRow old = ParseLogRecord(*record);
    const std::optional<cassandra::Row> row = storage_.Find(BaseKey(old.item.key()));
    const bool can_commit = TimestampIn(row ? &*row : nullptr) == old.timestamp;
    Logged& logged = logged_[{old.item.key().partition(), old.item.key().sort()}];
    if (added) {
      if (!can_commit || !logged.open.insert(old.timestamp).second) return;
      logged.owner = record->partition;
      if (old.live) logged.replaced.push_back(std::move(old.item));
    } else if (can_commit) {
      sim_.Fail(kStepsFollowed, Concat("the log record of item ", KeyText(old.item.key()),
                                       " has gone, but its write can still commit"));
    } else if (logged.open.erase(old.timestamp) > 0 && logged.open.empty()) {
      CheckViewsUpdated(VisibleItem(row ? &*row : nullptr), logged);
      logged.replaced.clear();
    }
  }

  // With nothing left in the log, no restart would bring the views up to date. A build counts
  // on the writes that commit after it has started.
  void CheckViewsUpdated(const std::optional<Item>& item, const Logged& logged) {
    for (const Index& index : schema_.indexes()) {
      const bool built = index.with_table() || built_by_[index.id()].size() == nodes_;
      if (!built && !logged.building.contains(index.id())) continue;
      const auto check = [&](const Item& version, bool must_be_there) {
        if (!IsEligible(index, version)) return;
        const std::optional<Item> indexed = FindInIndex(storage_, index, version);
        if (indexed ? SameItem(indexed, item) : !must_be_there) return;
        sim_.Fail(kStepsFollowed, Concat("the last log record of item ", KeyText(version.key()),
                                         " has gone, but index ", index.name(), " has ",
                                         ItemText(indexed), " and the table ", ItemText(item)));
      };
      if (item) check(*item, /*must_be_there=*/true);
      for (const Item& old : logged.replaced) check(old, /*must_be_there=*/false);
    }
  }

  Sim& sim_;
  const cassandra::Storage& storage_;
  const std::size_t nodes_;
  Schema schema_;
  std::map<std::uint32_t, std::set<std::string>> built_by_;  // Nodes, by index id.
  std::map<std::string, std::set<std::uint32_t>> started_;   // Index ids, by node.
  std::map<std::pair<std::string, std::string>, Logged> logged_;
};

}  // namespace

void CheckSteps(Sim& sim, cassandra::Storage& storage, std::size_t nodes) {
  sim.Make<StepChecker>(sim, storage, nodes);
}

}  // namespace detsim::online_index
