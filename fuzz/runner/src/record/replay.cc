#include "detsim/internal/record/replay.h"

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <memory>
#include <optional>

#include "absl/strings/match.h"
#include "detsim/internal/formats/code_places.h"
#include "detsim/internal/formats/files.h"
#include "detsim/internal/formats/finding_files.h"
#include "detsim/internal/formats/results_file.h"
#include "detsim/internal/process/diagnose_exit.h"
#include "detsim/internal/process/worker_pool.h"
#include "detsim/internal/record/divergence.h"
#include "detsim/internal/record/finding.h"
#include "detsim/status_macros.h"
#include "detsim/text.h"

namespace detsim::runner {
namespace {

constexpr std::uint64_t kFreshSeeds = 2000;
constexpr std::chrono::minutes kLongestFreshSearch{2};

// The default strategy, on a replay's workload.
class FreshSearch : public internal::Strategy {
 public:
  explicit FreshSearch(const Replay& replay)
      : Strategy(replay.subject),
        workload_(replay.plan.workload),
        seeded_(internal::OpenStrategy("", replay.subject, {})) {}

  absl::StatusOr<internal::Start> Repeat(const internal::Trial& trial) const override {
    absl::StatusOr<internal::Start> start = seeded_->Repeat(trial);
    if (start.ok()) start->workload = workload_;
    return start;
  }

