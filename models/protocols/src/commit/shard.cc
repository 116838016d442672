// One account. A transaction holds its lock from the vote until the decision.

#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "detsim/commit/commit.h"
#include "detsim/mutex.h"
#include "detsim/status_macros.h"
#include "journal/journal.h"

namespace detsim::commit {
namespace {

class Shard {
 public:
  Shard(Env& env, const Config& config) : env_(env), config_(config) {}

  absl::Status Run() {
    DETSIM_RETURN_IF_ERROR(Recover());
    RpcServer server(env_, kPort);
    server.Handle(kPrepare,
                  [this](const Prepare& prepare, Vote& vote) { return OnPrepare(prepare, vote); });
    server.Handle(kDecide, [this](const Decision& decision, Done&) { return Settle(decision); });
    const Task serving = env_.Spawn("server", [&] { server.Run().IgnoreError(); });
    return ResolveDoubts();
  }

 private:
  using Key = std::pair<std::uint32_t, std::uint64_t>;

  static Key KeyOf(const Id& id) { return {id.coordinator(), id.number()}; }
  bool IsLockedBy(const Id& id) const {
    return vote_ && KeyOf(vote_->decision().id()) == KeyOf(id);
  }

  absl::Status Recover() {
    DETSIM_ASSIGN_OR_RETURN(const std::vector<std::string> records, journal_.Recover());
    ShardRecord record;
    for (const std::string& bytes : records) {
      if (!record.ParseFromString(bytes)) return absl::DataLossError("a record cannot be read");
      Take(record);
    }
    if (!behaviour_.recover_locks) vote_.reset();
    return absl::OkStatus();
  }

  absl::Status OnPrepare(const Prepare& prepare, Vote& vote) {
    const MutexLock lock(mutex_);
    // Giving up on the lock is what breaks a deadlock between transactions.
    const auto is_free = [&] { return !vote_ || IsLockedBy(prepare.id()); };
    if (!changed_.Await(mutex_, is_free, config_.call_timeout / 3).ok()) return absl::OkStatus();
    DETSIM_RETURN_IF_ERROR(disk_);
    if (behaviour_.refuse_late_prepares && settled_.contains(KeyOf(prepare.id()))) {
      return absl::OkStatus();
    }
    if (!vote_) {
      ShardRecord record;
      *record.mutable_decision()->mutable_id() = prepare.id();
      record.set_balance(balance_ + prepare.amount());
      DETSIM_RETURN_IF_ERROR(Store(record, "store vote", behaviour_.sync_votes));
      env_.Milestone("voted");
    }
    vote.set_yes(true);
    vote.set_balance(vote_->balance());
    return absl::OkStatus();
  }

  // OK tells the coordinator that this shard will never ask about the transaction again.
  absl::Status Settle(const Decision& decision) {
    const MutexLock lock(mutex_);
    DETSIM_RETURN_IF_ERROR(disk_);
    if (!vote_ || (behaviour_.match_decision_to_lock && !IsLockedBy(decision.id()))) {
      return absl::OkStatus();
    }
    ShardRecord record = *vote_;
    record.mutable_decision()->set_fate(decision.fate());
    // An abort that is lost will be presumed.
    return Store(record, "store fate", decision.fate() == COMMITTED && behaviour_.sync_before_ack);
  }

  absl::Status ResolveDoubts() {
    for (;;) {
      DETSIM_ASSIGN_OR_RETURN(const Id id, AwaitDoubt());
      const RpcClient coordinator(env_, config_.coordinators[id.coordinator()], kPort);
      absl::StatusOr<Decision> answer =
          coordinator.Call(kInquire, id, {.timeout = config_.call_timeout, .writes = false});
      if (!answer.ok() && !behaviour_.wait_in_doubt) {
        *answer.emplace().mutable_id() = id;
        answer->set_fate(ABORTED);
      }
      if (answer.ok() && answer->fate() != UNDECIDED) DETSIM_RETURN_IF_ERROR(Settle(*answer));
    }
  }

  // Gives a transaction that has held the lock for too long, or the disk's error.
  absl::StatusOr<Id> AwaitDoubt() {
    const MutexLock lock(mutex_);
    for (;;) {
      DETSIM_RETURN_IF_ERROR(changed_.Await(mutex_, [&] { return vote_ || !disk_.ok(); }));
      DETSIM_RETURN_IF_ERROR(disk_);
      Id id = vote_->decision().id();
      const auto is_over = [&] { return !IsLockedBy(id) || !disk_.ok(); };
      if (!changed_.Await(mutex_, is_over, config_.patience).ok()) return id;
    }
  }

  absl::Status Store(const ShardRecord& record, const Label& label, bool syncs) {
    disk_ = journal_.Append(record, label);
    const absl::Status synced = disk_.ok() && syncs ? journal_.Sync(label) : absl::OkStatus();
    if (behaviour_.exit_on_failed_sync) disk_.Update(synced);
    if (disk_.ok()) Take(record);
    changed_.NotifyAll();
    return disk_;
  }

  void Take(const ShardRecord& record) {
    if (record.decision().fate() == UNDECIDED) {
      vote_ = record;
      return;
    }
    if (record.decision().fate() == COMMITTED) balance_ = record.balance();
    settled_.insert(KeyOf(record.decision().id()));
    vote_.reset();
  }

  Env& env_;
  const Config& config_;
  const Behaviour& behaviour_ = config_.behaviour;
  Mutex mutex_{env_, "shard"};  // Guards the rest.
  CondVar changed_{env_, "account"};
  Journal journal_{env_};
  absl::Status disk_;
  std::int64_t balance_ = 0;
  std::optional<ShardRecord> vote_;  // Of the transaction that holds the lock.
  std::set<Key> settled_;
};

}  // namespace

absl::Status RunShard(Env& env, const Config& config) { return Shard(env, config).Run(); }

}  // namespace detsim::commit
