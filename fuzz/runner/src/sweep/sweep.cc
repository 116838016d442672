#include "detsim/internal/sweep/sweep.h"

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "detsim/internal/formats/build_id.h"
#include "detsim/internal/formats/files.h"
#include "detsim/internal/formats/finding_files.h"
#include "detsim/internal/formats/known_failures.h"
#include "detsim/internal/formats/replay_file.h"
#include "detsim/internal/formats/results_file.h"
#include "detsim/internal/process/diagnose_exit.h"
#include "detsim/internal/process/interrupt.h"
#include "detsim/internal/process/worker_pool.h"
#include "detsim/internal/record/divergence.h"
#include "detsim/internal/record/explanation.h"
#include "detsim/internal/record/finding.h"
#include "detsim/internal/record/page.h"
#include "detsim/internal/record/record.h"
#include "detsim/internal/record/replay.h"
#include "detsim/internal/record/restart.h"
#include "detsim/reports/summary.h"
#include "detsim/status_macros.h"
#include "detsim/text.h"

namespace detsim::runner {
namespace {

// How many passes, and how many bugs, are repeated in a newly executed process.
constexpr std::size_t kMaxRestartedPasses = 16;
constexpr int kMaxRestartedFindings = 4;

SeedSequence SeedsOfShard(const proto::SweepSettings& settings, Shard shard) {
  const std::uint64_t span = settings.last_seed() - settings.first_seed();
  if (span < shard.index) return {};
  // Of all 2^64 seeds one is left out, which no sweep will live to see.
  const std::uint64_t last_position =
      std::min((span - shard.index) / shard.count, std::numeric_limits<std::uint64_t>::max() - 1);
  return {settings.first_seed() + shard.index, shard.count, last_position + 1};
}

class Sweeper {
 public:
  Sweeper(const internal::Subject& subject, const SweepOptions& options, proto::Sweep& sweep)
      : subject_(subject),
        options_(options),
        sweep_(sweep),
        settings_(sweep.settings()),
        known_(settings_.known().begin(), settings_.known().end()),
        corpus_(std::filesystem::absolute(options.out.empty() ? "out" : options.out) / "corpus" /
                Concat(subject.scenario->name, "-", subject.variant)),
        strategy_(internal::OpenStrategy(settings_.strategy(), subject, corpus_)),
        findings_(sweep) {}

  void Run() {
    for (const std::string& name : subject_.scenario->sometimes) {
      (*sweep_.mutable_tally()->mutable_sometimes())[name] += 0;
    }
    for (proto::Finding& finding : *sweep_.mutable_findings()) {
      if (finding.replay_file().empty()) Investigate(finding);
    }
    if (!sweep_.searched()) NoteError(Search(), sweep_);
    NameTimedWaits(*sweep_.mutable_tally());
    if (sweep_.errors().empty()) RepeatInRestartedProgram();
    for (proto::Finding& finding : *sweep_.mutable_findings()) {
      if (finding.replay_file().empty() || Interrupted()) continue;
      NoteError(ShrinkAndWritePage(finding), sweep_);
      Notify(options_.on_change);
    }
  }

 private:
  using Clock = std::chrono::steady_clock;

  static void Notify(const auto& callback, const auto&... arguments) {
    if (callback) callback(arguments...);
  }

  bool EndsSearch(const proto::Failure& failure) const {
    if (options_.ends_search) return options_.ends_search(failure);
    return !settings_.keep_going() && !IsKnown(failure, known_);
  }

  bool Restores() const { return options_.restores && Snapshot::IsAllowed(); }

  RunSpec SpecOf(const proto::RunOutcome& outcome) const {
    return SpecOfRun(subject_, *strategy_, outcome);
  }

  Work WorkOf(const SeedSequence& seeds) {
    using internal::Trial;
    return {
        .choose = [this](std::uint64_t seed) { return ValueOrChildError(strategy_->Choose(seed)); },
        .search =
            [this](const Trial& trial) { return ValueOrChildError(strategy_->Search(trial)); },
        .repeat =
            [this](const Trial& trial) {
              return RunSpec{.subject = subject_, .trial = trial, .strategy = strategy_.get()}
                  .Execute()
                  .verdict;
            },
        .seeds = seeds,
        .ends_search = [this](const proto::Failure& failure) { return EndsSearch(failure); },
        .limits = options_.limits,
        .restores = Restores()};
  }

