#ifndef DETSIM_CASSANDRA_CLIENT_H_
#define DETSIM_CASSANDRA_CLIENT_H_

#include <chrono>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "detsim/cassandra/decoded_rows.h"
#include "detsim/cassandra/row.h"
#include "detsim/cassandra/statement.h"
#include "detsim/env.h"
#include "detsim/rpc.h"
#include "detsim/status_macros.h"

namespace detsim::cassandra {

inline constexpr std::uint16_t kPort = 9042;

// Each call is one request, is never retried, and blocks until it is answered. `label` says what
// the statement is for ("renew lease"). Any number of tasks may share a client. Calls fail with:
//
//   UNAVAILABLE        too few replicas were alive, and nothing was written
//   DEADLINE_EXCEEDED  a write, even a conditional one, has been applied, will be, or never will
//   CANCELLED          the same
//   NOT_FOUND          no such table or keyspace
//   INVALID_ARGUMENT   Cassandra would not accept the statement
class Client {
 public:
  Client(Env& env, std::string_view host, Duration timeout = std::chrono::seconds(12));

  // Empty if there is no such row.
  absl::StatusOr<std::optional<Row>> Get(const Label& label, const Key& key,
                                         Consistency consistency = Consistency::kQuorum,
                                         Location where = Location::current()) const;
  absl::StatusOr<std::vector<Row>> Read(const Label& label, const Query& query,
                                        Location where = Location::current()) const;

  // The same, with each row passed through `kDecode`, which must depend on nothing else and must
  // not throw.
  template <auto kDecode>
  absl::StatusOr<std::optional<Decoded<kDecode>>> GetAs(
      const Label& label, const Key& key, Consistency consistency = Consistency::kQuorum,
      Location where = Location::current()) const {
    std::optional<Decoded<kDecode>> value;
    const auto take = [&](std::string_view text) {
      if (!text.empty()) value = DecodeRows<kDecode>(text).front();
    };
    DETSIM_RETURN_IF_ERROR(Fetch(label, QueryOf(key, consistency), key.clustering, take, where));
    return value;
  }
  template <auto kDecode>
  absl::StatusOr<std::vector<Decoded<kDecode>>> ReadAs(const Label& label, const Query& query,
                                                       Location where = Location::current()) const {
    std::vector<Decoded<kDecode>> values;
    const auto take = [&](std::string_view text) { values = DecodeRows<kDecode>(text); };
    DETSIM_RETURN_IF_ERROR(Fetch(label, query, std::nullopt, take, where));
    return values;
  }

  // Writes at quorum. Fails with FAILED_PRECONDITION if the write has a condition that is false.
  absl::Status Execute(const Label& label, const Write& write,
                       Location where = Location::current()) const;
  // The same, but a false condition is an outcome and not an error.
  absl::StatusOr<Outcome> CompareAndSet(const Label& label, const Write& write,
                                        Location where = Location::current()) const;

  // A logged batch: in the end all of it is applied or none, but readers may see a part.
  absl::Status ExecuteBatch(const Label& label, std::span<const Write> writes,
                            Location where = Location::current()) const;
  // A batch with conditions, which must stay within one partition. It is applied in one step, if
  // all of them hold.
  absl::StatusOr<Outcome> CompareAndSetBatch(const Label& label, std::span<const Write> writes,
                                             Location where = Location::current()) const;

  // Creating what exists fails with ALREADY_EXISTS. Dropping what does not exist succeeds. A
  // dropped table's rows are lost, and later requests reach whichever table then has its name.
  absl::Status CreateKeyspace(const Label& label, std::string_view keyspace,
                              Location where = Location::current()) const;
  absl::Status DropKeyspace(const Label& label, std::string_view keyspace,
                            Location where = Location::current()) const;
  absl::Status CreateTable(const Label& label, std::string_view table,
                           Location where = Location::current()) const;
  absl::Status DropTable(const Label& label, std::string_view table,
                         Location where = Location::current()) const;

  // In token order, which is as good as none.
  absl::StatusOr<std::vector<std::string>> ListKeyspaces(
      const Label& label, Location where = Location::current()) const;
  // As "keyspace.table", sorted.
  absl::StatusOr<std::vector<std::string>> ListTables(const Label& label, std::string_view keyspace,
                                                      Location where = Location::current()) const;

  // Cassandra's wall clock.
  absl::StatusOr<Timestamp> Now(const Label& label, Location where = Location::current()) const;

 private:
  static Query QueryOf(const Key& key, Consistency consistency) {
    return {.table = key.table, .partition = key.partition, .consistency = consistency};
  }
  // Passes `take` the text of the rows, or with `clustering` of that one row.
  absl::Status Fetch(const Label& label, const Query& query,
                     std::optional<std::string_view> clustering,
                     absl::FunctionRef<void(std::string_view)> take, Location where) const;
  absl::Status ChangeSchema(const Label& label, SchemaChange::Kind kind, std::string_view name,
                            Location where) const;
  absl::StatusOr<std::vector<std::string>> List(const Label& label, const ListNames& request,
                                                Location where) const;

  RpcClient rpc_;
  Duration timeout_;
};

}  // namespace detsim::cassandra

#endif  // DETSIM_CASSANDRA_CLIENT_H_
