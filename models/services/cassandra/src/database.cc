#include "database.h"

#include <algorithm>
#include <chrono>
#include <optional>
#include <utility>

#include "cell_text.h"
#include "detsim/status_macros.h"
#include "detsim/text.h"

namespace detsim::cassandra {
namespace {

// Cassandra's own limits.
constexpr std::size_t kMaxKeyBytes = 65535;
constexpr std::int64_t kMaxTtl = std::chrono::microseconds(std::chrono::days(20 * 365)).count();

bool HasCondition(const Mutation* mutation) {
  return mutation->if_row() != Mutation::ANY || !mutation->if_cells().empty();
}

absl::Status Invalid(const Mutation& mutation, std::string_view problem) {
  return absl::InvalidArgumentError(Concat("cannot write to ", mutation.table(), ": ", problem));
}

// What a write is told of the row that has refused it.
Cells CellsToShow(const Mutation& refused, const Row& row) {
  if (refused.if_row() == Mutation::NOT_EXISTS) return row.cells;
  Cells cells;
  for (std::string_view rest = refused.if_cells(); !rest.empty();) {
    const std::string name = Unescape(TakeCell(rest).name);
    cells.Set(name, row.cells.Text(name));
  }
  return cells;
}

}  // namespace

absl::Status NoSuchTable(std::string_view table) {
  return absl::NotFoundError(Concat("table ", table, " does not exist"));
}

absl::Status AlreadyExists(std::string_view name) {
  return absl::AlreadyExistsError(Concat(name, " already exists"));
}

bool IsConditional(Mutations mutations) { return std::ranges::any_of(mutations, HasCondition); }

absl::Status Database::ChangeSchema(const SchemaChange& change, Timestamp now) {
  const Lock lock(mutex_);
  const std::string& name = change.name();
  const std::string_view keyspace = KeyspaceOf(name);
  switch (change.kind()) {
    case SchemaChange::CREATE_KEYSPACE:
      if (name.empty() || keyspace != name) {
        return absl::InvalidArgumentError(Concat("'", name, "' is empty or contains a dot"));
      }
      if (!keyspaces_.insert(name).second) return AlreadyExists(name);
      break;
    case SchemaChange::DROP_KEYSPACE:
      if (!keyspaces_.contains(name)) return absl::OkStatus();
      for (const std::string& table : Tables(name + ".")) DropTable(table, now);
      keyspaces_.erase(name);
      break;
    case SchemaChange::CREATE_TABLE:
      if (name.size() <= keyspace.size() + 1) {
        return absl::InvalidArgumentError(Concat("'", name, "' is not KEYSPACE.TABLE"));
      }
      if (!keyspaces_.contains(keyspace)) {
        return absl::NotFoundError(Concat("keyspace ", keyspace, " does not exist"));
      }
      if (FindTable(name) != nullptr) return AlreadyExists(name);
      AddTable(name);
      if (now != kBeforeAll) NoteSchemaChange(name, now);
      break;
    case SchemaChange::DROP_TABLE:
      DropTable(name, now);
      return absl::OkStatus();
    default:
      return absl::InvalidArgumentError("unknown kind of schema change");
  }
  Announce(change);
  return absl::OkStatus();
}

bool Database::ChangedSince(std::string_view table, Timestamp since) const {
  const Lock lock(mutex_);
  if (last_schema_change_ < since) return false;
  const auto change = schema_changes_.find(table);
  return change != schema_changes_.end() && change->second >= since;
}

std::vector<std::string> Database::TablesChangedSince(std::string_view prefix,
                                                      Timestamp since) const {
  const Lock lock(mutex_);
  std::vector<std::string> names;
  for (const auto& [name, time] : schema_changes_) {
    if (time >= since && name.starts_with(prefix)) names.push_back(name);
  }
  return names;
}

absl::Status Database::Validate(Mutations mutations) const {
  const Lock lock(mutex_);
  const bool conditional = IsConditional(mutations);
  for (const Mutation* mutation : mutations) {
    if (FindTable(mutation->table()) == nullptr) return NoSuchTable(mutation->table());
    if (mutation->partition().empty()) return Invalid(*mutation, "the partition key is empty");
    if (std::max(mutation->partition().size(), mutation->clustering().size()) > kMaxKeyBytes) {
      return Invalid(*mutation, Concat("a key is longer than ", kMaxKeyBytes, " bytes"));
    }
    if (mutation->ttl_us() < 0 || mutation->ttl_us() > kMaxTtl) {
      return Invalid(*mutation, "the TTL is negative or over 20 years");
    }
    if (!conditional) continue;
    if (mutation->has_timestamp()) {
      return Invalid(*mutation, "a conditional write cannot choose its timestamp");
    }
    if (mutation->table() != mutations.front()->table() ||
        mutation->partition() != mutations.front()->partition()) {
      return Invalid(*mutation, "a batch with conditions must stay within one partition");
    }
  }
  return absl::OkStatus();
}

absl::Status Database::Apply(Mutations mutations, std::size_t coordinator, Timestamp now,
                             Written& result) {
  const Lock lock(mutex_);
  DETSIM_RETURN_IF_ERROR(Validate(mutations));
  WriteTime time = NextWriteTime(coordinator, now);
  if (IsConditional(mutations)) {
    const Mutation& first = *mutations.front();
    time.timestamp = FindTable(first.table())->NextBallot(first.partition(), time.timestamp);
  }
  for (const Mutation* mutation : mutations) {
    if (HasCondition(mutation) && !ConditionHolds(*mutation, result)) return absl::OkStatus();
  }
  for (const Mutation* mutation : mutations) ApplyOne(*mutation, time);
  return absl::OkStatus();
}

absl::Status Database::Load(const Mutation& mutation, Timestamp now) {
  const Lock lock(mutex_);
  if (mutation.ttl_us() > 0 && std::max(now, clock_) == 0) {
    return Invalid(mutation, "a TTL needs the time at which it starts");
  }
  const Mutation* const one = &mutation;
  Written result;
  DETSIM_RETURN_IF_ERROR(Apply({&one, 1}, /*coordinator=*/0, now, result));
  FindTable(mutation.table())->ForgetChanges();
  return result.refused() ? Invalid(mutation, "the condition is false") : absl::OkStatus();
}

Database::PendingId Database::Defer(Mutations mutations, std::size_t applied_now,
                                    std::size_t coordinator, Timestamp now) {
  const Lock lock(mutex_);
  const WriteTime time = NextWriteTime(coordinator, now);
  PendingWrite rest{.coordinator = coordinator, .time = time};
  for (const Mutation* mutation : mutations.subspan(applied_now)) {
    *rest.batch.add_mutations() = *mutation;
    rest.table_ids.push_back(FindTable(mutation->table())->id());
  }
  const PendingId id = ++last_pending_;
  pending_.emplace(id, std::move(rest));
  for (const Mutation* mutation : mutations.first(applied_now)) ApplyOne(*mutation, time);
  return id;
}

Database::PendingId Database::Defer(const SchemaChange& change) {
  const Lock lock(mutex_);
  pending_.emplace(++last_pending_, change);
  return last_pending_;
}

void Database::Finish(PendingId id, Timestamp now) {
  const Lock lock(mutex_);
  const auto work = pending_.extract(id);
  if (work.empty()) return;
  // Nobody is left to hear of an error, such as a table that has been dropped meanwhile.
  if (const auto* change = std::get_if<SchemaChange>(&work.mapped())) {
    return ChangeSchema(*change, now).IgnoreError();
  }
  const PendingWrite& write = std::get<PendingWrite>(work.mapped());
  std::vector<const Mutation*> mutations;
  for (int i = 0; i < write.batch.mutations_size(); ++i) {
    const Mutation& mutation = write.batch.mutations(i);
    const Table* const table = FindTable(mutation.table());
    if (table != nullptr && table->id() == write.table_ids[i]) mutations.push_back(&mutation);
  }
  Written unheard;
  if (IsConditional(mutations))
    return Apply(mutations, write.coordinator, now, unheard).IgnoreError();
  clock_ = std::max(clock_, now);
  for (const Mutation* mutation : mutations) ApplyOne(*mutation, write.time);
}

std::vector<Database::PendingId> Database::Pending() const {
  const Lock lock(mutex_);
  std::vector<PendingId> ids;
  ids.reserve(pending_.size());
  for (const auto& [id, work] : pending_) ids.push_back(id);
  return ids;
}

absl::Status Database::Read(const Range& range, Timestamp now, ReplicaLag lag,
                            Table::Visitor visit) {
  const Lock lock(mutex_);
  clock_ = std::max(clock_, now);
  const Table* const table = FindTable(range.query.table);
  if (table == nullptr) return NoSuchTable(range.query.table);
  table->Scan(range, clock_, lag, visit);
  return absl::OkStatus();
}

int Database::CountRecentChanges(const Range& range, Timestamp since) const {
  const Lock lock(mutex_);
  const Table* const table = FindTable(range.query.table);
  return table == nullptr ? 0 : table->CountRecentChanges(range, since);
}

void Database::Peek(const Range& range, Timestamp now, Table::Visitor visit) const {
  const Lock lock(mutex_);
  const Table* const table = FindTable(range.query.table);
  if (table != nullptr) table->Scan(range, std::max(clock_, now), {}, visit);
}

bool Database::HasKeyspace(std::string_view keyspace) const {
  const Lock lock(mutex_);
  return keyspaces_.contains(keyspace);
}

bool Database::HasTable(std::string_view table) const {
  const Lock lock(mutex_);
  return FindTable(table) != nullptr;
}

std::vector<std::string> Database::Keyspaces() const {
  const Lock lock(mutex_);
  std::vector<std::string> names(keyspaces_.begin(), keyspaces_.end());
  std::ranges::sort(names, {}, TokenOf);
  return names;
}

std::vector<std::string> Database::Tables(std::string_view prefix) const {
  const Lock lock(mutex_);
  std::vector<std::string> names;
  for (auto table = tables_.lower_bound(prefix);
       table != tables_.end() && table->first.starts_with(prefix); ++table) {
    names.push_back(table->first);
  }
  return names;
}

void Database::OnRowChange(std::function<void(const RowChange&)> observer) {
  const Lock lock(mutex_);
  row_observers_.push_back(std::move(observer));
}

void Database::OnSchemaChange(std::function<void(const SchemaChange&)> observer) {
  const Lock lock(mutex_);
  schema_observers_.push_back(std::move(observer));
}

Table* Database::FindTable(std::string_view name) const {
  const auto table = tables_by_name_.find(name);
  return table == tables_by_name_.end() ? nullptr : table->second;
}

WriteTime Database::NextWriteTime(std::size_t coordinator, Timestamp now) {
  clock_ = std::max(clock_, now);
  const Timestamp skew = kCoordinatorSkews.at(coordinator) / std::chrono::microseconds(1);
  Timestamp& last = last_timestamps_[coordinator];
  last = std::max(last + 1, now + skew);
  return {last, clock_ + skew};
}

bool Database::ConditionHolds(const Mutation& mutation, Written& result) const {
  const auto holds_for = [&](const Row* row) {
    if (mutation.if_row() == (row ? Mutation::NOT_EXISTS : Mutation::EXISTS)) return false;
    const std::string_view cells = row ? std::string_view(row->cells.text()) : "";
    for (std::string_view rest = mutation.if_cells(); !rest.empty();) {
      const CellText expected = TakeCell(rest);
      if (FindEscapedName(cells, expected.name) != expected.value) return false;
    }
    return true;
  };
  std::optional<bool> holds;
  const Range range{{.table = mutation.table(), .partition = mutation.partition()},
                    mutation.clustering()};
  Peek(range, clock_, [&](const Row& row) {
    holds = holds_for(&row);
    if (!*holds) result.set_current(CellsToShow(mutation, row).text());
  });
  if (!holds) holds = holds_for(nullptr);
  result.set_refused(!*holds);
  return *holds;
}

void Database::ApplyOne(const Mutation& mutation, WriteTime time) {
  if (mutation.has_timestamp()) time.timestamp = mutation.timestamp();
  Table& table = *FindTable(mutation.table());
  table.Apply(mutation, time, clock_, [&](const StoredRow& old, const StoredRow& now) {
    if (row_observers_.empty()) return;
    Row before;
    Row after;
    const RowChange change{mutation.table(), old.View(clock_, before), now.View(clock_, after),
                           mutation};
    for (const auto& observer : row_observers_) observer(change);
  });
}

void Database::AddTable(const std::string& name) {
  auto& [kept_name, table] = *tables_.try_emplace(name, ++last_table_id_).first;
  tables_by_name_[kept_name] = &table;
}

void Database::DropTable(const std::string& table, Timestamp now) {
  if (tables_by_name_.erase(table) == 0) return;
  tables_.erase(table);
  NoteSchemaChange(table, now);
  SchemaChange change;
  change.set_kind(SchemaChange::DROP_TABLE);
  change.set_name(table);
  Announce(change);
}

void Database::NoteSchemaChange(const std::string& table, Timestamp now) {
  schema_changes_[table] = now;
  last_schema_change_ = std::max(last_schema_change_, now);
}

void Database::Announce(const SchemaChange& change) const {
  for (const auto& observer : schema_observers_) observer(change);
}

}  // namespace detsim::cassandra
