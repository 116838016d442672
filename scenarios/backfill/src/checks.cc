#include "checks.h"

#include <algorithm>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "detsim/backfill/server.h"
#include "stored.h"
#include "workers.h"

namespace detsim::backfill {
namespace {

using cassandra::SchemaChange;

// tenant-isolation, single-builder and active-is-complete: what may happen to an index.
class IndexChecker {
 public:
  IndexChecker(Sim& sim, cassandra::Storage& storage) : sim_(sim), storage_(storage) {
    for (Index& index : StoredIndexes(storage)) Remember(std::move(index));
    storage.OnRowChange(std::bind_front(&IndexChecker::OnRowChange, this));
    storage.OnSchemaChange(std::bind_front(&IndexChecker::OnSchemaChange, this));
    sim.OnLog(Severity::kInfo, std::bind_front(&IndexChecker::OnLog, this));
    sim.OnSend([this](const SentMessage& message) {
      const auto* change = message.is_reply ? nullptr : message.As<SchemaChange>();
      if (change != nullptr && change->kind() == SchemaChange::DROP_TABLE) {
        CheckNotAboutToBeClaimed(message.from, change->name());
      }
    });
    sim.OnCrash([this](std::string_view node) {
      EndBackfills([&](const Backfill& backfill) { return backfill.node == node; });
    });
  }

 private:
  struct History {
    Index index;                // As it was inserted.
    std::uint64_t created = 0;  // In item writes since the start.
    bool abandoned = false;     // One of its backfills ended in mid-scan.
  };
  struct Backfill {
    std::string node;
    std::string task;
    std::string data_table;
    bool scanning = true;
  };

  void Remember(Index index) {
    const std::string id = index.id;
    histories_.try_emplace(id, History{std::move(index), item_writes_});
  }

  // Null unless `table` is a data table.
  History* HistoryOf(std::string_view table) {
    const std::optional<DataTableName> name = DataTableName::Parse(LocalName(table));
    const auto history = name ? histories_.find(name->index_id) : histories_.end();
    return history == histories_.end() ? nullptr : &history->second;
  }

  // The index that the catalog says is stored in `table`, if any.
  std::optional<Index> IndexStoredIn(std::string_view table) {
    const History* const history = HistoryOf(table);
    if (history == nullptr) return std::nullopt;
    const auto row = storage_.Find({kIndexCatalog, history->index.table, history->index.name});
    if (!row) return std::nullopt;
    Index index = Index::FromRow(*row);
    if (index.id.empty() || DataTableOf(storage_, index) != table) return std::nullopt;
    return index;
  }

  void OnRowChange(const cassandra::RowChange& change) {
    if (change.table == kIndexCatalog) return OnCatalogChange(change);
    const std::string_view name = LocalName(change.table);
    if (change.table == kTableCatalog || name == kQueue) return;
    if (name == kHolds) {
      if (change.after != nullptr) {
        CheckOwner(change.table, change.after->partition, [&] {
          return Concat("a hold for index id ", change.after->clustering, " of ",
                        change.after->partition);
        });
      }
    } else if (!DataTableName::Parse(name)) {
      OnItemChange(name, change);
    } else if (change.before != nullptr && change.after == nullptr) {
      if (const std::optional<Index> index = IndexStoredIn(change.table)) {
        CheckComplete(*index, change.before->clustering);
      }
    }
  }

  void OnCatalogChange(const cassandra::RowChange& change) {
    const cassandra::Mutation& write = change.mutation;
    // Taken from the write, since an insert that loses to a later one still gets its data table.
    if (write.kind() == cassandra::Mutation::INSERT) {
      Remember(Index::FromRow(
          {write.partition(), write.clustering(), cassandra::Cells::FromText(write.set())}));
    }
    if (change.after == nullptr) return;
    const Index index = Index::FromRow(*change.after);
    if (index.id.empty()) return;
    NoteState(index.active ? 0 : 1 + std::min<std::int64_t>(index.epoch.value_or(0), 3));
    if (!index.active) return;
    sim_.Sometimes("an abandoned build is recovered", histories_.at(index.id).abandoned);
    CheckComplete(index);
  }

  void OnItemChange(std::string_view table, const cassandra::RowChange& change) {
    const cassandra::Mutation& write = change.mutation;
    const auto attributes = [](const cassandra::Row* row) {
      return row ? row->cells.Text("item") : std::nullopt;
    };
    if (attributes(change.before) == attributes(change.after)) return;
    last_writes_[Concat(table, "/", write.partition(), ":", write.clustering())] = ++item_writes_;
    const bool scanned = std::ranges::any_of(backfills_, [&](const Backfill& backfill) {
      return backfill.scanning && AccountOf(backfill.data_table) == AccountOf(change.table);
    });
    sim_.Sometimes("an item is written during a scan", scanned);
  }

