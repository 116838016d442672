#include "detsim/cassandra/server.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>
#include <functional>
#include <iterator>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "cell_text.h"
#include "database.h"
#include "detsim/cassandra/client.h"
#include "detsim/mutex.h"
#include "detsim/status_macros.h"
#include "methods.h"

namespace detsim::cassandra {
namespace {

// The values of the choice "read fails".
enum ReadFate : std::uint32_t { kAnswered, kReadUnavailable, kReadTimesOut, kReadFates };

// The values of the choice "write fails". Those from kAppliedLater up select a delay.
enum WriteFate : std::uint32_t {
  kAcknowledged,
  kAppliedButTimesOut,
  kWriteUnavailable,
  kNeverApplied,
  kAppliedLater,
};
constexpr std::array kDelayDivisors = {4096, 256, 16, 4, 1};

// How long the first part of a batch is visible without the rest, when that is acknowledged.
constexpr Duration kBatchGap = std::chrono::milliseconds(100);

absl::Status Unavailable() { return absl::UnavailableError("too few replicas are alive"); }
absl::Status TimedOut() { return absl::DeadlineExceededError("too few replicas answered in time"); }

// Bit 0 of `missed` stands for the latest change.
std::string DescribeStaleRead(std::uint32_t missed) {
  constexpr std::array kChanges = {"last", "second last", "third last", "fourth last"};
  std::string text;
  for (std::size_t i = 0; i < kChanges.size(); ++i) {
    if ((missed >> i & 1) != 0) text += Concat(text.empty() ? "" : " and the ", kChanges[i]);
  }
  return Concat("the replica had missed the ", text, " change to the rows");
}

Range RangeOf(const Select& select) {
  Range range{{.table = select.table(), .limit = select.limit()}};
  if (select.has_partition()) range.query.partition = select.partition();
  if (select.has_partition() && select.has_clustering()) range.only = select.clustering();
  if (select.has_after()) range.query.after = select.after();
  if (select.has_until()) range.query.until = select.until();
  if (select.has_after_token()) range.query.after_token = select.after_token();
  if (select.has_until_token()) range.query.until_token = select.until_token();
  return range;
}

// Puts the faults of a replicated store in front of a Database.
class Cluster {
 public:
  Cluster(Env& env, Database& database, const ServerOptions& options)
      : env_(env), database_(database), options_(options), mutex_(env, "late writes"), late_(env) {}

  absl::Status Run() {
    for (const Database::PendingId id : database_.Pending()) database_.Finish(id, Now());
    RpcServer server(env_, kPort);
    server.Handle(kSelectMethod, std::bind_front(&Cluster::Read, this));
    server.Handle(kWriteMethod, [this](const Mutation& mutation, Written& result) {
      return Mutate(std::array{&mutation}, result);
    });
    server.Handle(kBatchMethod, [this](const Batch& batch, Written& result) {
      return Mutate(MutationsOf(batch), result);
    });
    server.Handle(kSchemaMethod,
                  [this](const SchemaChange& change, Written&) { return ChangeSchema(change); });
    server.Handle(kListMethod, std::bind_front(&Cluster::List, this));
    server.Handle(kClockMethod, [this](const ReadClock&, Clock& clock) {
      clock.set_micros(Now());
      return absl::OkStatus();
    });
    return server.Run();
  }

 private:
  Timestamp Now() { return ToTimestamp(env_.WallNow()); }

  absl::Status ChooseReadFate() {
    const std::uint32_t fate = env_.Choose("read fails", kReadFates, [](std::uint32_t value) {
      return value == kReadUnavailable ? "too few replicas were alive for the read"
                                       : "the read timed out";
    });
    if (fate == kAnswered) return absl::OkStatus();
    return fate == kReadUnavailable ? Unavailable() : TimedOut();
  }

  std::uint32_t ChooseWriteFate() {
    return env_.Choose("write fails", kAppliedLater + kDelayDivisors.size(),
                       [this](std::uint32_t fate) { return DescribeWriteFate(fate); });
  }

  std::string DescribeWriteFate(std::uint32_t fate) const {
    if (fate == kWriteUnavailable) return "too few replicas were alive, and nothing was written";
    if (fate == kAppliedButTimesOut) return "the write timed out, but was applied";
    if (fate == kNeverApplied) return "the write timed out, and was never applied";
    return Concat("the write timed out, and was applied ", DelayOf(fate), " later");
  }

  Duration DelayOf(std::uint32_t fate) const {
    return options_.max_write_delay / kDelayDivisors.at(fate - kAppliedLater);
  }

  // Which coordinator takes a write. That matters only if its clock is read.
  std::size_t ChooseCoordinator(Mutations mutations) {
    if (std::ranges::all_of(mutations, &Mutation::has_timestamp)) return 0;
    return env_.Choose("coordinator", kCoordinatorSkews.size(), [](std::uint32_t coordinator) {
      const Duration skew = kCoordinatorSkews.at(coordinator);
      return Concat("a coordinator whose clock was ", std::chrono::abs(skew),
                    skew > Duration::zero() ? " ahead" : " behind", " took the write");
    });
  }

  Timestamp SchemaHorizon() { return ToTimestamp(env_.WallNow() - options_.max_schema_lag); }
  bool ChooseSchemaLag() {
    return env_.Buggify("the coordinator has not heard of a schema change");
  }
  // Whether this request's coordinator has missed the table's creation or drop.
  bool MissesChangeOf(std::string_view table) {
    return database_.ChangedSince(table, SchemaHorizon()) && ChooseSchemaLag();
  }

