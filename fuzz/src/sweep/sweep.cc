#include "sweep/sweep.h"

#include <algorithm>
#include <chrono>
#include <limits>
#include <map>
#include <memory>
#include <utility>

#include "detsim/internal/decide/guided.h"
#include "detsim/reports/summary.h"
#include "detsim/status_macros.h"
#include "files/files.h"
#include "process/autopsy.h"
#include "process/interrupt.h"
#include "process/pool.h"
#include "replay/divergence.h"
#include "replay/finding.h"
#include "replay/record.h"
#include "replay/replay_file.h"

namespace detsim::runner {
namespace {

SeedSequence SeedsOfShard(const proto::SweepSettings& settings, Shard shard) {
  const std::uint64_t span = settings.last_seed() - settings.first_seed();
  if (span < shard.index) return {};
  // Of all 2^64 seeds one is left out, which no sweep will live to see.
  const std::uint64_t last_position =
      std::min((span - shard.index) / shard.count, std::numeric_limits<std::uint64_t>::max() - 1);
  return {settings.first_seed() + shard.index, shard.count, last_position + 1};
}

internal::Subject SubjectOf(const Scenario& scenario, const proto::SweepSettings& settings) {
  return {&scenario, settings.variant(),
          Parameters({settings.parameters().begin(), settings.parameters().end()})};
}

class Sweeper {
 public:
  Sweeper(const Scenario& scenario, const SweepOptions& options, proto::Sweep& sweep)
      : options_(options),
        sweep_(sweep),
        settings_(sweep.settings()),
        subject_(SubjectOf(scenario, settings_)),
        corpus_(JoinPath(options.corpus, scenario.name + "-" + settings_.variant())) {}

  absl::Status Run() {
    for (const std::string& name : subject_.scenario->sometimes) {
      (*sweep_.mutable_tally()->mutable_sometimes())[name] += 0;
    }
    for (proto::Finding& finding : *sweep_.mutable_findings()) {
      findings_[IdentityOf(finding.failure())] = &finding;
      if (finding.replay_file().empty()) Investigate(finding);
    }
    if (!sweep_.searched()) DETSIM_RETURN_IF_ERROR(Search());
    if (!settings_.shrink() || sweep_.has_divergence()) return absl::OkStatus();
    for (proto::Finding& finding : *sweep_.mutable_findings()) NoteError(Reduce(finding), sweep_);
    return absl::OkStatus();
  }

 private:
  using Clock = std::chrono::steady_clock;
  using Identity = std::pair<std::string, std::string>;

  static Identity IdentityOf(const proto::Failure& failure) {
    return {failure.invariant(), failure.place()};
  }

  bool IsKnown(const proto::Failure& failure) const {
    return std::ranges::any_of(settings_.known(), [&](const std::string& line) {
      return line == failure.invariant() || line == failure.invariant() + " " + failure.place() ||
             line == failure.invariant() + " (" + failure.place() + ")";
    });
  }

  bool EndsSearch(const proto::Failure& failure) const {
    if (options_.ends_search) return options_.ends_search(failure);
    return !settings_.keep_going() && !IsKnown(failure);
  }

  RunSpec SpecOf(std::uint64_t seed, std::uint64_t corpus_entry) const {
    return {.subject = subject_,
            .seed = seed,
            .strategy = settings_.strategy(),
            .corpus = corpus_,
            .corpus_entry = corpus_entry};
  }

  Work WorkOf(const SeedSequence& seeds) {
    Work work = {
        .seeds = seeds,
        .ends_search = [this](const proto::Failure& failure) { return EndsSearch(failure); },
        .limits = options_.limits};
    if (settings_.strategy() != internal::kGuidedStrategy) {
      work.run = [this](const Trial& trial) {
        return internal::ExecuteSeed(subject_, trial.seed, settings_.strategy());
      };
      return work;
    }
    work.choose_entry = [this](std::uint64_t seed) {
      if (guide_ == nullptr) guide_ = ValueOrChildError(internal::Guide::Open(subject_, corpus_));
      return guide_->ChooseEntry(seed);
    };
    work.run = [this](const Trial& trial) {
      if (trial.is_recheck) return SpecOf(trial.seed, trial.corpus_entry).Execute().verdict;
      return ValueOrChildError(guide_->Run(trial.seed, trial.corpus_entry));
    };
    return work;
  }

  absl::Status Search() {
    const Clock::time_point began = Clock::now() - Duration(sweep_.elapsed_ns());
    const SeedSequence seeds = SeedsOfShard(settings_, options_.shard);
    const PoolOptions pool = {
        .work = WorkOf(seeds),
        .start = sweep_.tally().runs(),
        .jobs = options_.jobs,
        .isolate = settings_.isolate(),
        .recheck = options_.out.empty() ? Recheck::kSample : Recheck::kSampleAndFailures,
        .deadline = After(
            began, settings_.time_limit_ns() == 0 ? kForever : Duration(settings_.time_limit_ns())),
        .on_wake = [&] {
          sweep_.set_elapsed_ns(Duration(Clock::now() - began).count());
          if (options_.on_progress) options_.on_progress(seeds.count);
        }};
    DETSIM_RETURN_IF_ERROR(RunPool(pool, [&](const Stretch& stretch) { Commit(stretch); }));
    sweep_.set_searched(true);
    return absl::OkStatus();
  }