  void OnSchemaChange(const SchemaChange& change) {
    const std::string& table = change.name();
    if (change.kind() == SchemaChange::DROP_TABLE) return CheckDrop(table);
    if (const History* history = HistoryOf(table)) {
      CheckOwner(table, history->index.table,
                 [&] { return Concat("a data table for ", Describe(history->index)); });
    }
  }

  void OnLog(const LogLine& line) {
    const auto wrote_line = [&](const Backfill& backfill) {
      return backfill.node == line.node && backfill.task == line.task &&
             line.text.ends_with(backfill.data_table);
    };
    if (const auto table = TextAfter(kLogBackfillStarted, line.text)) {
      backfills_.push_back({std::string(line.node), std::string(line.task), std::string(*table)});
    } else if (line.text.starts_with(kLogScanFinished)) {
      for (Backfill& backfill : backfills_) backfill.scanning &= !wrote_line(backfill);
    } else if (line.text.starts_with(kLogBackfillEnded)) {
      EndBackfills(wrote_line);
    } else if (line.text == kLogWorkerStopping) {
      const auto scans = [&](const Backfill& b) { return b.scanning && b.node == line.node; };
      sim_.Sometimes("a worker is stopped in mid-scan", std::ranges::any_of(backfills_, scans));
    }
  }

  void EndBackfills(absl::FunctionRef<bool(const Backfill&)> ends) {
    for (const Backfill& backfill : backfills_) {
      if (ends(backfill) && backfill.scanning) HistoryOf(backfill.data_table)->abandoned = true;
    }
    std::erase_if(backfills_, ends);
  }

  void NoteState(std::uint64_t index_phase) {
    sim_.NoteState(index_phase * 16 + std::min<std::size_t>(backfills_.size(), 3));
  }

  // `stored_in` has got something that belongs with the table `base`.
  void CheckOwner(std::string_view stored_in, std::string_view base,
                  absl::FunctionRef<std::string()> thing) {
    const std::string owner = OwnerOf(storage_, base);
    if (owner == AccountOf(stored_in)) return;
    sim_.Fail(kTenantIsolation, Concat("keyspace ", AccountKeyspace(AccountOf(stored_in)), " got ",
                                       thing(), ", which belongs to account ", owner));
  }

  // A table that the catalog no longer names will never be read, whoever still writes to it.
  void CheckDrop(std::string_view table) {
    const std::optional<Index> index = IndexStoredIn(table);
    if (!index) return;
    const auto builder = std::ranges::find(backfills_, table, &Backfill::data_table);
    if (!index->active && builder == backfills_.end()) return;
    sim_.Fail(kSingleBuilder, Concat(table, " was dropped while ", Describe(*index), " was ",
                                     index->active ? "ACTIVE" : "being built by " + builder->node));
  }

  // A drop can land at any time, so it is wrong as soon as it is sent.
  void CheckNotAboutToBeClaimed(std::string_view node, std::string_view table) {
    const std::optional<DataTableName> name = DataTableName::Parse(LocalName(table));
    if (!name || name->epoch == 0) return;
    for (const Index& index : StoredIndexes(storage_)) {
      if (index.id != name->index_id || index.active || name->epoch < index.epoch.value_or(0))
        continue;
      if (OwnerOf(storage_, index.table) != AccountOf(table)) continue;
      sim_.Fail(kSingleBuilder, Concat(node, " asks to drop ", table, ", in which ",
                                       Describe(index), " is or may yet be built"));
    }
  }

  // For the item with this key, or for all.
  void CheckComplete(const Index& index, std::optional<std::string_view> key = std::nullopt) {
    if (!index.active) return;
    const std::uint64_t created = histories_.at(index.id).created;
    const auto is_older = [&](const Item& item) {
      const auto written = last_writes_.find(Concat(index.table, "/", item.Key()));
      return written == last_writes_.end() || written->second <= created;
    };
    const absl::Status complete = CheckListsItems(storage_, index, is_older, key);
    if (!complete.ok()) sim_.Fail(kActiveIsComplete, std::string(complete.message()));
  }

  Sim& sim_;
  const cassandra::Storage& storage_;
  std::map<std::string, History, std::less<>> histories_;  // By index id.
  std::vector<Backfill> backfills_;                        // The live ones.
  std::map<std::string, std::uint64_t> last_writes_;       // By table and item.
  std::uint64_t item_writes_ = 0;
};

}  // namespace

Replies& AddSafetyChecks(Sim& sim, cassandra::Storage& storage) {
  sim.Make<IndexChecker>(sim, storage);
  return sim.Make<Replies>(sim, storage, sim.Make<Workers>(sim, storage));
}

}  // namespace detsim::backfill
