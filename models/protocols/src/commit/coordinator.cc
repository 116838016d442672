// A transaction commits when its record is durable here. One of which nothing is known has aborted.

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "detsim/commit/commit.h"
#include "detsim/mutex.h"
#include "detsim/status_macros.h"
#include "journal/journal.h"

namespace detsim::commit {
namespace {

class Coordinator {
 public:
  Coordinator(Env& env, const Config& config, std::uint32_t index)
      : env_(env), config_(config), index_(index) {}

  absl::Status Run() {
    DETSIM_RETURN_IF_ERROR(Recover());
    RpcServer server(env_, kPort);
    server.Handle(kTransact, [this](const Transaction& transaction, Result& result) {
      return Transact(transaction, result);
    });
    server.Handle(kInquire, [this](const Id& id, Decision& decision) {
      decision = DecisionOf(id.number(), FateOf(id.number()));
      return absl::OkStatus();
    });
    const Task serving = env_.Spawn("server", [&] { server.Run().IgnoreError(); });
    const MutexLock lock(disk_mutex_);
    DETSIM_RETURN_IF_ERROR(disk_failed_.Await(disk_mutex_, [&] { return !disk_.ok(); }));
    return disk_;
  }

 private:
  absl::Status Recover() {
    DETSIM_ASSIGN_OR_RETURN(const std::vector<std::string> records, journal_.Recover());
    std::map<std::uint64_t, CoordinatorRecord> commits;
    CoordinatorRecord start;
    for (const std::string& bytes : records) {
      CoordinatorRecord record;
      if (!record.ParseFromString(bytes)) return absl::DataLossError("a record cannot be read");
      start.set_life(std::max(start.life(), record.life()));
      commits[record.number()] = record;
    }
    start.set_life(start.life() + 1);
    DETSIM_RETURN_IF_ERROR(Store(start, "store life", /*syncs=*/true));
    constexpr std::uint64_t kNumbersPerLife = 1'000'000'000;
    if (behaviour_.number_by_life) last_number_ = start.life() * kNumbersPerLife;
    for (const auto& [number, commit] : commits) {
      if (!commit.shards().empty()) BeginTelling(commit);
    }
    return absl::OkStatus();
  }

  absl::Status Transact(const Transaction& transaction, Result& result) {
    CoordinatorRecord commit;
    commit.set_number(Begin());
    for (const Change& change : transaction.changes()) commit.add_shards(change.shard());

    // 1. Every shard votes.
    std::vector<Vote> votes(transaction.changes_size());
    TaskGroup asking(env_);
    for (int i = 0; i < transaction.changes_size(); ++i) {
      asking.Spawn(config_.shards[commit.shards(i)],
                   [&, i] { votes[i] = AskForVote(commit.number(), transaction.changes(i)); });
    }
    DETSIM_RETURN_IF_ERROR(asking.Join());
    if (!std::ranges::all_of(votes, &Vote::yes)) return Abort(commit);

    // 2. The decision is made durable, and only then known.
    const bool logs_first = behaviour_.log_before_telling;
    if (!logs_first) BeginTelling(commit);
    DETSIM_RETURN_IF_ERROR(Store(commit, "store commit", behaviour_.sync_decisions));
    env_.Milestone("decided");
    if (logs_first) BeginTelling(commit);
    result.set_committed(true);
    for (const Vote& vote : votes) result.add_balances(vote.balance());
    return absl::OkStatus();
  }

  Vote AskForVote(std::uint64_t number, const Change& change) {
    Prepare prepare;
    *prepare.mutable_id() = DecisionOf(number, UNDECIDED).id();
    prepare.set_amount(change.amount());
    Vote silence;
    silence.set_yes(!behaviour_.silence_is_no);
    return ClientOf(change.shard())
        .Call(kPrepare, prepare, {.timeout = config_.call_timeout})
        .value_or(silence);
  }

  // A shard that misses this will inquire.
  absl::Status Abort(const CoordinatorRecord& commit) {
    SetFate(commit.number(), ABORTED);
    for (const std::uint32_t shard : commit.shards()) {
      telling_.Spawn(
          Concat("abort at ", config_.shards[shard]),
          [this, shard, number = commit.number()] { Tell(shard, number, ABORTED).IgnoreError(); });
    }
    return absl::OkStatus();
  }

  // 3. Once every shard has made the commit durable, none will ask, and it can be forgotten.
  void BeginTelling(const CoordinatorRecord& commit) {
    SetFate(commit.number(), COMMITTED);
    telling_.Spawn("commit", [this, commit] {
      TaskGroup group(env_);
      for (const std::uint32_t shard : commit.shards()) {
        group.Spawn(config_.shards[shard], [&, shard] {
          while (!Tell(shard, commit.number(), COMMITTED).ok() && behaviour_.remember_until_acked &&
                 env_.Sleep(config_.call_timeout, "tell again").ok()) {
          }
        });
      }
      if (!group.Join().ok()) return;
      CoordinatorRecord end;
      end.set_number(commit.number());
      if (Store(end, "store end", /*syncs=*/false).ok()) SetFate(commit.number(), ABORTED);
    });
  }

  absl::Status Tell(std::uint32_t shard, std::uint64_t number, Fate fate) {
    const Label label = fate == COMMITTED ? Label("commit") : Label("abort");
    return ClientOf(shard)
        .Call(kDecide, DecisionOf(number, fate), {.timeout = config_.call_timeout, .label = label})
        .status();
  }

  std::uint64_t Begin() {
    const MutexLock lock(mutex_);
    fates_[++last_number_] = UNDECIDED;
    return last_number_;
  }

  void SetFate(std::uint64_t number, Fate fate) {
    const MutexLock lock(mutex_);
    fates_[number] = fate;
    if (fate == ABORTED) fates_.erase(number);
  }

  Fate FateOf(std::uint64_t number) {
    const MutexLock lock(mutex_);
    const auto known = fates_.find(number);
    if (known == fates_.end()) return ABORTED;
    return known->second == UNDECIDED && !behaviour_.admit_undecided ? ABORTED : known->second;
  }

  absl::Status Store(const CoordinatorRecord& record, const Label& label, bool syncs) {
    const MutexLock lock(disk_mutex_);
    if (disk_.ok()) disk_ = journal_.Append(record, label);
    if (disk_.ok() && syncs) disk_ = journal_.Sync(label);
    if (!disk_.ok()) disk_failed_.NotifyAll();
    return disk_;
  }

  Decision DecisionOf(std::uint64_t number, Fate fate) const {
    Decision decision;
    decision.mutable_id()->set_coordinator(index_);
    decision.mutable_id()->set_number(number);
    decision.set_fate(fate);
    return decision;
  }

  RpcClient ClientOf(std::uint32_t shard) { return {env_, config_.shards[shard], kPort}; }

  Env& env_;
  const Config& config_;
  const Behaviour& behaviour_ = config_.behaviour;
  const std::uint32_t index_;

  Mutex disk_mutex_{env_, "journal"};  // Guards the next three.
  CondVar disk_failed_{env_, "disk failure"};
  Journal journal_{env_};
  absl::Status disk_;

  Mutex mutex_{env_, "fates"};  // Guards the next two.
  std::uint64_t last_number_ = 0;
  std::map<std::uint64_t, Fate> fates_;

  TaskGroup telling_{env_};
};

}  // namespace

absl::Status RunCoordinator(Env& env, const Config& config, std::uint32_t index) {
  return Coordinator(env, config, index).Run();
}

}  // namespace detsim::commit
