#include "detsim/internal/explain/explain.h"

#include <algorithm>
#include <map>
#include <utility>
#include <vector>

#include "detsim/internal/explain/compare.h"
#include "detsim/status_macros.h"
#include "detsim/text.h"
#include "explain/actions.h"
#include "explain/chances.h"
#include "explain/wording.h"

namespace detsim::internal {
namespace {

// A stretch of a run's events, and its FAILURE.
struct TracedRun {
  proto::RunOutcome outcome;
  std::vector<proto::Event> events;
  bool is_cut = false;                             // Later events are missing.
  std::map<std::size_t, proto::Event> deviations;  // Of the whole run, by index.
};

bool FailsAlike(const proto::RunOutcome& a, const proto::RunOutcome& b) {
  return a.has_failure() && a.failure().invariant() == b.failure().invariant() &&
         a.failure().place() == b.failure().place();
}

bool MovesAClock(const proto::Deviation& deviation) {
  const Unit unit = TraitsOf(static_cast<Kind>(deviation.kind())).unit;
  return unit == Unit::kOffset || unit == Unit::kPpm;
}

// The first step that a branch must keep to have this deviation. A reordering picks the next task.
std::uint64_t StepOf(const proto::Event& deviation) {
  return deviation.step() + (deviation.label() == KindName(Kind::kReorder) ? 1 : 0);
}

class Explainer {
 public:
  Explainer(const Subject& subject, const Plan& plan, const ExplainOptions& options)
      : subject_(subject), plan_(plan), options_(options) {}

  absl::StatusOr<proto::Explanation> Run() && {
    DETSIM_RETURN_IF_ERROR(TraceFailure());
    if (!failing_.outcome.has_failure()) return proto::Explanation();
    steps_ = 0;
    DETSIM_RETURN_IF_ERROR(AddChances());
    steps_ = 0;
    DETSIM_RETURN_IF_ERROR(AddCauses());
    return std::move(explanation_);
  }

 private:
  absl::StatusOr<proto::RunOutcome> RunCharged(const RunRequest& request) {
    DETSIM_ASSIGN_OR_RETURN(proto::RunOutcome outcome, options_.run(request));
    steps_ += outcome.steps() + (options_.surcharge ? options_.surcharge(outcome) : 0);
    return outcome;
  }

  absl::StatusOr<TracedRun> Trace(const Plan& plan, std::optional<Branch> branch = {}) {
    TracedRun run;
    const auto keep = [&](const proto::Event& event) {
      if (event.deviation() != 0 && run.deviations.size() < options_.max_causes)
        run.deviations[event.deviation() - 1] = event;
      const bool ends = event.kind() == proto::Event::FAILURE ||
                        (event.kind() == proto::Event::TIMEOUT && event.node().empty());
      if (event.step() < first_step_ && !ends) return;
      const bool fits = run.events.size() < options_.max_events;
      if (fits || ends) run.events.push_back(event);
      run.is_cut = run.is_cut || !fits;
    };
    DETSIM_ASSIGN_OR_RETURN(run.outcome, RunCharged({plan, branch, keep}));
    return run;
  }

  // Of a long run it keeps the stretch from just before the first deviation, or else the end.
  absl::Status TraceFailure() {
    DETSIM_ASSIGN_OR_RETURN(failing_, Trace(plan_));
    if (!failing_.is_cut || !failing_.outcome.has_failure()) return absl::OkStatus();
    const std::uint64_t span = failing_.events[options_.max_events - 1].step();
    std::uint64_t from =
        failing_.outcome.steps() - std::min(failing_.outcome.steps(), span * 3 / 4);
    if (explain::TimelineOf(failing_.events).stuck) from = 0;
    for (const auto& [index, event] : failing_.deviations)
      from = std::min(from, event.step() - std::min(event.step(), span / 8));
    if (from > 0) {
      first_step_ = from;
      DETSIM_ASSIGN_OR_RETURN(failing_, Trace(plan_));
    }
    const std::size_t kept = std::min(failing_.events.size(), options_.max_events);
    explanation_.add_notes(Concat("The run is long, so only its steps ",
                                  failing_.events.front().step(), " to ",
                                  failing_.events[kept - 1].step(), " were compared."));
    return absl::OkStatus();
  }

