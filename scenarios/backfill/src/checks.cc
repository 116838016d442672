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

namespace detsim::backfill {
namespace {

using cassandra::SchemaChange;

std::optional<std::string_view> TextAfter(std::string_view prefix, std::string_view line) {
  if (!line.starts_with(prefix)) return std::nullopt;
  return line.substr(prefix.size());
}

// scope-respected and stop-is-final: what each server's recovery worker and backfills may send.
class WorkerChecker {
 public:
  WorkerChecker(Sim& sim, cassandra::Storage& storage) : sim_(sim), storage_(storage) {
    sim.OnLog(Severity::kInfo, std::bind_front(&WorkerChecker::OnLog, this));
    sim.OnSend(std::bind_front(&WorkerChecker::OnSend, this));
  }

 private:
  enum class State { kRunning, kStopping, kReturned };
  struct Worker {
    std::string scope;
    State state = State::kRunning;
  };

  void OnLog(const LogLine& line) {
    if (const auto scope = TextAfter(kLogWorkerStarted, line.text)) {
      workers_[std::string(line.node)] = {std::string(*scope)};
    }
    const auto worker = workers_.find(line.node);
    if (worker == workers_.end()) return;
    State& state = worker->second.state;
    if (line.text == kLogWorkerStopping && state == State::kRunning) state = State::kStopping;
    if (line.text == kLogWorkerReturned) state = State::kReturned;
    if (const auto table = TextAfter(kLogScanFinished, line.text);
        table && state != State::kRunning) {
      FailStop(line.node, Concat("went on to activate ", *table), state);
    }
  }

  void OnSend(const SentMessage& message) {
    if (message.is_reply) return;
    if (!message.label.starts_with("recovery ") && !message.label.starts_with("backfill ")) return;
    const Worker& worker = workers_.at(std::string(message.from));
    // A backfill whose scan was over when the stop came still activates and releases its hold.
    const bool concludes =
        message.label == "backfill activates index" || message.label == "backfill releases hold";
    if (worker.state == State::kReturned || (worker.state == State::kStopping && !concludes)) {
      FailStop(message.from, Concat("sent '", message.label, "'"), worker.state);
    }
    if (worker.scope == kLogAnyAccount) return;
    const std::string account = AccountChangedBy(message);
    if (account.empty() || account == worker.scope) return;
    sim_.Fail(kScopeRespected,
              Concat("the recovery worker on ", message.from, " serves account ", worker.scope,
                     " but sent '", message.label, "' for account ", account));
  }

  void FailStop(std::string_view node, std::string_view deed, State state) {
    sim_.Fail(kStopIsFinal,
              Concat(node, " ", deed, " after its recovery worker ",
                     state == State::kReturned ? "had returned" : "was told to stop"));
  }

  // Empty for a read.
  std::string AccountChangedBy(const SentMessage& request) const {
    if (const auto* change = request.As<SchemaChange>()) {
      return std::string(AccountOf(change->name()));
    }
    const auto* batch = request.As<cassandra::Batch>();
    const auto* write = batch ? &batch->mutations(0) : request.As<cassandra::Mutation>();
    if (write == nullptr) return "";
    if (write->table() == kIndexCatalog) return OwnerOf(storage_, write->partition());
    return std::string(AccountOf(write->table()));
  }

  Sim& sim_;
  const cassandra::Storage& storage_;
  std::map<std::string, Worker, std::less<>> workers_;  // By node.
};

// tenant-isolation, single-builder and active-is-complete: what may happen to an index.
class IndexChecker {
 public:
  IndexChecker(Sim& sim, cassandra::Storage& storage) : sim_(sim), storage_(storage) {
    for (Index& index : StoredIndexes(storage)) Remember(std::move(index));
    storage.OnRowChange(std::bind_front(&IndexChecker::OnRowChange, this));
    storage.OnSchemaChange(std::bind_front(&IndexChecker::OnSchemaChange, this));
    sim.OnLog(Severity::kInfo, std::bind_front(&IndexChecker::OnLog, this));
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
      if (const std::optional<Index> index = IndexStoredIn(change.table)) CheckComplete(*index);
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

  void CheckComplete(const Index& index) {
    if (!index.active) return;
    const std::uint64_t created = histories_.at(index.id).created;
    const absl::Status complete = CheckListsItems(storage_, index, [&](const Item& item) {
      const auto written = last_writes_.find(Concat(index.table, "/", item.Key()));
      return written == last_writes_.end() || written->second <= created;
    });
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

void AddSafetyChecks(Sim& sim, cassandra::Storage& storage) {
  sim.Make<WorkerChecker>(sim, storage);
  sim.Make<IndexChecker>(sim, storage);
}

}  // namespace detsim::backfill
