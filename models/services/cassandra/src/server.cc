#include "detsim/cassandra/server.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>
#include <utility>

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
class Coordinator {
 public:
  Coordinator(Env& env, Database& database, const ServerOptions& options)
      : env_(env), database_(database), options_(options), mutex_(env, "late writes"), late_(env) {}

  absl::Status Run() {
    for (const Database::PendingId id : database_.Pending()) database_.Finish(id, Now());
    RpcServer server(env_, kPort);
    server.Handle(kSelectMethod, std::bind_front(&Coordinator::Read, this));
    server.Handle(kWriteMethod, [this](const Mutation& mutation, Written& result) {
      return Mutate(std::array{&mutation}, result);
    });
    server.Handle(kBatchMethod, [this](const Batch& batch, Written& result) {
      return Mutate(MutationsOf(batch), result);
    });
    server.Handle(kSchemaMethod,
                  [this](const SchemaChange& change, Written&) { return ChangeSchema(change); });
    server.Handle(kListMethod, std::bind_front(&Coordinator::List, this));
    server.Handle(kClockMethod, [this](const ReadClock&, Clock& clock) {
      clock.set_micros(Now());
      return absl::OkStatus();
    });
    return server.Run();
  }

 private:
  Timestamp Now() { return ToTimestamp(env_.WallNow()); }

  absl::Status ChooseReadFate() {
    const std::uint32_t fate = env_.Choose("read fails", kReadFates);
    if (fate == kAnswered) return absl::OkStatus();
    return fate == kReadUnavailable ? Unavailable() : TimedOut();
  }

  std::uint32_t ChooseWriteFate() {
    const std::uint32_t fate = env_.Choose("write fails", kAppliedLater + kDelayDivisors.size());
    if (fate == kAppliedButTimesOut) env_.Log(Severity::kDebug, "applies the write all the same");
    if (fate == kNeverApplied) env_.Log(Severity::kDebug, "will never apply the write");
    if (fate >= kAppliedLater)
      env_.Log(Severity::kDebug, "will apply the write in ", DelayOf(fate));
    return fate;
  }

  Duration DelayOf(std::uint32_t fate) const {
    return options_.max_write_delay / kDelayDivisors.at(fate - kAppliedLater);
  }

  // What the client hears of a write that is valid.
  static absl::Status AnswerFor(std::uint32_t fate) {
    if (fate == kAcknowledged) return absl::OkStatus();
    return fate == kWriteUnavailable ? Unavailable() : TimedOut();
  }

  absl::Status Read(const Select& select, Rows& reply) {
    DETSIM_RETURN_IF_ERROR(ChooseReadFate());
    const Range range = RangeOf(select);
    const WallTime now = env_.WallNow();
    ReplicaLag lag;
    if (select.one_replica()) {
      lag.since = ToTimestamp(now - options_.max_replica_lag);
      const int changes = database_.CountRecentChanges(range, lag.since);
      if (changes > 0) lag.missed = env_.Choose("stale read", 1U << changes);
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
    for (std::string& name : request.has_tables_of() ? database_.Tables(request.tables_of() + ".")
                                                     : database_.Keyspaces()) {
      reply.add_names(std::move(name));
    }
    return absl::OkStatus();
  }

  absl::Status Mutate(Mutations mutations, Written& result) {
    const std::uint32_t fate = ChooseWriteFate();
    if (fate == kWriteUnavailable || fate == kNeverApplied) return AnswerFor(fate);
    const std::size_t first_part = ChooseFirstPart(mutations);
    if (fate < kAppliedLater && first_part == 0) {
      DETSIM_RETURN_IF_ERROR(database_.Apply(mutations, Now(), result));
      return AnswerFor(fate);
    }
    DETSIM_RETURN_IF_ERROR(database_.Validate(mutations));
    const Database::PendingId rest = database_.Defer(mutations, first_part, Now());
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
    return env_.Choose("batch is seen in part", static_cast<std::uint32_t>(mutations.size()));
  }

  absl::Status ChangeSchema(const SchemaChange& change) {
    const std::uint32_t fate = ChooseWriteFate();
    if (fate <= kAppliedButTimesOut) DETSIM_RETURN_IF_ERROR(database_.ChangeSchema(change));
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
  return Coordinator(env, storage.database(), options).Run();
}

}  // namespace detsim::cassandra