  absl::Status Search() {
    const Clock::time_point began = Clock::now() - Duration(sweep_.elapsed_ns());
    const SeedSequence seeds = SeedsOfShard(settings_, options_.shard);
    const WorkerPoolOptions pool = {
        .work = WorkOf(seeds),
        .start = sweep_.tally().runs(),
        .jobs = options_.jobs,
        .isolate = settings_.isolate() && !Restores(),
        .recheck = options_.out.empty() ? Recheck::kSample : Recheck::kSampleAndFailures,
        .deadline = After(
            began, settings_.time_limit_ns() == 0 ? kForever : Duration(settings_.time_limit_ns())),
        .on_wake = [&] {
          sweep_.set_elapsed_ns(Duration(Clock::now() - began).count());
          Notify(options_.on_progress, seeds.count);
        }};
    DETSIM_RETURN_IF_ERROR(
        RunWorkerPool(pool, [&](const SeedRangeResult& range) { Commit(range); }));
    sweep_.set_searched(true);
    return absl::OkStatus();
  }

  // The whole range is counted before anyone is told, so that a sweep saved then can resume.
  void Commit(const SeedRangeResult& range) {
    reports::AddTally(range.tally, *sweep_.mutable_tally());
    sweep_.set_rechecked(sweep_.rechecked() + range.rechecked.size());
    for (const proto::RunOutcome& outcome : range.rechecked) {
      if (!outcome.has_failure() && passes_.size() < kMaxRestartedPasses)
        passes_.push_back(outcome);
    }
    const int first_new = sweep_.findings_size();
    for (const RunResult& run : range.failures) {
      Count(run);
      if (EndsSearch(run.outcome.failure())) sweep_.set_searched(true);
    }
    if (const std::optional<Mismatch>& mismatch = range.mismatch) {
      sweep_.set_searched(true);
      if (!mismatch->first.has_failure() && mismatch->again.outcome.has_failure())
        Count(mismatch->again);
      NoteMismatch(mismatch->first, mismatch->again.outcome);
    }
    if (first_new != sweep_.findings_size()) Notify(options_.on_change);
    for (int i = first_new; i < sweep_.findings_size(); ++i) {
      Investigate(*sweep_.mutable_findings(i));
    }
  }

  void Count(const RunResult& run) {
    proto::Finding part;
    part.set_seed(run.outcome.seed());
    part.set_corpus_entry(run.outcome.corpus_entry());
    part.set_count(1);
    part.set_known(IsKnown(run.outcome.failure(), known_));
    *part.mutable_failure() = run.outcome.failure();
    proto::Finding& finding = findings_.Merge(part);
    if (finding.seed() == part.seed()) DescribeFailure(run, finding);
  }

  void NoteMismatch(const proto::RunOutcome& first, const proto::RunOutcome& again,
                    const std::optional<TracedRun>& restarted = std::nullopt) {
    if (sweep_.has_divergence()) return;
    *sweep_.mutable_divergence() = ExplainDivergence(SpecOf(first), options_.limits,
                                                     DescribeMismatch(first, again), restarted);
  }

  void Investigate(proto::Finding& finding) {
    NoteError(RecordFinding(finding), sweep_);
    Notify(options_.on_found, finding);
    Notify(options_.on_change);
  }

  absl::Status RecordFinding(proto::Finding& finding) {
    const proto::RunOutcome found = OutcomeOfFinding(finding);
    finding.set_note("It has not been recorded.");
    DETSIM_ASSIGN_OR_RETURN(Recording recording, RecordSeed(found));
    if (!SameRun(found, recording.outcome)) {
      finding.set_note(
          "It did not fail the same way in a fresh process, so there is no replay file.");
      if (!DependsOnMachine(found.failure())) NoteMismatch(found, recording.outcome);
      return absl::OkStatus();
    }
    if (options_.out.empty()) return ReplayWithoutFile(std::move(recording), finding);
    const std::string path = JoinPath(options_.out, ReplayFileName(subject_, finding.seed()));
    DETSIM_ASSIGN_OR_RETURN(std::optional<Replay> replay,
                            SaveRun(path, subject_, std::move(recording), finding));
    if (replay) replays_[&finding] = *std::move(replay);
    return absl::OkStatus();
  }

  // SIGKILL leaves no crash record, so the last event has to say where the run was.
  absl::StatusOr<Recording> RecordSeed(const proto::RunOutcome& found) const {
    RecordOptions record = {.limits = options_.limits};
    proto::Event last;
    if (DependsOnMachine(found.failure()) && found.failure().task().empty()) {
      record.on_event = [&](const proto::Event& event) { last = event; };
    }
    DETSIM_ASSIGN_OR_RETURN(Recording recording, Record(SpecOf(found), record));
    if (record.on_event && recording.outcome.has_failure()) {
      recording.outcome.mutable_failure()->set_node(last.node());
      recording.outcome.mutable_failure()->set_task(last.task());
    }
    return recording;
  }