  absl::Status ResolveTable(std::string_view table) {
    if (!MissesChangeOf(table)) return absl::OkStatus();
    // The replicas ignore a request that carries the id of a table which they have dropped.
    return database_.HasTable(table) ? NoSuchTable(table) : TimedOut();
  }

  // What the client hears of a write that is valid.
  static absl::Status AnswerFor(std::uint32_t fate) {
    if (fate == kAcknowledged) return absl::OkStatus();
    return fate == kWriteUnavailable ? Unavailable() : TimedOut();
  }

  absl::Status Read(const Select& select, Rows& reply) {
    DETSIM_RETURN_IF_ERROR(ChooseReadFate());
    DETSIM_RETURN_IF_ERROR(ResolveTable(select.table()));
    const Range range = RangeOf(select);
    const WallTime now = env_.WallNow();
    ReplicaLag lag;
    if (select.one_replica()) {
      lag.since = ToTimestamp(now - options_.max_replica_lag);
      const int changes = database_.CountRecentChanges(range, lag.since);
      if (changes > 0) lag.missed = env_.Choose("stale read", 1U << changes, DescribeStaleRead);
    }
    return database_.Read(range, ToTimestamp(now), lag, [&](const Row& row) {
      AppendRow(*reply.mutable_rows(), row, select.write_times());
    });
  }

  absl::Status List(const ListNames& request, Names& reply) {
    DETSIM_RETURN_IF_ERROR(ChooseReadFate());
    if (request.has_tables_of() && !database_.HasKeyspace(request.tables_of())) {
      return absl::NotFoundError(Concat("keyspace ", request.tables_of(), " does not exist"));
    }
    for (std::string& name :
         request.has_tables_of() ? KnownTables(request.tables_of() + ".") : database_.Keyspaces()) {
      reply.add_names(std::move(name));
    }
    return absl::OkStatus();
  }

  std::vector<std::string> KnownTables(const std::string& prefix) {
    std::vector<std::string> tables = database_.Tables(prefix);
    const std::vector<std::string> changed = database_.TablesChangedSince(prefix, SchemaHorizon());
    if (changed.empty() || !ChooseSchemaLag()) return tables;
    std::vector<std::string> before;
    std::ranges::set_symmetric_difference(tables, changed, std::back_inserter(before));
    return before;
  }

  absl::Status Mutate(Mutations mutations, Written& result) {
    for (std::size_t i = 0; i < mutations.size(); ++i) {
      if (i > 0 && mutations[i]->table() == mutations[i - 1]->table()) continue;
      DETSIM_RETURN_IF_ERROR(ResolveTable(mutations[i]->table()));
    }
    const std::uint32_t fate = ChooseWriteFate();
    if (fate == kWriteUnavailable || fate == kNeverApplied) return AnswerFor(fate);
    const std::size_t coordinator = ChooseCoordinator(mutations);
    const std::size_t first_part = ChooseFirstPart(mutations);
    if (fate < kAppliedLater && first_part == 0) {
      DETSIM_RETURN_IF_ERROR(database_.Apply(mutations, coordinator, Now(), result));
      return AnswerFor(fate);
    }
    DETSIM_RETURN_IF_ERROR(database_.Validate(mutations));
    const Database::PendingId rest = database_.Defer(mutations, first_part, coordinator, Now());
    if (fate >= kAppliedLater) {
      FinishLater(rest, fate);
    } else {
      DETSIM_RETURN_IF_ERROR(env_.Sleep(kBatchGap, "rest of batch"));
      database_.Finish(rest, Now());
    }
    return AnswerFor(fate);
  }

  // How many of a batch's writes readers see early. A batch within one partition is never split.
  std::size_t ChooseFirstPart(Mutations mutations) {
    const auto elsewhere = [&](const Mutation* mutation) {
      return mutation->partition() != mutations.front()->partition() ||
             mutation->table() != mutations.front()->table();
    };
    if (mutations.size() < 2 || std::ranges::none_of(mutations, elsewhere)) return 0;
    return env_.Choose("batch is seen in part", static_cast<std::uint32_t>(mutations.size()),
                       [&](std::uint32_t early) {
                         return Concat(early, " of the batch's ", mutations.size(),
                                       " writes could be seen before the rest");
                       });
  }

  absl::Status ChangeSchema(const SchemaChange& change) {
    // A coordinator that has missed the opposite change finds nothing to do.
    const bool exists = database_.HasTable(change.name());
    if (change.kind() == (exists ? SchemaChange::DROP_TABLE : SchemaChange::CREATE_TABLE) &&
        MissesChangeOf(change.name())) {
      return exists ? absl::OkStatus() : AlreadyExists(change.name());
    }
    const std::uint32_t fate = ChooseWriteFate();
    if (fate <= kAppliedButTimesOut) DETSIM_RETURN_IF_ERROR(database_.ChangeSchema(change, Now()));
    if (fate >= kAppliedLater) FinishLater(database_.Defer(change), fate);
    return AnswerFor(fate);
  }

  void FinishLater(Database::PendingId id, std::uint32_t fate) {
    const Duration delay = DelayOf(fate);
    const MutexLock lock(mutex_);
    late_.Spawn("late-write", [this, id, delay] {
      if (!env_.Sleep(delay, "late write").ok()) return;
      env_.Log(Severity::kDebug, "applies the write that timed out ", delay, " ago");
      database_.Finish(id, Now());
    });
  }

  Env& env_;
  Database& database_;
  const ServerOptions options_;
  Mutex mutex_;  // Guards `late_`.
  TaskGroup late_;
};

}  // namespace

absl::Status Serve(Env& env, Storage& storage, const ServerOptions& options) {
  return Cluster(env, storage.database(), options).Run();
}

}  // namespace detsim::cassandra
