#include "detsim/cassandra/client.h"

#include <algorithm>
#include <utility>

#include "cell_text.h"
#include "detsim/status_macros.h"
#include "methods.h"

namespace detsim::cassandra {
namespace {

ObjectId RowObject(const Key& key) {
  const ObjectId partition = ObjectNamed(key.partition, ObjectNamed(key.table));
  return key.clustering.empty() ? partition : ObjectNamed(key.clustering, partition);
}

ObjectId RowObject(const Mutation& mutation) {
  return RowObject({mutation.table(), mutation.partition(), mutation.clustering()});
}

Select SelectOf(const Query& query) {
  Select select;
  select.mutable_table()->assign(query.table);
  if (query.partition) select.mutable_partition()->assign(*query.partition);
  if (query.after) select.mutable_after()->assign(*query.after);
  if (query.until) select.mutable_until()->assign(*query.until);
  if (query.after_token) select.set_after_token(*query.after_token);
  if (query.until_token) select.set_until_token(*query.until_token);
  select.set_limit(query.limit);
  select.set_one_replica(query.consistency == Consistency::kOne);
  select.set_write_times(query.write_times);
  return select;
}

absl::StatusOr<Outcome> OutcomeOf(absl::StatusOr<Written> written) {
  if (!written.ok()) return std::move(written).status();
  Outcome outcome{.applied = !written->refused()};
  if (written->has_current()) {
    outcome.current = Cells::FromText(std::move(*written->mutable_current()));
  }
  return outcome;
}

absl::Status RequireApplied(const Label& label, const absl::StatusOr<Outcome>& outcome) {
  if (!outcome.ok() || outcome->applied) return outcome.status();
  return absl::FailedPreconditionError(Concat("the condition of '", label.text(), "' is false"));
}

}  // namespace

std::vector<Row> RowsIn(const Rows& answer) {
  std::vector<Row> rows;
  if (!answer.rows().empty()) rows.reserve(1 + std::ranges::count(answer.rows(), '|'));
  for (std::string_view text = answer.rows(); !text.empty();) rows.push_back(TakeRow(text));
  return rows;
}

Client::Client(Env& env, std::string_view host, Duration timeout, Retries retries)
    : env_(env), rpc_(env, host, kPort), timeout_(timeout), retries_(retries) {}

template <class Request, class Reply>
absl::StatusOr<Reply> Client::Call(const Method<Request, Reply>& method, const Request& request,
                                   const CallOptions& options, Location where) const {
  absl::StatusOr<Reply> reply = rpc_.Call(method, request, options, where);
  if (options.writes && retries_ == Retries::kOfAnyWrite && env_.Interruption().ok() &&
      env_.Buggify("the driver misses the answer and sends the write again", where)) {
    reply = rpc_.Call(method, request, options, where);
  }
  if (!reply.ok() &&
      (absl::IsDeadlineExceeded(reply.status()) || absl::IsUnavailable(reply.status()))) {
    env_.Log({Severity::kDebug, where}, kLogStatementFailed, options.label.text());
  }
  return reply;
}

absl::StatusOr<std::optional<Row>> Client::Get(const Label& label, const Key& key,
                                               Consistency consistency, Location where) const {
  const Query query{.table = key.table, .partition = key.partition, .consistency = consistency};
  DETSIM_ASSIGN_OR_RETURN(const Rows reply, Fetch(label, query, key.clustering, where));
  std::string_view text = reply.rows();
  if (text.empty()) return std::nullopt;
  return TakeRow(text);
}

absl::StatusOr<std::vector<Row>> Client::Read(const Label& label, const Query& query,
                                              Location where) const {
  DETSIM_ASSIGN_OR_RETURN(const Rows reply, Fetch(label, query, std::nullopt, where));
  return RowsIn(reply);
}

absl::Status Client::Execute(const Label& label, const Write& write, Location where) const {
  return RequireApplied(label, CompareAndSet(label, write, where));
}

absl::StatusOr<Outcome> Client::CompareAndSet(const Label& label, const Write& write,
                                              Location where) const {
  const Mutation& mutation = write.mutation();
  return OutcomeOf(Call(kWriteMethod, mutation, {timeout_, label, RowObject(mutation)}, where));
}

absl::Status Client::ExecuteBatch(const Label& label, std::span<const Write> writes,
                                  Location where) const {
  return RequireApplied(label, CompareAndSetBatch(label, writes, where));
}

absl::StatusOr<Outcome> Client::CompareAndSetBatch(const Label& label,
                                                   std::span<const Write> writes,
                                                   Location where) const {
  if (writes.empty()) return Outcome{.applied = true};
  if (writes.size() == 1) return CompareAndSet(label, writes.front(), where);
  Batch batch;
  for (const Write& write : writes) *batch.add_mutations() = write.mutation();
  return OutcomeOf(
      Call(kBatchMethod, batch, {timeout_, label, RowObject(batch.mutations(0))}, where));
}

absl::Status Client::CreateKeyspace(const Label& label, std::string_view keyspace,
                                    Location where) const {
  return ChangeSchema(label, SchemaChange::CREATE_KEYSPACE, keyspace, where);
}

absl::Status Client::DropKeyspace(const Label& label, std::string_view keyspace,
                                  Location where) const {
  return ChangeSchema(label, SchemaChange::DROP_KEYSPACE, keyspace, where);
}

absl::Status Client::CreateTable(const Label& label, std::string_view table, Location where) const {
  return ChangeSchema(label, SchemaChange::CREATE_TABLE, table, where);
}

absl::Status Client::DropTable(const Label& label, std::string_view table, Location where) const {
  return ChangeSchema(label, SchemaChange::DROP_TABLE, table, where);
}

absl::StatusOr<std::vector<std::string>> Client::ListKeyspaces(const Label& label,
                                                               Location where) const {
  return List(label, {}, where);
}

absl::StatusOr<std::vector<std::string>> Client::ListTables(const Label& label,
                                                            std::string_view keyspace,
                                                            Location where) const {
  ListNames request;
  request.mutable_tables_of()->assign(keyspace);
  return List(label, request, where);
}

absl::StatusOr<Timestamp> Client::Now(const Label& label, Location where) const {
  DETSIM_ASSIGN_OR_RETURN(const Clock clock,
                          Call(kClockMethod, ReadClock(),
                               {timeout_, label, ObjectNamed("clock"), /*writes=*/false}, where));
  return clock.micros();
}

absl::StatusOr<Rows> Client::Fetch(const Label& label, const Query& query,
                                   std::optional<std::string_view> clustering,
                                   Location where) const {
  const ObjectId object = query.partition
                              ? RowObject({query.table, *query.partition, clustering.value_or("")})
                              : ObjectNamed(query.table);
  Select select = SelectOf(query);
  if (clustering) select.mutable_clustering()->assign(*clustering);
  return Call(kSelectMethod, select, {timeout_, label, object, /*writes=*/false}, where);
}

absl::Status Client::ChangeSchema(const Label& label, SchemaChange::Kind kind,
                                  std::string_view name, Location where) const {
  SchemaChange change;
  change.set_kind(kind);
  change.mutable_name()->assign(name);
  return Call(kSchemaMethod, change, {timeout_, label, ObjectNamed(name)}, where).status();
}

absl::StatusOr<std::vector<std::string>> Client::List(const Label& label, const ListNames& request,
                                                      Location where) const {
  const CallOptions options{timeout_, label, ObjectNamed(request.tables_of()), /*writes=*/false};
  DETSIM_ASSIGN_OR_RETURN(const Names names, Call(kListMethod, request, options, where));
  return std::vector<std::string>(names.names().begin(), names.names().end());
}

}  // namespace detsim::cassandra