  absl::Status AddChances() {
    const auto fails = [&](const Branch& branch) -> absl::StatusOr<bool> {
      if (steps_ + failing_cost() > options_.max_steps) return absl::OutOfRangeError("");
      DETSIM_ASSIGN_OR_RETURN(const proto::RunOutcome outcome, RunCharged({plan_, branch}));
      if (!outcome.has_failure() && (!passing_ || branch.step > passing_->step)) passing_ = branch;
      return FailsAlike(outcome, failing_.outcome);
    };
    std::vector<std::uint64_t> hints;
    for (const auto& [index, event] : failing_.deviations) {
      if (StepOf(event) > 0) hints.insert(hints.end(), {StepOf(event) - 1, StepOf(event)});
    }
    std::map<std::uint64_t, std::uint32_t> samples;
    // With fewer moments than this there is no curve to speak of.
    constexpr std::uint64_t kMinMoments = 3;
    if (failing_cost() <= options_.max_steps / (kMinMoments * explain::kRunsPerMoment)) {
      DETSIM_ASSIGN_OR_RETURN(samples,
                              explain::SampleChances(failing_.outcome.steps(), hints, fails));
    }
    if (samples.size() < 2) {
      explanation_.add_notes("The run takes too long to find when its failure became inevitable.");
      return absl::OkStatus();
    }
    const explain::Timeline timeline = explain::TimelineOf(failing_.events);
    for (const auto& [step, failed] : samples) {
      proto::Chance& chance = *explanation_.add_chances() = MomentAt(timeline, step);
      chance.set_runs(explain::kRunsPerMoment);
      chance.set_failed(failed);
    }
    return absl::OkStatus();
  }

  std::uint64_t failing_cost() const {
    return failing_.outcome.steps() +
           (options_.surcharge ? options_.surcharge(failing_.outcome) : 0);
  }

  proto::Chance MomentAt(const explain::Timeline& timeline, std::uint64_t step) const {
    proto::Chance chance;
    chance.set_step(step);
    if (step == 0) return chance;
    // What happens between two steps carries the number of the first.
    const proto::Event* deviation = nullptr;
    for (const proto::Event& event : failing_.events) {
      if (event.step() > step) break;
      if (event.kind() == proto::Event::RUN) chance.set_time_ns(event.time_ns());
      if (event.kind() == proto::Event::DEVIATION && StepOf(event) == step) deviation = &event;
    }
    const auto last = std::ranges::find_if(
        timeline.actions.rbegin(), timeline.actions.rend(), [&](const explain::Action& action) {
          return action.step <= step && action.kind != explain::Action::Kind::kTimeout &&
                 action.kind != explain::Action::Kind::kTask;
        });
    if (deviation != nullptr) {
      chance.set_last_event(deviation->text());
    } else if (last != timeline.actions.rend()) {
      explain::Action so_far = *last;
      so_far.answer = so_far.fate = so_far.delay = "";
      chance.set_last_event(DescribeAction(
          so_far, [](std::string_view) { return false; }, explain::kPayloadWidth / 2));
    }
    return chance;
  }

  absl::Status AddCauses() {
    const bool by_deviation = !plan_.deviations.empty();
    const std::size_t count =
        by_deviation ? plan_.deviations.size() : plan_.workload.operations.size();
    if (count == 0) return AddSchedule();
    std::size_t done = 0;
    for (; done < std::min(count, options_.max_causes) && steps_ < options_.max_steps; ++done) {
      DETSIM_RETURN_IF_ERROR(by_deviation ? AddDeviation(done) : AddOperation(done));
    }
    // Into the order in which they took effect.
    auto& causes = *explanation_.mutable_causes();
    for (auto each = causes.begin(); each != causes.end(); ++each) {
      const auto earlier = [](const proto::Cause& a, const proto::Cause& b) {
        return a.time_ns() < b.time_ns();
      };
      std::rotate(std::upper_bound(causes.begin(), each, *each, earlier), each, each + 1);
    }
    if (done < count) {
      explanation_.add_notes(Concat("Only the first ", done, " of ", count,
                                    by_deviation ? " deviations" : " operations",
                                    " were taken away."));
    }
    return absl::OkStatus();
  }

