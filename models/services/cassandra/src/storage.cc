#include "detsim/cassandra/storage.h"

#include <stdexcept>
#include <utility>

#include "database.h"

namespace detsim::cassandra {
namespace {

void ThrowUnlessOk(const absl::Status& status) {
  if (!status.ok()) throw std::logic_error(std::string(status.message()));
}

void Create(Database& database, SchemaChange::Kind kind, std::string_view name) {
  SchemaChange change;
  change.set_kind(kind);
  change.mutable_name()->assign(name);
  ThrowUnlessOk(database.ChangeSchema(change));
}

}  // namespace

Storage::Storage() : database_(std::make_unique<Database>()) {}
Storage::~Storage() = default;

void Storage::CreateKeyspace(std::string_view keyspace) {
  Create(*database_, SchemaChange::CREATE_KEYSPACE, keyspace);
}

void Storage::CreateTable(std::string_view table) {
  if (!database_->HasKeyspace(KeyspaceOf(table))) CreateKeyspace(KeyspaceOf(table));
  Create(*database_, SchemaChange::CREATE_TABLE, table);
}

void Storage::Load(const Write& write, WallTime now) {
  ThrowUnlessOk(database_->Load(write.mutation(), ToTimestamp(now)));
}

std::optional<Row> Storage::Find(const Key& key, WallTime now) const {
  std::optional<Row> found;
  database_->Peek({{.table = key.table, .partition = key.partition}, key.clustering},
                  ToTimestamp(now), [&](const Row& row) { found = row; });
  return found;
}

void Storage::ForEach(const Query& query, absl::FunctionRef<void(const Row&)> visit,
                      WallTime now) const {
  database_->Peek({query}, ToTimestamp(now), visit);
}

std::vector<Row> Storage::Read(const Query& query, WallTime now) const {
  std::vector<Row> rows;
  const auto keep = [&](const Row& row) { rows.push_back(row); };
  ForEach(query, keep, now);
  return rows;
}

std::size_t Storage::CountRows(std::string_view table, WallTime now) const {
  std::size_t rows = 0;
  const auto count = [&](const Row&) { ++rows; };
  ForEach({.table = table}, count, now);
  return rows;
}

bool Storage::HasTable(std::string_view table) const { return database_->HasTable(table); }

std::vector<std::string> Storage::Tables() const { return database_->Tables(""); }

bool Storage::settled() const { return database_->Pending().empty(); }

void Storage::OnRowChange(std::function<void(const RowChange&)> observer) {
  database_->OnRowChange(std::move(observer));
}

void Storage::OnSchemaChange(std::function<void(const SchemaChange&)> observer) {
  database_->OnSchemaChange(std::move(observer));
}

}  // namespace detsim::cassandra
