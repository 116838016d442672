#ifndef DETSIM_CASSANDRA_DATABASE_H_
#define DETSIM_CASSANDRA_DATABASE_H_

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "detsim/cassandra/server.h"
#include "detsim/cassandra/storage.h"
#include "table.h"

namespace detsim::cassandra {

using Mutations = std::span<const Mutation* const>;

inline Mutations MutationsOf(const Batch& batch) {
  return {batch.mutations().data(), static_cast<std::size_t>(batch.mutations_size())};
}

bool IsConditional(Mutations mutations);

absl::Status NoSuchTable(std::string_view table);
absl::Status AlreadyExists(std::string_view name);

// How far each coordinator's clock is ahead of the server's. The first takes all ordinary requests.
inline constexpr std::array<Duration, 7> kCoordinatorSkews = {
    Duration::zero(),         -std::chrono::milliseconds(20), std::chrono::milliseconds(20),
    -std::chrono::seconds(1), std::chrono::seconds(1),        -kMaxCoordinatorSkew,
    kMaxCoordinatorSkew};

// The data behind Storage and the server, free of faults. Each method is atomic. `now` is the
// server's wall clock, and `coordinator` an index into kCoordinatorSkews.
class Database {
 public:
  using PendingId = std::uint64_t;

  // Without `now`, every coordinator hears of it at once.
  absl::Status ChangeSchema(const SchemaChange& change, Timestamp now = kBeforeAll);
  // Whether the table was last created or dropped at `since` or later.
  bool ChangedSince(std::string_view table, Timestamp since) const;
  std::vector<std::string> TablesChangedSince(std::string_view prefix, Timestamp since) const;

  // Whether Apply would accept these.
  absl::Status Validate(Mutations mutations) const;
  // All of them or, if a condition is false, none.
  absl::Status Apply(Mutations mutations, std::size_t coordinator, Timestamp now, Written& result);
  // As Apply, but every replica has the result at once.
  absl::Status Load(const Mutation& mutation, Timestamp now);

  // Both accept work that Finish will do, in this life of the server or a later one. The first
  // `applied_now` of the mutations, which must be valid, are not left for then.
  PendingId Defer(Mutations mutations, std::size_t applied_now, std::size_t coordinator,
                  Timestamp now);
  PendingId Defer(const SchemaChange& change);
  void Finish(PendingId id, Timestamp now);
  std::vector<PendingId> Pending() const;

  // For a client: time passes, and the table must exist.
  absl::Status Read(const Range& range, Timestamp now, ReplicaLag lag, Table::Visitor visit);
  int CountRecentChanges(const Range& range, Timestamp since) const;
  // For a checker.
  void Peek(const Range& range, Timestamp now, Table::Visitor visit) const;

  bool HasKeyspace(std::string_view keyspace) const;
  bool HasTable(std::string_view table) const;
  std::vector<std::string> Keyspaces() const;
  std::vector<std::string> Tables(std::string_view prefix) const;

  void OnRowChange(std::function<void(const RowChange&)> observer);
  void OnSchemaChange(std::function<void(const SchemaChange&)> observer);

 private:
  using Lock = std::lock_guard<std::recursive_mutex>;

  struct PendingWrite {
    Batch batch;
    std::vector<std::uint64_t> table_ids;  // One for each mutation.
    std::size_t coordinator = 0;
    WriteTime time;  // A conditional write gets its own when it is compared.
  };

  // Null if there is none.
  Table* FindTable(std::string_view name) const;
  WriteTime NextWriteTime(std::size_t coordinator, Timestamp now);
  bool ConditionHolds(const Mutation& mutation, Written& result) const;
  void ApplyOne(const Mutation& mutation, WriteTime time);
  void AddTable(const std::string& name);
  void DropTable(const std::string& table, Timestamp now);
  void NoteSchemaChange(const std::string& table, Timestamp now);
  void Announce(const SchemaChange& change) const;

  // No Env call is made under it, so a simulated task never switches while it is held. Recursive
  // because observers read.
  mutable std::recursive_mutex mutex_;
  std::set<std::string, std::less<>> keyspaces_;
  std::map<std::string, Table, std::less<>> tables_;
  absl::flat_hash_map<std::string_view, Table*> tables_by_name_;  // Only for lookups.
  std::uint64_t last_table_id_ = 0;
  std::map<std::string, Timestamp, std::less<>> schema_changes_;  // The last of each table.
  Timestamp last_schema_change_ = kBeforeAll;
  std::map<PendingId, std::variant<PendingWrite, SchemaChange>> pending_;
  PendingId last_pending_ = 0;
  Timestamp clock_ = 0;  // Never goes back, so that nothing expired returns.
  std::array<Timestamp, kCoordinatorSkews.size()> last_timestamps_{};
  std::vector<std::function<void(const RowChange&)>> row_observers_;
  std::vector<std::function<void(const SchemaChange&)>> schema_observers_;
};

inline std::string_view KeyspaceOf(std::string_view table) {
  return table.substr(0, table.find('.'));
}

}  // namespace detsim::cassandra

#endif  // DETSIM_CASSANDRA_DATABASE_H_
