#include "detsim/internal/process/worker_pool.h"

#include <algorithm>
#include <list>
#include <map>
#include <memory>
#include <utility>

#include "detsim/internal/process/diagnose_exit.h"
#include "detsim/internal/process/interrupt.h"
#include "detsim/status_macros.h"
#include "detsim/text.h"

namespace detsim::runner {
namespace {

using PoolClock = std::chrono::steady_clock;

// Long enough to hide the trip to the parent, and short enough to stop promptly.
constexpr Duration kBatchTime = std::chrono::milliseconds(25);
constexpr std::uint64_t kLargestBatch = 65'536;

class WorkerPool {
 public:
  WorkerPool(const WorkerPoolOptions& options,
             absl::FunctionRef<void(const SeedRangeResult&)> commit)
      : options_(options),
        commit_(commit),
        committed_(options.start),
        next_(options.start),
        end_(options.work.seeds.count) {}

  absl::Status Run() {
    while (committed_ < end_) {
      if (Interrupted()) return absl::CancelledError("interrupted");
      DETSIM_RETURN_IF_ERROR(Dispatch());
      if (Busy() == 0) return CommitAtDeadline();
      std::vector<Child*> children;
      for (const Slot& slot : slots_) children.push_back(&slot.worker->child());
      Child::Await(children);
      for (Slot& slot : slots_) Collect(slot);
      slots_.remove_if([](const Slot& slot) { return slot.worker->retired(); });
      DETSIM_RETURN_IF_ERROR(CommitInOrder());
      if (options_.on_wake) options_.on_wake();
    }
    return absl::OkStatus();
  }

 private:
  struct PendingRecheck {
    std::uint64_t range;  // Its first position.
    proto::RunOutcome expected;
  };
  struct Slot {
    std::unique_ptr<Worker> worker;
    PoolClock::time_point assigned;
    std::optional<PendingRecheck> recheck;
  };
  struct Uncommitted {
    SeedRangeResult result;
    absl::Status error;
    int rechecks_left = 0;
  };

  std::ptrdiff_t Busy() const {
    return std::ranges::count_if(slots_,
                                 [](const Slot& s) { return s.worker->batch().has_value(); });
  }

  absl::Status Dispatch() {
    for (std::ptrdiff_t busy = Busy(); busy < options_.jobs; ++busy) {
      if (!rechecks_.empty()) {
        DETSIM_ASSIGN_OR_RETURN(Slot * slot, AddSlot(Worker::Role::kRecheck));
        auto lowest = rechecks_.extract(rechecks_.begin());
        slot->recheck = std::move(lowest.mapped());
        slot->worker->Assign({lowest.key(), 1, slot->recheck->expected.corpus_entry()});
        continue;
      }
      const std::optional<Batch> batch = NextBatch();
      if (!batch) break;
      DETSIM_ASSIGN_OR_RETURN(Slot * slot, IdleSlot());
      slot->assigned = PoolClock::now();
      slot->worker->Assign(*batch);
    }
    return absl::OkStatus();
  }

  std::optional<Batch> NextBatch() {
    if (next_ != options_.start && PoolClock::now() >= options_.deadline) return std::nullopt;
    if (!leftovers_.empty() && leftovers_.begin()->first < end_) {
      const auto lowest = leftovers_.extract(leftovers_.begin());
      return Batch{lowest.key(), lowest.mapped()};
    }
    if (next_ >= end_) return std::nullopt;
    const std::uint64_t share = (end_ - next_ - 1) / static_cast<std::uint64_t>(options_.jobs) + 1;
    const Batch batch = {next_, options_.isolate ? 1 : std::min(batch_size_, share)};
    next_ += batch.count;
    return batch;
  }

  absl::StatusOr<Slot*> IdleSlot() {
    for (Slot& slot : slots_) {
      if (!slot.worker->batch()) return &slot;
    }
    return AddSlot(options_.isolate ? Worker::Role::kOneBatch : Worker::Role::kSearch);
  }

  absl::StatusOr<Slot*> AddSlot(Worker::Role role) {
    DETSIM_ASSIGN_OR_RETURN(std::unique_ptr<Worker> worker, Worker::Start(options_.work, role));
    return &slots_.emplace_back(Slot{std::move(worker)});
  }

  void Collect(Slot& slot) {
    const std::optional<Batch> batch = slot.worker->batch();
    std::optional<BatchResult> result = slot.worker->Collect();
    if (!result) return;
    if (slot.recheck) {
      FinishRecheck(*slot.recheck, *std::move(result));
    } else {
      AdaptBatchSize(result->tally.runs(), PoolClock::now() - slot.assigned);
      FinishBatch(*batch, *std::move(result));
    }
  }