  // By way of the text that the file would have had.
  absl::Status ReplayWithoutFile(Recording recording, proto::Finding& finding) {
    finding.set_note("It does not replay.");
    if (!recording.plan_defect.empty()) return absl::FailedPreconditionError(recording.plan_defect);
    DETSIM_ASSIGN_OR_RETURN(std::string text,
                            PrintReplay(ReplayOf(subject_, std::move(recording))));
    DETSIM_ASSIGN_OR_RETURN(
        const ReplayFile file,
        ReplayFile::Parse(ReplayFileName(subject_, finding.seed()), std::move(text)));
    DETSIM_ASSIGN_OR_RETURN(const Replay replay, file.Bind(subject_));
    const proto::Sweep replayed = RunReplay(replay, {.limits = options_.limits});
    sweep_.mutable_errors()->MergeFrom(replayed.errors());
    if (replayed.has_divergence()) *sweep_.mutable_divergence() = replayed.divergence();
    if (reports::Conclude(replayed) == reports::Conclusion::kFailed) finding.clear_note();
    return absl::OkStatus();
  }

  void RepeatInRestartedProgram() {
    if (!options_.reexecute || sweep_.has_divergence() || Interrupted()) return;
    proto::RestartRequest request;
    request.set_build(BuildId());
    *request.mutable_settings() = settings_;
    request.set_corpus(corpus_);
    request.set_hang_ns(options_.limits.hang.count());
    request.set_memory_mib(options_.limits.memory_mib);
    for (const proto::Finding& finding : sweep_.findings()) {
      // Once shrunk, a finding no longer describes the run of its seed.
      if (IsSlowToFail(finding.failure()) || !finding.original_file().empty()) continue;
      if (request.runs_size() < kMaxRestartedFindings)
        *request.add_runs() = OutcomeOfFinding(finding);
    }
    request.mutable_runs()->Add(passes_.begin(), passes_.end());
    if (request.runs().empty()) return;

    const absl::StatusOr<proto::RestartReply> reply =
        AskRestartedProgram(request, options_.reexecute);
    if (!reply.ok()) {
      if (!Interrupted()) Notify(options_.on_warning, std::string(reply.status().message()));
    } else if (reply->has_expected()) {
      NoteMismatch(reply->expected(), reply->outcome(),
                   TracedRun{reply->outcome(), {reply->events().begin(), reply->events().end()}});
    }
  }

  absl::Status ShrinkAndWritePage(proto::Finding& finding) {
    const bool shrinks = settings_.shrink() && !sweep_.has_divergence() &&
                         finding.shrinking() != proto::Finding::SHRUNK;
    DETSIM_ASSIGN_OR_RETURN(Replay replay, TakeReplay(finding, shrinks));
    if (shrinks) {
      const ReduceOptions reduce = {.limits = options_.limits,
                                    .jobs = options_.jobs,
                                    .isolate = settings_.isolate(),
                                    .restores = options_.restores,
                                    .path = finding.replay_file(),
                                    .original_path = OriginalPathOf(finding.replay_file()),
                                    .on_progress = options_.on_shrinking};
      NoteError(ReduceReplay(reduce, replay, finding), sweep_);
    }
    if (finding.shrinking() == proto::Finding::SHRUNK)
      ExplainFinding(replay, options_.limits, finding);
    absl::Status written =
        WriteFindingPage(replay, options_.limits, options_.style, finding, sweep_);
    DropTwinRows(finding);
    return written;
  }

  // A resumed sweep shrinks from the original again, so that it ends as an unbroken one would.
  absl::StatusOr<Replay> TakeReplay(const proto::Finding& finding, bool to_shrink) {
    if (auto kept = replays_.extract(&finding)) return std::move(kept.mapped());
    const bool original = to_shrink && !finding.original_file().empty();
    DETSIM_ASSIGN_OR_RETURN(
        const ReplayFile file,
        ReplayFile::Read(original ? finding.original_file() : finding.replay_file()));
    return file.Bind(subject_);
  }

  const internal::Subject& subject_;
  const SweepOptions& options_;
  proto::Sweep& sweep_;
  const proto::SweepSettings settings_;
  const std::set<std::string> known_;
  const std::string corpus_;
  const std::unique_ptr<internal::Strategy> strategy_;  // Each worker uses its own copy.
  reports::FindingIndex findings_;
  std::map<const proto::Finding*, Replay> replays_;
  std::vector<proto::RunOutcome> passes_;
};

}  // namespace

proto::Sweep NewSweep(const internal::Subject& subject) {
  proto::Sweep sweep;
  proto::SweepSettings& settings = *sweep.mutable_settings() = SettingsOf(subject);
  settings.set_strategy(internal::StrategyNames().front());
  settings.set_first_seed(1);
  settings.set_last_seed(kDefaultLastSeed);
  settings.set_shrink(true);
  return sweep;
}

void RunSweep(const internal::Subject& subject, const SweepOptions& options, proto::Sweep& sweep) {
  Sweeper(subject, options, sweep).Run();
}

}  // namespace detsim::runner
