#ifndef DETSIM_CASSANDRA_STORAGE_H_
#define DETSIM_CASSANDRA_STORAGE_H_

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "detsim/cassandra/row.h"
#include "detsim/cassandra/statement.h"
#include "detsim/time.h"

namespace detsim::cassandra {

class Database;

// A write that has just been applied to a row. It may have lost to newer cells, and changed
// nothing. Expiry is no write, and neither is dropping a table.
struct RowChange {
  std::string_view table;
  const Row* before;  // Null if the row did not exist.
  const Row* after;   // Null if it does not now.
  const Mutation& mutation;
};

// All that a Cassandra cluster has stored. Make it outside the node that serves it, so that it
// outlives crashes. The methods are for setting up and checking a run: they bypass the network
// and its faults, never block on an Env, and are safe on any thread.
class Storage {
 public:
  Storage();
  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;
  ~Storage();

  // ---- Setting up. These throw std::logic_error where a client would get an error.

  void CreateKeyspace(std::string_view keyspace);
  // Also creates the table's keyspace, if that is missing.
  void CreateTable(std::string_view table);
  // `now` starts a TTL. Without it or a timestamp, the write is older than any made later.
  void Load(const Write& write, WallTime now = {});

  // ---- Checking. Cells expire by `now` or by Cassandra's clock at its last request, whichever is
  // later. A missing table reads as an empty one.

  std::optional<Row> Find(const Key& key, WallTime now = {}) const;
  // Copies nothing. `visit` must not write to this storage.
  void ForEach(const Query& query, absl::FunctionRef<void(const Row&)> visit,
               WallTime now = {}) const;
  std::vector<Row> Read(const Query& query, WallTime now = {}) const;
  std::size_t CountRows(std::string_view table, WallTime now = {}) const;

  bool HasTable(std::string_view table) const;
  // Of all keyspaces, as "keyspace.table", sorted.
  std::vector<std::string> Tables() const;

  // False while a write that timed out has yet to be applied.
  bool settled() const;

  // Observers run just after the change, and may read this storage but not write to it. Within
  // a batch they run after each row. Dropping a keyspace first drops each of its tables.
  void OnRowChange(std::function<void(const RowChange&)> observer);
  void OnSchemaChange(std::function<void(const SchemaChange&)> observer);

  // For the server.
  Database& database() { return *database_; }

 private:
  std::unique_ptr<Database> database_;
};

}  // namespace detsim::cassandra

#endif  // DETSIM_CASSANDRA_STORAGE_H_
