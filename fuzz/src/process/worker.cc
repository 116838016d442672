#include "process/worker.h"

#include <algorithm>
#include <bit>
#include <stdexcept>
#include <unordered_map>
#include <utility>

#include "detsim/internal/sim_access.h"
#include "detsim/reports/summary.h"
#include "detsim/reports/wording.h"
#include "detsim/status_macros.h"
#include "detsim/text.h"

namespace detsim::runner {
namespace {

// The 1st, 2nd, 4th, 8th ... run, so that short sweeps are covered too, and then every 4,096th.
bool IsInSample(std::uint64_t position) {
  return std::has_single_bit(position + 1) || (position + 1) % 4096 == 0;
}

}  // namespace

// The child's side.
class Worker::Loop {
 public:
  Loop(const Work& work, Role role, Counters& counters, Uplink& uplink)
      : work_(work), role_(role), counters_(counters), uplink_(uplink) {}

  void Run() {
    const std::uint64_t retire_at = std::min(kRetireAtMib, work_.limits.memory_mib / 4);
    for (bool retiring = false; !retiring;) {
      std::array<std::uint64_t, 3> batch = {};
      uplink_.Receive(batch);
      counters_.corpus_entry = batch[2];
      bool wanted = true;
      for (std::uint64_t i = 0; i < batch[1] && wanted && !retiring; ++i) {
        wanted = RunOne(batch[0] + i);
        retiring = spent_ || ResidentGrowthMib() >= retire_at;
      }
      retiring = retiring || role_ != Role::kSearch;
      uplink_.Send(Frame::kBatchDone, retiring ? "." : "");
      uplink_.Flush();
    }
  }

 private:
  // Whether to go on.
  bool RunOne(std::uint64_t position) {
    const std::uint64_t seed = work_.seeds.At(position);
    const bool is_recheck = role_ == Role::kRecheck;
    if (work_.choose_entry && !is_recheck) counters_.corpus_entry = work_.choose_entry(seed);
    WatchRun(true);
    const Verdict verdict = work_.run({seed, counters_.corpus_entry, is_recheck});
    WatchRun(false);
    spent_ = internal::SimAccess::SpentProcess(verdict);
    for (const SometimesCheck& check : verdict.sometimes) {
      counters_.reached[IndexOf(check.name)] += check.reached ? 1 : 0;
    }
    counters_.sums.Add(verdict);
    if (!verdict.failure && !is_recheck && !IsInSample(position)) return true;
    proto::RunOutcome outcome = OutcomeOf(verdict);
    outcome.set_seed(seed);
    outcome.set_corpus_entry(counters_.corpus_entry);
    uplink_.Send(Frame::kOutcome, outcome);
    return !verdict.failure || !work_.ends_search(outcome.failure());
  }

  std::size_t IndexOf(const Label& name) {
    const auto [entry, is_new] = indexes_.try_emplace(name.hash(), indexes_.size());
    if (entry->second == kMostSometimesChecks) {
      throw std::length_error(
          Concat("it has more than ", kMostSometimesChecks, " sometimes-checks"));
    }
    if (is_new) uplink_.Send(Frame::kSometimes, name.text());
    return entry->second;
  }

  const Work& work_;
  Role role_;
  Counters& counters_;
  Uplink& uplink_;
  bool spent_ = false;
  std::unordered_map<std::uint64_t, std::size_t> indexes_;
};

absl::StatusOr<std::unique_ptr<Worker>> Worker::Start(const Work& work, Role role) {
  std::unique_ptr<Worker> worker(new Worker(work.seeds));
  const ChildOptions options = {
      .limits = work.limits, .keep_stdout = false, .scramble_heap = role == Role::kRecheck};
  DETSIM_ASSIGN_OR_RETURN(worker->child_, Child::Start(options, [&](Uplink& uplink) {
                            Loop(work, role, *worker->counters_, uplink).Run();
                          }));
  return worker;
}

void Worker::Assign(Batch batch) {
  batch_ = batch;
  child_->Tell(std::array{batch.begin, batch.count, batch.corpus_entry});
}

absl::StatusOr<std::optional<BatchResult>> Worker::Collect() {
  absl::Status status;
  bool done = false;
  child_->Read([&](Frame kind, std::string_view payload) {
    if (kind == Frame::kOutcome) ParseFrame(payload, outcomes_.emplace_back());
    if (kind == Frame::kSometimes) sometimes_.push_back(reports::ValidUtf8(payload));
    if (kind == Frame::kError && batch_) {
      const std::uint64_t seed = seeds_.At(batch_->begin + counters_->sums.runs);
      status = ErrorInFrame(Concat(payload, " (seed ", seed, ")"));
    }
    if (kind == Frame::kBatchDone) {
      done = true;
      retired_ = !payload.empty();
    }
  });
  DETSIM_RETURN_IF_ERROR(status);
  if (!batch_ || (!done && !child_->ended())) return std::nullopt;
  return TakeResult(/*died=*/!done);
}

BatchResult Worker::TakeResult(bool died) {
  const Batch batch = *std::exchange(batch_, std::nullopt);
  BatchResult result = {std::exchange(counters_->sums, {}).ToTally(), std::exchange(outcomes_, {})};
  for (std::size_t i = 0; i < sometimes_.size(); ++i) {
    (*result.tally.mutable_sometimes())[sometimes_[i]] = std::exchange(counters_->reached[i], 0);
  }
  if (died && result.tally.runs() < batch.count) {
    Ending death = child_->Death();
    death.outcome.set_seed(seeds_.At(batch.begin + result.tally.runs()));
    death.outcome.set_corpus_entry(counters_->corpus_entry);
    reports::AddTally(death.tally, result.tally);
    result.outcomes.push_back(std::move(death.outcome));
  }
  return result;
}

}  // namespace detsim::runner