 private:
  const Workload& workload_;
  const std::unique_ptr<internal::Strategy> seeded_;
};

std::string DescribeReplayMismatch(const Replay& replay, const Recording& recording) {
  std::string words = Concat("The build and the file are unchanged, but the run is not.\n",
                             "As recorded, it ", DescribeOutcome(replay.outcome), ".\nNow it ",
                             DescribeOutcome(recording.outcome), ".");
  const auto [now, then] =
      std::ranges::mismatch(recording.checkpoints, replay.checkpoints, {}, &Checkpoint::hash);
  const std::uint64_t agreed = now == recording.checkpoints.begin() ? 0 : (now - 1)->step;
  if (now == recording.checkpoints.end() || then == replay.checkpoints.end()) {
    return Concat(words, "\nThey part after the last checkpoint that both have, at step ", agreed,
                  ".");
  }
  return Concat(words, "\nThe first checkpoint that differs is at step ", now->step,
                "; they agree up to step ", agreed, ".");
}

proto::ReplayFit FitOf(const Replay& replay) {
  proto::ReplayFit fit;
  fit.set_file(replay.path);
  fit.set_other_build(replay.other_build);
  fit.set_other_variant(replay.other_variant);
  fit.set_edited(replay.edited);
  fit.set_deviation_count(replay.plan.deviations.size());
  *fit.mutable_recorded() = replay.outcome.failure();
  return fit;
}

proto::Finding& AddReplayFinding(const Replay& replay, proto::Sweep& sweep) {
  sweep.mutable_tally()->set_failed(1);
  proto::Finding& finding = *sweep.add_findings();
  finding.set_seed(replay.outcome.seed());
  finding.set_count(1);
  return finding;
}

// Records a failing run other than the file's own, in a file of its own.
absl::Status SaveOtherFailure(const Replay& replay, const RunSpec& spec,
                              const proto::RunOutcome& failed, const char* extension,
                              const ReplayOptions& options, proto::Sweep& sweep) {
  DETSIM_ASSIGN_OR_RETURN(const Recording recording, Record(spec, {.limits = options.limits}));
  if (!SameRun(failed, recording.outcome)) {
    *sweep.mutable_divergence() =
        ExplainDivergence(spec, options.limits, DescribeMismatch(failed, recording.outcome));
    return absl::OkStatus();
  }
  const std::string name = WithExtension(std::filesystem::path(replay.path).filename(), extension);
  return SaveRun(JoinPath(options.out, name), replay.subject, recording,
                 AddReplayFinding(replay, sweep))
      .status();
}

// A pass says least when the code's timing has moved the file's deviations, so that is when the
// search goes furthest.
std::uint64_t NearbyCount(const Replay& replay, const Recording& recording, std::uint64_t usual) {
  constexpr std::uint64_t kFactor = 15;
  constexpr std::uint64_t kStepBudget = 10'000'000;
  constexpr auto kTime = &proto::Deviation::time_ns;
  const bool on_time =
      std::ranges::equal(replay.plan.deviations, recording.plan.deviations, {}, kTime, kTime);
  if (on_time || replay.other_variant) return usual;
  return std::clamp(kStepBudget / (recording.outcome.steps() + 1), usual, kFactor * usual);
}

absl::Status TryNearbySchedules(const Replay& replay, const ReplayOptions& options,
                                std::uint64_t count, proto::Sweep& sweep) {
  // Workers count the runs that reach a sometimes-check, so fitting is passed on as one.
  static constexpr Label kFitted = "(every deviation struck)";
  const auto run = [&](const internal::Trial& nearby) {
    internal::Replayed replayed =
        internal::ExecutePlan(replay.subject, replay.plan, {}, nearby.seed);
    replayed.verdict.sometimes.push_back({kFitted, replayed.unused.empty()});
    return replayed.verdict;
  };
  const WorkerPoolOptions pool = {
      .work = {.search = run, .seeds = {.first = 1, .count = count}, .limits = options.limits},
      .jobs = options.jobs,
      .isolate = true,  // The file does not say whether its code keeps state in statics.
      .recheck = Recheck::kNothing};
  proto::ReplayFit& fit = *sweep.mutable_replay();
  std::optional<proto::RunOutcome> failed;
  DETSIM_RETURN_IF_ERROR(RunWorkerPool(pool, [&](const SeedRangeResult& range) {
    fit.set_nearby_runs(fit.nearby_runs() + range.tally.runs());
    const auto fitted = range.tally.sometimes().find(std::string(kFitted.text()));
    if (fitted != range.tally.sometimes().end())
      fit.set_nearby_fitted(fit.nearby_fitted() + fitted->second);
    if (!range.failures.empty()) failed = range.failures.front().outcome;
  }));
  if (!failed) return absl::OkStatus();
  return SaveOtherFailure(replay, SpecOfReplay(replay, failed->seed()), *failed, ".nearby.replay",
                          options, sweep);
}

// With the file's workload, and the default strategy.
absl::Status SearchAfresh(const Replay& replay, const ReplayOptions& options, proto::Sweep& sweep) {
  const FreshSearch strategy(replay);
  const WorkerPoolOptions pool = {
      .work = {.search =
                   [&](const internal::Trial& trial) {
                     return RunSpec{replay.subject, nullptr, 0, trial, &strategy}.Execute().verdict;
                   },
               .seeds = {.first = 1, .count = kFreshSeeds},
               .limits = options.limits},
      .jobs = options.jobs,
      .isolate = true,
      .recheck = Recheck::kNothing,
      .deadline = std::chrono::steady_clock::now() + kLongestFreshSearch};
  proto::ReplayFit& fit = *sweep.mutable_replay();
  std::optional<proto::RunOutcome> failed;
  DETSIM_RETURN_IF_ERROR(RunWorkerPool(pool, [&](const SeedRangeResult& range) {
    fit.set_fresh_runs(fit.fresh_runs() + range.tally.runs());
    if (!range.failures.empty()) failed = range.failures.front().outcome;
  }));
  if (!failed) return absl::OkStatus();
  DETSIM_RETURN_IF_ERROR(SaveOtherFailure(replay, SpecOfRun(replay.subject, strategy, *failed),
                                          *failed, ".fresh.replay", options, sweep));
  if (!sweep.findings().empty()) sweep.mutable_findings(0)->set_seed(failed->seed());
  return absl::OkStatus();
}

absl::Status JudgeReplay(const Replay& replay, const ReplayOptions& options, proto::Sweep& sweep) {
  const RunSpec spec = SpecOfReplay(replay);
  DETSIM_ASSIGN_OR_RETURN(
      const Recording recording,
      RecordToTheEnd(spec, {.limits = options.limits, .on_event = options.on_event}));
  *sweep.mutable_tally() = recording.tally;
  proto::ReplayFit& fit = *sweep.mutable_replay();
  fit.set_unused_count(recording.unused.size());
  for (const std::size_t index : recording.unused) {
    if (fit.unused_size() < kMaxListed) *fit.add_unused() = replay.plan.deviations.at(index);
  }

  const bool comparable = replay.exact() && !DependsOnMachine(replay.outcome.failure()) &&
                          !DependsOnMachine(recording.outcome.failure());
  if (comparable && !SameRun(replay.outcome, recording.outcome)) {
    *sweep.mutable_divergence() =
        ExplainDivergence(spec, options.limits, DescribeReplayMismatch(replay, recording));
  }
  if (recording.outcome.has_failure()) {
    proto::Finding& finding = AddReplayFinding(replay, sweep);
    DescribeRun(replay.subject, recording, finding);
    finding.set_replay_file(replay.path);
  }
  if (sweep.has_divergence() || recording.outcome.has_failure()) return absl::OkStatus();
  if (options.on_passing_output) options.on_passing_output(recording.output);
  if (!replay.other_build && !replay.other_variant) return absl::OkStatus();
  DETSIM_RETURN_IF_ERROR(
      TryNearbySchedules(replay, options, NearbyCount(replay, recording, options.nearby), sweep));
  const bool lost_its_place = std::ranges::any_of(recording.unused, [&](std::size_t index) {
    return IsInMachineCode(replay.plan.deviations.at(index));
  });
  if (!lost_its_place || !replay.other_build || options.nearby == 0 || !sweep.findings().empty() ||
      sweep.has_divergence()) {
    return absl::OkStatus();
  }
  return SearchAfresh(replay, options, sweep);
}

}  // namespace

proto::Sweep RunReplay(const Replay& replay, const ReplayOptions& options) {
  proto::Sweep sweep;
  *sweep.mutable_settings() = SettingsOf(replay.subject);
  *sweep.mutable_replay() = FitOf(replay);
  const absl::Status status = JudgeReplay(replay, options, sweep);
  NoteError(status, sweep);
  sweep.set_searched(status.ok());
  return sweep;
}

absl::StatusOr<Verdict> BreakAtStep(const Replay& replay, std::uint64_t step,
                                    std::string_view setting, const reports::Style& style) {
  const absl::StatusOr<std::string> status = ReadTextFile("/proc/self/status");
  if (!status.ok() || absl::StrContains(*status, "TracerPid:\t0\n")) {
    const std::string variant = replay.other_variant ? replay.subject.variant : "";
    return absl::InvalidArgumentError(Concat(
        setting, " needs a debugger: ", style.DebugCommand(replay.path, Concat(step), variant)));
  }
  Verdict verdict = internal::ExecutePlan(replay.subject, replay.plan, {.break_at = step}).verdict;
  if (verdict.steps >= step) return verdict;
  return absl::InvalidArgumentError(
      Concat("there is no step ", step, ": the run ", DescribeOutcome(OutcomeOf(verdict))));
}

}  // namespace detsim::runner