  void AdaptBatchSize(std::uint64_t runs, Duration took) {
    const auto fitting =
        static_cast<std::uint64_t>(kBatchTime * runs / std::max(took, Duration(1)));
    batch_size_ = std::clamp<std::uint64_t>(fitting, 1, std::min(2 * batch_size_, kLargestBatch));
  }

  void FinishBatch(Batch batch, BatchResult result) {
    const std::uint64_t runs = result.tally.runs();
    if (!result.error.ok()) {
      end_ = std::min(end_, batch.begin + runs + 1);
    } else if (runs < batch.count) {
      leftovers_[batch.begin + runs] = batch.count - runs;
    }
    Uncommitted& done = uncommitted_[batch.begin] = {{std::move(result.tally)}, result.error};
    for (RunResult& run : result.runs) {
      const proto::RunOutcome& outcome = run.outcome;
      const std::uint64_t position = options_.work.seeds.PositionOf(outcome.seed());
      const bool ends = outcome.has_failure() && options_.work.ends_search(outcome.failure());
      if (ends) end_ = std::min(end_, position + 1);
      if (position < end_ && NeedsRecheck(outcome)) {
        ++done.rechecks_left;
        rechecks_[position] = {batch.begin, outcome};
      }
      if (outcome.has_failure()) done.result.failures.push_back(std::move(run));
    }
  }

  bool NeedsRecheck(const proto::RunOutcome& outcome) const {
    if (!outcome.has_failure()) return options_.recheck != Recheck::kNothing;
    return options_.recheck == Recheck::kSampleAndFailures && !IsSlowToFail(outcome.failure());
  }

  void FinishRecheck(const PendingRecheck& recheck, BatchResult again) {
    Uncommitted& waiting = uncommitted_.at(recheck.range);
    --waiting.rechecks_left;
    waiting.error.Update(again.error);
    if (again.runs.empty() || DependsOnMachine(again.runs.front().outcome.failure())) return;
    std::optional<Mismatch>& mismatch = waiting.result.mismatch;
    if (SameRun(recheck.expected, again.runs.front().outcome)) {
      waiting.result.rechecked.push_back(recheck.expected);
    } else if (!mismatch || recheck.expected.seed() < mismatch->first.seed()) {
      mismatch = {recheck.expected, std::move(again.runs.front())};
    }
  }

  absl::Status CommitInOrder() {
    while (committed_ < end_) {
      const auto next = uncommitted_.find(committed_);
      if (next == uncommitted_.end() || next->second.rechecks_left != 0) break;
      const Uncommitted done = std::move(uncommitted_.extract(next).mapped());
      committed_ += done.result.tally.runs();
      if (done.result.mismatch || !done.error.ok()) end_ = committed_;
      if (committed_ >= end_) slots_.clear();  // What the workers still do is of no use.
      commit_(done.result);
      DETSIM_RETURN_IF_ERROR(done.error);
    }
    return absl::OkStatus();
  }

  // No more seeds will run, so what was seen past a gap cannot wait for its turn.
  absl::Status CommitAtDeadline() {
    if (PoolClock::now() < options_.deadline) {
      return absl::InternalError(Concat("the workers stopped after ", committed_, " of ", end_,
                                        " seeds; a run may have damaged its worker"));
    }
    for (const auto& [begin, done] : uncommitted_) {
      if (begin >= end_) break;
      commit_(done.result);
      DETSIM_RETURN_IF_ERROR(done.error);
    }
    return absl::OkStatus();
  }

  const WorkerPoolOptions& options_;
  absl::FunctionRef<void(const SeedRangeResult&)> commit_;

  // Positions: all before `committed_` are committed, and none from `next_` on is handed out.
  std::uint64_t committed_;
  std::uint64_t next_;
  std::uint64_t end_;
  std::uint64_t batch_size_ = 1;

  std::list<Slot> slots_;
  // Each by its first position.
  std::map<std::uint64_t, std::uint64_t> leftovers_;  // The rest of batches that were cut short.
  std::map<std::uint64_t, PendingRecheck> rechecks_;
  std::map<std::uint64_t, Uncommitted> uncommitted_;
};

}  // namespace

absl::Status RunWorkerPool(const WorkerPoolOptions& options,
                           absl::FunctionRef<void(const SeedRangeResult&)> commit) {
  return WorkerPool(options, commit).Run();
}

}  // namespace detsim::runner