  absl::Status AddDeviation(std::size_t index) {
    const proto::Deviation& deviation = plan_.deviations[index];
    proto::Cause& cause = *explanation_.add_causes();
    cause.set_kind(proto::Cause::DEVIATION);
    cause.set_description(deviation.description());
    cause.set_time_ns(deviation.time_ns());
    if (const auto event = failing_.deviations.find(index); event != failing_.deviations.end()) {
      cause.set_description(event->second.text());
      cause.set_step(event->second.step());
      cause.set_time_ns(event->second.time_ns());
    }
    Plan twin = plan_;
    twin.deviations.erase(twin.deviations.begin() + static_cast<std::ptrdiff_t>(index));
    return Compare(Trace(twin),
                   {.times_matter = MovesAClock(deviation),
                    .order_matters = deviation.kind() == proto::Deviation::REORDER},
                   cause);
  }

  absl::Status AddOperation(std::size_t index) {
    proto::Cause& cause = *explanation_.add_causes();
    cause.set_kind(proto::Cause::OPERATION);
    cause.set_description(options_.describe(plan_.workload.operations[index]));
    Plan twin = plan_;
    std::vector<Operation>& operations = twin.workload.operations;
    operations.erase(operations.begin() + static_cast<std::ptrdiff_t>(index));
    // Later ones may make no sense without it.
    while (!ValidateWorkload(subject_, twin.workload).ok()) {
      if (operations.size() == index) return Compare(absl::InvalidArgumentError(""), {}, cause);
      operations.pop_back();
    }
    return Compare(Trace(twin), {}, cause);
  }

  absl::Status AddSchedule() {
    proto::Cause& cause = *explanation_.add_causes();
    cause.set_kind(proto::Cause::SCHEDULE);
    cause.set_description("the plain schedule, with no fault or reordering");
    if (!passing_) return Compare(absl::InvalidArgumentError(""), {}, cause);
    return Compare(Trace(plan_, passing_), {.order_matters = true}, cause);
  }

  absl::Status Compare(const absl::StatusOr<TracedRun>& twin, CompareOptions options,
                       proto::Cause& cause) const {
    if (absl::IsInvalidArgument(twin.status())) {
      CompareRuns(failing_.events, {}, {}, cause);
      return absl::OkStatus();
    }
    if (!twin.ok()) return twin.status();
    cause.set_twin_invariant(twin->outcome.failure().invariant());
    if (FailsAlike(twin->outcome, failing_.outcome)) {
      cause.set_twin(proto::Cause::FAILS_ALIKE);
      return absl::OkStatus();
    }
    cause.set_twin(twin->outcome.has_failure() ? proto::Cause::FAILS_OTHERWISE
                                               : proto::Cause::PASSES);
    options.twin_is_cut = twin->is_cut;
    options.here_is_cut = failing_.is_cut;
    CompareRuns(failing_.events, twin->events, options, cause);
    return absl::OkStatus();
  }

  const Subject& subject_;
  const Plan& plan_;
  const ExplainOptions& options_;
  TracedRun failing_;
  std::uint64_t first_step_ = 0;
  std::uint64_t steps_ = 0;
  std::optional<Branch> passing_;  // Of those that passed, one that left the run last.
  proto::Explanation explanation_;
};

}  // namespace

absl::StatusOr<proto::Explanation> Explain(const Subject& subject, const Plan& plan,
                                           const ExplainOptions& options) {
  return Explainer(subject, plan, options).Run();
}

}  // namespace detsim::internal
