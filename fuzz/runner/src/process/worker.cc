#include "detsim/internal/process/worker.h"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <stdexcept>
#include <unordered_map>
#include <utility>

#include "detsim/internal/sim_access.h"
#include "detsim/internal/utf8.h"
#include "detsim/reports/format.h"
#include "detsim/reports/summary.h"
#include "detsim/status_macros.h"
#include "detsim/text.h"

namespace detsim::runner {
namespace {

// The 1st, 2nd, 4th, 8th ... run, so that short sweeps are covered too, and then every 4,096th.
bool IsInSample(std::uint64_t position) {
  return std::has_single_bit(position + 1) || (position + 1) % 4096 == 0;
}

}  // namespace

std::uint64_t RetireAtMib(const Limits& limits) {
  constexpr std::uint64_t kMaxGrowthMib = 256;
  return std::min(
      {kMaxGrowthMib, limits.memory_mib / 4, AllocatableMib().value_or(UINT64_MAX) / 4});
}

bool Recover(internal::Leftovers leftovers, std::optional<Snapshot>& snapshot) {
  if (!snapshot) return leftovers == internal::Leftovers::kNone;
  return leftovers != internal::Leftovers::kMappings && snapshot->Restore();
}

// The child's side.
class Worker::Loop {
 public:
  Loop(const Work& work, Role role, Counters& counters, ParentChannel& channel)
      : work_(work), role_(role), counters_(counters), channel_(channel) {}

  // A snapshot restores this object, but not these locals.
  [[gnu::noinline]] void Run() {
    const std::uint64_t retire_at = RetireAtMib(work_.limits);
    std::optional<Snapshot> snapshot;
    if (work_.restores && role_ == Role::kSearch) snapshot.emplace(__builtin_frame_address(0));
    for (bool retiring = false; !retiring;) {
      const Batch batch = channel_.AwaitBatch();
      counters_.corpus_entry = batch.corpus_entry;
      bool wanted = true;
      for (std::uint64_t i = 0; i < batch.count && wanted && !retiring; ++i) {
        wanted = RunOne(batch.begin + i);
        retiring = ResidentGrowthMib() >= retire_at || !Recover(leftovers_, snapshot);
      }
      retiring = retiring || role_ != Role::kSearch;
      channel_.Send(Frame::kBatchDone, retiring ? "." : "");
      channel_.WakeParent();
    }
    ExitChild(EXIT_SUCCESS);
  }

 private:
  // Whether to go on.
  bool RunOne(std::uint64_t position) {
    const std::uint64_t seed = work_.seeds.At(position);
    const bool is_recheck = role_ == Role::kRecheck;
    if (!is_recheck) counters_.corpus_entry = work_.choose(seed).corpus_entry;
    BeginRun();
    const Verdict verdict =
        (is_recheck ? work_.repeat : work_.search)({seed, counters_.corpus_entry});
    EndRun();
    ThrowIfLimitIsToBlame(verdict);
    leftovers_ = internal::SimAccess::LeftoversOf(verdict);
    for (const SometimesCheck& check : verdict.sometimes) {
      counters_.reached[IndexOf(check.name)] += check.reached ? 1 : 0;
    }
    counters_.sums.Add(verdict);
    if (!verdict.failure && !is_recheck && !IsInSample(position)) return true;
    proto::RunOutcome outcome = OutcomeOf(verdict);
    outcome.set_seed(seed);
    outcome.set_corpus_entry(counters_.corpus_entry);
    channel_.Send(Frame::kOutcome, outcome);
    return !verdict.failure || !work_.ends_search(outcome.failure());
  }

  std::size_t IndexOf(const Label& name) {
    for (std::size_t i = indexes_.size(); i < counters_.checks; ++i) {
      indexes_[counters_.check_hashes[i]] = i;  // A snapshot has made it forget.
    }
    const auto [entry, is_new] = indexes_.try_emplace(name.hash(), indexes_.size());
    if (entry->second == kMaxSometimesChecks) {
      throw std::length_error(
          Concat("it has more than ", kMaxSometimesChecks, " sometimes-checks"));
    }
    if (is_new) {
      counters_.check_hashes[counters_.checks++] = name.hash();
      channel_.Send(Frame::kSometimes, name.text());
    }
    return entry->second;
  }

  const Work& work_;
  Role role_;
  Counters& counters_;
  ParentChannel& channel_;
  internal::Leftovers leftovers_ = internal::Leftovers::kNone;
  std::unordered_map<std::uint64_t, std::size_t> indexes_;
};

absl::StatusOr<std::unique_ptr<Worker>> Worker::Start(const Work& work, Role role) {
  std::unique_ptr<Worker> worker(new Worker(work.seeds));
  const ChildOptions options = {
      .limits = work.limits, .keep_stdout = false, .scramble_heap = role == Role::kRecheck};
  DETSIM_ASSIGN_OR_RETURN(worker->child_, Child::Start(options, [&](ParentChannel& channel) {
                            Loop(work, role, *worker->counters_, channel).Run();
                          }));
  return worker;
}

void Worker::Assign(Batch batch) {
  batch_ = batch;
  child_->Assign(batch);
}

std::optional<BatchResult> Worker::Collect() {
  bool done = false;
  child_->Read([&](Frame kind, std::string_view payload) {
    if (kind == Frame::kOutcome) ParseFrame(payload, result_.runs.emplace_back().outcome);
    if (kind == Frame::kSometimes) {
      CountOfCheck(sometimes_.emplace_back(internal::AsUtf8(payload)), result_.tally);
    }
    if (kind == Frame::kError) result_.error = ErrorInFrame(payload);
    if (kind == Frame::kBatchDone) {
      done = true;
      retired_ = !payload.empty();
    }
  });
  if (!batch_ || (!done && !child_->ended())) return std::nullopt;
  if (!done && counters_->sums.runs < batch_->count) AddDeath();
  return TakeResult();
}

void Worker::AddDeath() {
  const std::uint64_t seed = seeds_.At(batch_->begin + counters_->sums.runs);
  absl::StatusOr<RunResult> death = result_.error.ok() ? child_->Death() : result_.error;
  if (!death.ok()) {
    result_.error = ErrorInFrame(Concat(death.status().message(), " (seed ", seed, ")"));
    return;
  }
  death->outcome.set_seed(seed);
  death->outcome.set_corpus_entry(counters_->corpus_entry);
  reports::AddTally(death->tally, result_.tally);
  result_.runs.push_back(*std::move(death));
}

// Names only the checks that are new or were reached, so that its cost follows the batch's.
BatchResult Worker::TakeResult() {
  batch_.reset();
  reports::AddTally(std::exchange(counters_->sums, {}).ToTally(), result_.tally);
  for (std::size_t i = 0; i < sometimes_.size(); ++i) {
    const std::uint32_t reached = std::exchange(counters_->reached[i], 0);
    if (reached != 0) CountOfCheck(sometimes_[i], result_.tally) += reached;
  }
  return std::exchange(result_, {});
}

}  // namespace detsim::runner
