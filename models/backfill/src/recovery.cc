#include "recovery.h"

#include <algorithm>
#include <chrono>
#include <optional>
#include <utility>

#include "catalog.h"
#include "detsim/status_macros.h"
#include "sweep.h"

namespace detsim::backfill {
namespace {

// A build whose heartbeat is older counts as abandoned.
constexpr Duration kStaleAfter = std::chrono::seconds(120);

}  // namespace

Recovery::Recovery(const Context& context, Queue& queue)
    : context_(context),
      queue_(queue),
      alarm_(context.env, "recovery wake"),
      backfills_mutex_(context.env, "backfills"),
      control_mutex_(context.env, "worker control") {}

void Recovery::Start(const std::string& scope, Duration waited) {
  const MutexLock lock(control_mutex_);
  if (!worker_.finished() && scope == scope_) return;
  StopWorker();
  scope_ = scope;
  context_.env.Log(Severity::kInfo, kLogWorkerStarted, scope.empty() ? kLogAnyAccount : scope);
  worker_ = context_.env.Spawn("recovery", [this, waited] { RunWorker(waited); });
}

void Recovery::Stop() {
  const MutexLock lock(control_mutex_);
  StopWorker();
}

void Recovery::StopWorker() {
  if (worker_.finished()) return;
  {
    // As with a shared stop token, all tasks learn of the stop at once.
    const MutexLock lock(backfills_mutex_);
    worker_.Cancel();
    if (context_.behaviour.cancel_backfills) {
      for (Backfill& backfill : backfills_) backfill.task.Cancel();
    }
    context_.env.Log(Severity::kInfo, kLogWorkerStopping);
  }
  worker_.Stop();
}

void Recovery::RunWorker(Duration waited) {
  Env& env = context_.env;
  const Duration interval = context_.config.pass_interval;
  Instant next_sweep = After(env.Now(), interval - waited);
  // 1. Wait for a wake, a stop or the interval. There is no pass at start-up.
  for (Duration wait = interval - waited; alarm_.Wait(wait).ok(); wait = interval) {
    const bool sweep = env.Now() >= next_sweep;
    if (sweep) next_sweep = After(env.Now(), interval);
    context_.LogFailure("finish a pass", Pass(sweep));
  }
  if (context_.behaviour.await_backfills) AwaitBackfills();
  env.Log(Severity::kInfo, kLogWorkerReturned);
}

absl::Status Recovery::Pass(bool sweep) {
  // 2. List the accounts' keyspaces.
  DETSIM_ASSIGN_OR_RETURN(const std::vector<std::string> accounts,
                          ListAccounts(context_, "recovery lists keyspaces"));
  for (const std::string& account : accounts) {
    if (context_.behaviour.keep_to_scope && !scope_.empty() && account != scope_) continue;
    DETSIM_RETURN_IF_ERROR(context_.env.Interruption());
    context_.LogFailure("recover a keyspace", RecoverKeyspace(account));
    if (sweep) context_.LogFailure("sweep a keyspace", SweepKeyspace(context_, queue_, account));
  }
  return absl::OkStatus();
}

absl::Status Recovery::RecoverKeyspace(const std::string& account) {
  // 3. Find the stale indexes, of all accounts.
  DETSIM_ASSIGN_OR_RETURN(
      std::vector<Index> indexes,
      ListIndexes(context_, "recovery lists indexes", std::nullopt, cassandra::Consistency::kOne));
  std::erase_if(indexes, [this](const Index& index) { return !IsStale(index); });
  for (const Index& index : indexes) {
    DETSIM_RETURN_IF_ERROR(context_.env.Interruption());
    if (context_.behaviour.skip_own_builds && IsBuilding(index)) continue;
    const absl::Status status = RecoverIndex(account, index);
    context_.env.Sometimes("two recoveries race for an index", absl::IsFailedPrecondition(status));
    context_.LogFailure("recover an index", status);
  }
  return absl::OkStatus();
}

absl::Status Recovery::RecoverIndex(const std::string& account, const Index& index) {
  // 4. Skip it if its table is missing or another account's. Only then parse the definition.
  DETSIM_ASSIGN_OR_RETURN(const std::optional<cassandra::Row> table,
                          context_.db.Get("recovery reads table", {kTableCatalog, index.table},
                                          cassandra::Consistency::kOne));
  if (!table) return absl::OkStatus();
  if (context_.behaviour.skip_foreign_indexes && !table->cells.Is("account", account)) {
    return absl::OkStatus();
  }
  DETSIM_ASSIGN_OR_RETURN(const std::string_view attribute, ParseDefinition(index.definition));

  // 5. Give it an empty data table and a hold.
  Build build{account, index, std::string(attribute)};
  DETSIM_RETURN_IF_ERROR(PrepareBuild(context_, build));

  // 6. Start a backfill, and go on without waiting.
  return StartBackfill(std::move(build));
}

bool Recovery::IsStale(const Index& index) const {
  if (index.active) return false;
  return !index.heartbeat ||
         std::chrono::microseconds(context_.WallNow() - *index.heartbeat) > kStaleAfter;
}

bool Recovery::IsBuilding(const Index& index) {
  const MutexLock lock(backfills_mutex_);
  return std::ranges::any_of(backfills_, [&](const Backfill& backfill) {
    return backfill.index_id == index.id && !backfill.task.finished();
  });
}

absl::Status Recovery::StartBackfill(Build build) {
  const MutexLock lock(backfills_mutex_);
  DETSIM_RETURN_IF_ERROR(context_.env.Interruption());
  std::erase_if(backfills_, [](const Backfill& backfill) { return backfill.task.finished(); });
  Backfill& backfill = backfills_.emplace_back(Backfill{build.index.id});
  backfill.task = context_.env.Spawn(
      Concat("backfill-", backfill.index_id),
      [this, build = std::move(build)] { RunBackfill(context_, queue_, build); });
  return absl::OkStatus();
}

void Recovery::AwaitBackfills() {
  const MutexLock lock(backfills_mutex_);
  for (Backfill& backfill : backfills_) {
    context_.env.Uninterrupted([&] { backfill.task.Join().IgnoreError(); });
  }
}

}  // namespace detsim::backfill
