#include "detsim/internal/record/reduce.h"

#include <algorithm>
#include <chrono>
#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include "detsim/internal/formats/files.h"
#include "detsim/internal/process/diagnose_exit.h"
#include "detsim/internal/process/interrupt.h"
#include "detsim/internal/process/snapshot.h"
#include "detsim/internal/record/finding.h"
#include "detsim/internal/shrink/shrinker.h"
#include "detsim/reports/summary.h"
#include "detsim/status_macros.h"
#include "record/attempt_pool.h"

namespace detsim::runner {
namespace {

// The shrinker counts runs, which does not bound the time when runs are very long. This does, and
// still gives the same result on every machine.
constexpr std::uint64_t kShrinkStepBudget = 100'000'000;
constexpr std::uint64_t kStepsChargedForAHang = kShrinkStepBudget / 25;

Failure FailureOf(const proto::Failure& failure) {
  return {failure.invariant(), failure.message(), failure.place(),
          failure.node(),      failure.task(),    Duration(failure.time_ns())};
}

// Attempts that hang are given up on sooner. The result is checked under the real limit.
Limits LimitsOfAttempts(Limits limits, const proto::Failure& sought) {
  if (!IsSlowToFail(sought)) return limits;
  limits.hang = std::min<Duration>(
      limits.hang, std::max<Duration>(limits.hang / 10, std::chrono::milliseconds(200)));
  return limits;
}

// Each attempt copies the plan, and these words are most of its size.
std::vector<proto::Deviation> WithoutWords(std::vector<proto::Deviation> deviations) {
  for (proto::Deviation& deviation : deviations) {
    deviation.clear_description();
    deviation.clear_place();
  }
  return deviations;
}

class Reducer {
 public:
  Reducer(const Replay& replay, const ReduceOptions& options, const proto::Failure& sought)
      : replay_(replay),
        options_(options),
        sought_(sought),
        pool_(replay.subject, sought, LimitsOfAttempts(options.limits, sought), options.jobs),
        progress_{replay.outcome.seed(), 0, replay.plan.deviations.size(),
                  replay.plan.workload.operations.size()} {}

  internal::Shrunk Run(const proto::RunOutcome& outcome) {
    internal::Plan plan = replay_.plan;
    plan.deviations = WithoutWords(std::move(plan.deviations));
    if (!IsSlowToFail(sought_)) {
      if (options_.restores && Snapshot::IsAllowed()) {
        pool_.RestoreWorkers();
      } else if (!options_.isolate) {
        pool_.ReuseWorkersIfRepeatable(plan, outcome);
      }
    }
    return internal::Shrink(
        replay_.subject, std::move(plan), FailureOf(sought_),
        {.run = std::bind_front(&Reducer::Try, this),
         .run_ahead = std::bind_front(&AttemptPool::RunAhead, &pool_),
         .lookahead = 2 * static_cast<std::size_t>(options_.jobs - 1),
         .on_progress =
             [&](const internal::Plan& best, const Failure& /*failure*/, std::uint64_t /*runs*/) {
               pool_.ForgetRunsAhead();
               improved_ = true;
               progress_.deviations = best.deviations.size();
               progress_.operations = best.workload.operations.size();
             },
         .interrupted =
             [&] { return Interrupted() || !status_.ok() || steps_ > kShrinkStepBudget; }});
  }

  bool improved() const { return improved_; }
  const absl::Status& status() const { return status_; }

 private:
  internal::Attempt Try(const internal::Plan& plan, std::uint64_t nearby) {
    ++progress_.runs;
    if (options_.on_progress) options_.on_progress(progress_);
    AttemptResult result = pool_.Run(plan, nearby);
    // A scenario that throws at an edited workload has only refused it.
    if (absl::IsResourceExhausted(result.error)) status_ = result.error;
    const proto::RunOutcome& outcome = result.outcome;
    steps_ += outcome.steps() + (IsSlowToFail(outcome.failure()) ? kStepsChargedForAHang : 0);
    if (!outcome.has_failure() || result.deviations.size() > kMaxDeviations) return {};
    return {FailureOf(outcome.failure()), WithoutWords(std::move(result.deviations))};
  }

  const Replay& replay_;
  const ReduceOptions& options_;
  const proto::Failure& sought_;
  AttemptPool pool_;
  ShrinkProgress progress_;
  std::uint64_t steps_ = 0;
  bool improved_ = false;
  absl::Status status_;
};

absl::Status KeepOriginal(const Replay& replay, const ReduceOptions& options) {
  if (replay.path == options.original_path) return absl::OkStatus();
  DETSIM_ASSIGN_OR_RETURN(const std::string text, ReadTextFile(replay.path));
  return WriteFileAtomically(options.original_path, text);
}

}  // namespace

absl::Status ReduceReplay(const ReduceOptions& options, Replay& replay, proto::Finding& finding) {
  const proto::Failure sought = finding.failure();
  if (DependsOnMachine(sought)) {
    finding.set_note("It is not shrunk, because it depends on the machine's memory.");
    return absl::OkStatus();
  }
  Reducer reducer(replay, options, sought);
  const internal::Shrunk shrunk = reducer.Run(OutcomeOfFinding(finding));
  DETSIM_RETURN_IF_ERROR(reducer.status());
  const auto state = Interrupted() ? proto::Finding::PARTLY_SHRUNK : proto::Finding::SHRUNK;

  std::optional<Recording> best;
  if (reducer.improved()) {
    DETSIM_ASSIGN_OR_RETURN(best, Record({replay.subject, &shrunk.plan, 0, {replay.outcome.seed()}},
                                         {.limits = options.limits, .interruptible = false}));
    if (!best->outcome.has_failure() || !reports::SameIdentity(best->outcome.failure(), sought)) {
      finding.set_note("It is not shrunk, because the simpler run did not fail a second time.");
      return absl::OkStatus();
    }
    Replay simpler = ReplayOf(replay.subject, *best, options.path);
    DETSIM_ASSIGN_OR_RETURN(const std::string text, PrintReplay(simpler));
    DETSIM_RETURN_IF_ERROR(KeepOriginal(replay, options));
    DETSIM_RETURN_IF_ERROR(WriteFileAtomically(options.path, text));
    replay = std::move(simpler);
    finding.set_original_file(options.original_path);
  }
  finding.set_shrinking(state);
  if (best) DescribeRun(replay.subject, *best, finding);
  if (!shrunk.minimal && !Interrupted()) {
    finding.set_note("Shrinking used up its budget, so a smaller failure may exist.");
  }
  return absl::OkStatus();
}

}  // namespace detsim::runner
