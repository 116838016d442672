#include "process/pool.h"

#include <algorithm>
#include <list>
#include <map>
#include <memory>
#include <utility>

#include "detsim/status_macros.h"
#include "detsim/text.h"
#include "process/autopsy.h"
#include "process/interrupt.h"

namespace detsim::runner {
namespace {

using PoolClock = std::chrono::steady_clock;

// Long enough to hide the trip to the parent, and short enough to stop promptly.
constexpr Duration kBatchTime = std::chrono::milliseconds(25);
constexpr std::uint64_t kLargestBatch = 65'536;

class Pool {
 public:
  Pool(const PoolOptions& options, absl::FunctionRef<void(const Stretch&)> commit)
      : options_(options),
        commit_(commit),
        committed_(options.start),
        next_(options.start),
        end_(options.work.seeds.count) {}

  absl::Status Run() {
    while (committed_ < end_) {
      if (Interrupted()) return absl::CancelledError("interrupted");
      DETSIM_RETURN_IF_ERROR(Dispatch());
      if (Busy() == 0) break;  // Out of time.
      std::vector<Child*> children;
      for (const Slot& slot : slots_) children.push_back(&slot.worker->child());
      Child::Await(children);
      for (Slot& slot : slots_) DETSIM_RETURN_IF_ERROR(Collect(slot));
      slots_.remove_if([](const Slot& slot) { return slot.worker->retired(); });
      CommitInOrder();
      if (options_.on_wake) options_.on_wake();
    }
    return absl::OkStatus();
  }

 private:
  struct PendingRecheck {
    std::uint64_t stretch;  // Its first position.
    proto::RunOutcome expected;
  };
  struct Slot {
    std::unique_ptr<Worker> worker;
    PoolClock::time_point assigned;
    std::optional<PendingRecheck> recheck;
  };
  struct Uncommitted {
    Stretch stretch;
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

  absl::Status Collect(Slot& slot) {
    const std::optional<Batch> batch = slot.worker->batch();
    DETSIM_ASSIGN_OR_RETURN(std::optional<BatchResult> result, slot.worker->Collect());
    if (!result) return absl::OkStatus();
    if (slot.recheck) {
      FinishRecheck(*slot.recheck, *result);
    } else {
      AdaptBatchSize(result->tally.runs(), PoolClock::now() - slot.assigned);
      FinishBatch(*batch, *std::move(result));
    }
    return absl::OkStatus();
  }

  void AdaptBatchSize(std::uint64_t runs, Duration took) {
    const auto fitting =
        static_cast<std::uint64_t>(kBatchTime * runs / std::max(took, Duration(1)));
    batch_size_ = std::clamp<std::uint64_t>(fitting, 1, std::min(2 * batch_size_, kLargestBatch));
  }

  void FinishBatch(Batch batch, BatchResult result) {
    const std::uint64_t runs = result.tally.runs();
    if (runs < batch.count) leftovers_[batch.begin + runs] = batch.count - runs;
    Uncommitted& done = uncommitted_[batch.begin];
    done.stretch.tally = std::move(result.tally);
    for (proto::RunOutcome& outcome : result.outcomes) {
      const std::uint64_t position = options_.work.seeds.PositionOf(outcome.seed());
      const bool ends = outcome.has_failure() && options_.work.ends_search(outcome.failure());
      if (ends) end_ = std::min(end_, position + 1);
      if (position < end_ && NeedsRecheck(outcome)) {
        ++done.rechecks_left;
        rechecks_[position] = {batch.begin, outcome};
      }
      if (outcome.has_failure()) done.stretch.failures.push_back(std::move(outcome));
    }
  }

  bool NeedsRecheck(const proto::RunOutcome& outcome) const {
    if (!outcome.has_failure()) return options_.recheck != Recheck::kNothing;
    return options_.recheck == Recheck::kSampleAndFailures && !IsSlowToFail(outcome.failure());
  }

  void FinishRecheck(const PendingRecheck& recheck, const BatchResult& result) {
    Uncommitted& waiting = uncommitted_.at(recheck.stretch);
    --waiting.rechecks_left;
    if (result.outcomes.empty() || DependsOnMachine(result.outcomes.front().failure())) return;
    std::optional<Mismatch>& mismatch = waiting.stretch.mismatch;
    if (SameRun(recheck.expected, result.outcomes.front())) {
      ++waiting.stretch.rechecked;
    } else if (!mismatch || recheck.expected.seed() < mismatch->first.seed()) {
      mismatch = {recheck.expected, result.outcomes.front()};
    }
  }

  void CommitInOrder() {
    while (committed_ < end_) {
      const auto next = uncommitted_.find(committed_);
      if (next == uncommitted_.end() || next->second.rechecks_left != 0) return;
      Stretch& stretch = next->second.stretch;
      committed_ += stretch.tally.runs();
      if (stretch.mismatch) {
        end_ = committed_;
        std::erase_if(stretch.failures, [&](const proto::RunOutcome& failure) {
          return failure.seed() >= stretch.mismatch->first.seed();
        });
      }
      if (committed_ >= end_) slots_.clear();  // What the workers still do is of no use.
      commit_(stretch);
      uncommitted_.erase(next);
    }
  }

  const PoolOptions& options_;
  absl::FunctionRef<void(const Stretch&)> commit_;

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

std::string Mismatch::Words() const {
  return Concat("The same run was made twice, and went two ways.\nFirst it ", OutcomeWords(first),
                ".\nIn a fresh process it ", OutcomeWords(again), ".");
}

absl::Status RunPool(const PoolOptions& options, absl::FunctionRef<void(const Stretch&)> commit) {
  return Pool(options, commit).Run();
}

}  // namespace detsim::runner