  // The whole stretch is counted before anyone is told, so that a sweep saved then can resume.
  void Commit(const Stretch& stretch) {
    reports::AddTally(stretch.tally, *sweep_.mutable_tally());
    sweep_.set_rechecked(sweep_.rechecked() + stretch.rechecked);
    const int first_new = sweep_.findings_size();
    for (const proto::RunOutcome& outcome : stretch.failures) {
      proto::Finding*& finding = findings_[IdentityOf(outcome.failure())];
      if (finding == nullptr) finding = &AddFinding(outcome);
      finding->set_count(finding->count() + 1);
      if (EndsSearch(outcome.failure())) sweep_.set_searched(true);
    }
    if (stretch.mismatch) {
      sweep_.set_searched(true);
      NoteMismatch(*stretch.mismatch);
    }
    if (first_new != sweep_.findings_size()) TellOfFinding();
    for (int i = first_new; i < sweep_.findings_size(); ++i)
      Investigate(*sweep_.mutable_findings(i));
  }

  proto::Finding& AddFinding(const proto::RunOutcome& outcome) {
    proto::Finding& finding = *sweep_.add_findings();
    finding.set_seed(outcome.seed());
    finding.set_corpus_entry(outcome.corpus_entry());
    finding.set_known(IsKnown(outcome.failure()));
    *finding.mutable_failure() = outcome.failure();
    finding.set_steps(outcome.steps());
    finding.set_trace_hash(outcome.trace_hash());
    return finding;
  }

  void NoteMismatch(const Mismatch& mismatch) {
    if (sweep_.has_divergence()) return;
    *sweep_.mutable_divergence() =
        ExplainDivergence(SpecOf(mismatch.first.seed(), mismatch.first.corpus_entry()),
                          options_.limits, mismatch.Words());
  }

  // Records the finding's seed, and writes its replay file at once.
  void Investigate(proto::Finding& finding) {
    if (options_.out.empty()) return;
    proto::RunOutcome found;
    found.set_seed(finding.seed());
    found.set_corpus_entry(finding.corpus_entry());
    *found.mutable_failure() = finding.failure();
    found.set_steps(finding.steps());
    found.set_trace_hash(finding.trace_hash());

    const absl::StatusOr<Recording> recording = RecordSeed(found);
    NoteError(recording.status(), sweep_);
    if (!recording.ok()) return;
    if (SameRun(found, recording->outcome)) {
      const std::string path = JoinPath(options_.out, ReplayFileName(subject_, finding.seed()));
      NoteError(SaveRun(path, subject_, *recording, finding), sweep_);
    } else {
      finding.set_note(
          "It did not fail the same way in a fresh process, so there is no replay file.");
      if (!DependsOnMachine(found.failure())) NoteMismatch({found, recording->outcome});
    }
    TellOfFinding();
  }

  // SIGKILL leaves no last words, so the last event has to say where the run was.
  absl::StatusOr<Recording> RecordSeed(const proto::RunOutcome& found) const {
    RecordOptions record = {.limits = options_.limits};
    proto::Event last;
    if (DependsOnMachine(found.failure()) && found.failure().task().empty()) {
      record.on_event = [&](const proto::Event& event) { last = event; };
    }
    DETSIM_ASSIGN_OR_RETURN(Recording recording,
                            Record(SpecOf(found.seed(), found.corpus_entry()), record));
    if (record.on_event && recording.outcome.has_failure()) {
      recording.outcome.mutable_failure()->set_node(last.node());
      recording.outcome.mutable_failure()->set_task(last.task());
    }
    return recording;
  }

  // A resumed sweep starts from the original again, so that it ends as an unbroken one would.
  absl::Status Reduce(proto::Finding& finding) {
    if (finding.replay_file().empty() || finding.shrinking() == proto::Finding::SHRUNK ||
        Interrupted()) {
      return absl::OkStatus();
    }
    const std::string& source =
        finding.original_file().empty() ? finding.replay_file() : finding.original_file();
    DETSIM_ASSIGN_OR_RETURN(const Replay replay,
                            ReadReplay(source, {.scenario = subject_.scenario}));
    DETSIM_RETURN_IF_ERROR(
        ReduceReplay(replay,
                     {.limits = options_.limits,
                      .path = finding.replay_file(),
                      .original_path = TaggedReplayPath(finding.replay_file(), "original"),
                      .on_progress = options_.on_shrinking},
                     finding));
    TellOfFinding();
    return absl::OkStatus();
  }

  void TellOfFinding() const {
    if (options_.on_finding) options_.on_finding();
  }

  const SweepOptions& options_;
  proto::Sweep& sweep_;
  const proto::SweepSettings settings_;
  const internal::Subject subject_;
  const std::string corpus_;
  std::map<Identity, proto::Finding*> findings_;
  std::unique_ptr<internal::Guide> guide_;  // Only in workers, each of which opens its own.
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

void RunSweep(const Scenario& scenario, const SweepOptions& options, proto::Sweep& sweep) {
  NoteError(Sweeper(scenario, options, sweep).Run(), sweep);
}

}  // namespace detsim::runner
