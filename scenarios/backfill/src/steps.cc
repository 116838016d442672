// steps-followed: the rules that make any write safe, however late it lands.

#include "detsim/scenarios/steps.h"

#include <algorithm>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "checks.h"
#include "detsim/backfill/schema.h"
#include "stored.h"

namespace detsim::backfill {
namespace {

using cassandra::Cells;
using cassandra::Mutation;

bool IsBaseTable(std::string_view table) {
  const std::string_view name = LocalName(table);
  return !AccountOf(table).empty() && name != kHolds && name != kQueue &&
         !DataTableName::Parse(name);
}

class StepChecker {
 public:
  StepChecker(Sim& sim, cassandra::Storage& storage) : sim_(sim), storage_(storage) {
    CheckStatements(sim, {.host = "cassandra",
                          .may_be_stale = {"propagation reads queue", "propagation checks holds",
                                           "recovery lists indexes", "recovery reads table",
                                           "write lists indexes"},
                          .on_write = std::bind_front(&StepChecker::OnWrite, this),
                          .on_schema_change = std::bind_front(&StepChecker::OnSchemaChange, this)});
    storage.OnRowChange(std::bind_front(&StepChecker::OnRowChange, this));
  }

 private:
  // What the queue has for one item.
  struct Queued {
    std::map<std::string, Cells> entries;  // By position.
    std::set<std::string> replaced;        // The attributes that its entries have named as old.
  };

  // ---- As statements are sent

  void OnWrite(const SentMessage& message, const Mutation& write) {
    if (write.table() == kIndexCatalog) return OnIndexWrite(message, write);
    if (write.table() == kTableCatalog) return RequireCondition(sim_, message, write, {"revision"});
    if (IsBaseTable(write.table())) return RequireCondition(sim_, message, write, {"version"});
    if (LocalName(write.table()) != kHolds && !write.has_timestamp()) {
      FailStep(sim_, message, "without a timestamp of its own");
    }
  }

  void OnIndexWrite(const SentMessage& message, const Mutation& write) {
    const Cells set = Cells::FromText(write.set());
    if (write.kind() == Mutation::INSERT) {
      const std::string id = set.Text("id").value_or("");
      if (!holds_written_.contains(id)) FailStep(sim_, message, "before its hold");
      if (inserted_.insert(id).second && --revisions_[write.partition()] < 0) {
        FailStep(sim_, message, "without having moved its table's revision on");
      }
      return RequireCondition(sim_, message, write, {"id", "deleted_id"});
    }
    if (set.Has("deleted_id")) return RequireCondition(sim_, message, write, {"id"});
    RequireCondition(sim_, message, write, {"id", "epoch"});
    if (set.Has("epoch")) return OnClaim(message, write);
    if (set.Has("heartbeat")) {
      beats_.insert(write.if_cells());
      // The first came with the request, and a sweep may have taken it.
      if (holds_written_[Cells::FromText(write.if_cells()).Text("id").value_or("")] < 2) {
        FailStep(sim_, message, "for a build that has written no hold");
      }
    } else if (with_items_.contains(write.partition()) && !beats_.contains(write.if_cells())) {
      FailStep(sim_, message, "after a scan without any heartbeat");
    }
  }

  void OnClaim(const SentMessage& message, const Mutation& claim) {
    RequireCondition(sim_, message, claim, {"status", "heartbeat"});
    const std::string table = AccountTable(OwnerOf(storage_, claim.partition()), claim.partition());
    // An item's row stays for good, so a scan that begins after this reads at least one page.
    if (!storage_.Read({.table = table, .limit = 1}).empty() &&
        !claimed_.contains(claim.partition())) {
      with_items_.insert(claim.partition());
    }
    claimed_.insert(claim.partition());
  }

  void OnSchemaChange(const SentMessage& message, const cassandra::SchemaChange& change) {
    if (change.kind() != cassandra::SchemaChange::DROP_TABLE) return;
    for (const Index& index : StoredIndexes(storage_)) {
      if (DataTableOf(storage_, index) != change.name()) continue;
      FailStep(sim_, message, Concat("for ", change.name(), ", which the catalog names"));
    }
  }

  // ---- As they are applied

  void OnRowChange(const cassandra::RowChange& change) {
    if (change.table == kIndexCatalog) return OnIndexChange(change);
    if (IsBaseTable(change.table)) return OnItemChange(change);
    if (change.table == kTableCatalog && change.before && change.after &&
        change.after->cells.Int("revision") > change.before->cells.Int("revision")) {
      ++revisions_[change.after->partition];
    }
    const std::string_view name = LocalName(change.table);
    if (name == kHolds && change.mutation.kind() == Mutation::INSERT) {
      ++holds_written_[change.mutation.clustering()];
    } else if (name == kQueue && !change.before && change.after) {
      OnEnqueue(*change.after);
    } else if (name == kQueue && change.before && !change.after) {
      OnDequeue(change);
    }
  }

