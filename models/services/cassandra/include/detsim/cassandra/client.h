#ifndef DETSIM_CASSANDRA_CLIENT_H_
#define DETSIM_CASSANDRA_CLIENT_H_

#include <chrono>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "detsim/cassandra/row.h"
#include "detsim/cassandra/statement.h"
#include "detsim/env.h"
#include "detsim/rpc.h"

namespace detsim::cassandra {

inline constexpr std::uint16_t kPort = 9042;

std::vector<Row> RowsIn(const Rows& answer);

// Logged at Severity::kDebug, followed by the label, whenever a call times out or finds Cassandra
// unavailable. Checks can tell from it that a fault has reached the caller.
inline constexpr std::string_view kLogStatementFailed = "the driver gives up on ";

enum class Retries {
  // As a driver does when it loses its connection, the client may send a write a second time, and
  // report only the second answer. The first may have been applied, whatever that says.
  kOfAnyWrite,
  kNone,
};

// Each call blocks until it is answered. `label` says what the statement is for ("renew lease").
// Any number of tasks may share a client. Calls fail with:
//
//   UNAVAILABLE        too few replicas were alive, and this try wrote nothing
//   DEADLINE_EXCEEDED  a write, even a conditional one, has been applied, will be, or never will
//   CANCELLED          the same
//   NOT_FOUND          no such table or keyspace, or none that the coordinator has heard of
//   INVALID_ARGUMENT   Cassandra would not accept the statement
class Client {
 public:
  Client(Env& env, std::string_view host, Duration timeout = std::chrono::seconds(12),
         Retries retries = Retries::kOfAnyWrite);

  // Empty if there is no such row.
  absl::StatusOr<std::optional<Row>> Get(const Label& label, const Key& key,
                                         Consistency consistency = Consistency::kQuorum,
                                         Location where = Location::current()) const;
  absl::StatusOr<std::vector<Row>> Read(const Label& label, const Query& query,
                                        Location where = Location::current()) const;

  // The rows of `query`, or with `clustering` that one row, as they travel. See Decoder.
  absl::StatusOr<Rows> Fetch(const Label& label, const Query& query,
                             std::optional<std::string_view> clustering = std::nullopt,
                             Location where = Location::current()) const;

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
  // dropped table's rows are lost, and so are the writes that it had accepted but not yet applied.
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
  template <class Request, class Reply>
  absl::StatusOr<Reply> Call(const Method<Request, Reply>& method, const Request& request,
                             const CallOptions& options, Location where) const;
  absl::Status ChangeSchema(const Label& label, SchemaChange::Kind kind, std::string_view name,
                            Location where) const;
  absl::StatusOr<std::vector<std::string>> List(const Label& label, const ListNames& request,
                                                Location where) const;

  Env& env_;
  RpcClient rpc_;
  Duration timeout_;
  Retries retries_;
};

}  // namespace detsim::cassandra

#endif  // DETSIM_CASSANDRA_CLIENT_H_