  void OnIndexChange(const cassandra::RowChange& change) {
    if (!change.before || !change.after) return;
    const Index before = Index::FromRow(*change.before);
    const Index after = Index::FromRow(*change.after);
    if (after.id.empty()) return;
    const auto fail = [&](std::string_view how) {
      sim_.Fail(kStepsFollowed, Concat(Describe(after), " ", how));
    };
    if (after.id != before.id) {
      if (after.active || after.epoch || after.heartbeat) fail("inherits the state of another");
      return;
    }
    if (before.active && !after.active) return fail("has stopped being ACTIVE");
    if (!Cells::FromText(change.mutation.set()).Has("epoch")) return;
    if (after.epoch <= before.epoch || after.data_table == before.data_table || !after.heartbeat) {
      return fail("was claimed without a later epoch, a new table and a heartbeat");
    }
    if (!storage_.HasTable(DataTableOf(storage_, after))) fail("names a table that does not exist");
  }

  void OnItemChange(const cassandra::RowChange& change) {
    const Mutation& write = change.mutation;
    const Item before = change.before ? Item::FromRow(*change.before) : Item();
    const std::string item =
        Concat(LocalName(change.table), "/", write.partition(), ":", write.clustering());
    if (!change.after || change.after->cells.Int("version") <= before.version) {
      return sim_.Fail(kStepsFollowed, Concat("a write has not raised the version of ", item));
    }
    if (change.after->cells.Text("item") == before.attributes) return;
    const auto announces_it = [&](const auto& entry) {
      return !entry.second.Has("data_table") && entry.second.Int("stamp") == before.version &&
             entry.second.Text("old") == before.attributes;
    };
    if (std::ranges::any_of(queued_[item].entries, announces_it)) return;
    sim_.Fail(kStepsFollowed, Concat(item, " has changed, and the queue has no intent for that"));
  }

  static std::string KeyIn(const Cells& entry) {
    return Concat(entry.Text("partition").value_or(""), ":", entry.Text("sort").value_or(""));
  }

  void OnEnqueue(const cassandra::Row& entry) {
    Queued& queued =
        queued_[Concat(entry.cells.Text("table").value_or(""), "/", KeyIn(entry.cells))];
    queued.entries.emplace(entry.clustering, entry.cells);
    if (const auto old = entry.cells.Text("old")) queued.replaced.insert(*old);
  }

  void OnDequeue(const cassandra::RowChange& change) {
    const Cells& entry = change.before->cells;
    const std::string table = entry.Text("table").value_or("");
    const std::string key = KeyIn(entry);
    if (!entry.Has("data_table")) {
      const auto row =
          storage_.Find({AccountTable(AccountOf(change.table), table),
                         entry.Text("partition").value_or(""), entry.Text("sort").value_or("")});
      if (!row || row->cells.Int("version") <= entry.Int("stamp")) {
        return sim_.Fail(kStepsFollowed, Concat("an intent for ", table, "/", key,
                                                " has gone, but its write can still commit"));
      }
    }
    Queued& queued = queued_[Concat(table, "/", key)];
    queued.entries.erase(change.before->clustering);
    if (queued.entries.empty()) CheckPropagated(table, key, std::exchange(queued.replaced, {}));
  }

  // With nothing left in the queue, nothing else would bring the indexes up to date.
  void CheckPropagated(std::string_view table, const std::string& key,
                       const std::set<std::string>& replaced) {
    storage_.ForEach({.table = kIndexCatalog, .partition = table}, [&](const cassandra::Row& row) {
      if (!row.cells.Is("status", "ACTIVE")) return;
      const Index index = Index::FromRow(row);
      absl::Status status = CheckListsItems(
          storage_, index, [&](const Item& item) { return item.Key() == key; }, key);
      for (const std::string& old : replaced) {
        status.Update(CheckListsNoLonger(storage_, index, key, old));
      }
      if (status.ok()) return;
      sim_.Fail(kStepsFollowed, Concat("the item's last entry has gone, but ", status.message()));
    });
  }

  Sim& sim_;
  const cassandra::Storage& storage_;
  std::map<std::string, int> holds_written_;  // By index id.
  std::map<std::string, int> revisions_;      // That no insert has relied on, by table.
  std::set<std::string> inserted_;            // Index ids.
  std::set<std::string> beats_;       // The builds that have sent a heartbeat, by their condition.
  std::set<std::string> claimed_;     // The tables that have had a build,
  std::set<std::string> with_items_;  // and those that had items before their first.
  std::map<std::string, Queued> queued_;  // By table and item.
};

}  // namespace

void CheckSteps(Sim& sim, cassandra::Storage& storage) { sim.Make<StepChecker>(sim, storage); }

}  // namespace detsim::backfill
