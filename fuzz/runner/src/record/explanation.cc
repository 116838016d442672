#include "detsim/internal/record/explanation.h"

#include <optional>
#include <utility>

#include "detsim/internal/explain/explain.h"
#include "detsim/internal/process/diagnose_exit.h"
#include "detsim/internal/record/finding.h"
#include "detsim/internal/symbols.h"
#include "detsim/internal/utf8.h"
#include "detsim/status_macros.h"
#include "detsim/text.h"

namespace detsim::runner {
namespace {

absl::StatusOr<proto::Explanation> ExplainReplay(const Replay& replay, const Limits& limits) {
  // The file may hold deviations that this build never comes to, and words that it no longer uses.
  DETSIM_ASSIGN_OR_RETURN(Recording recording, Record(SpecOfReplay(replay), {.limits = limits}));
  if (!recording.plan_defect.empty()) return absl::ResourceExhaustedError(recording.plan_defect);
  for (proto::Deviation& each : recording.plan.deviations) {
    internal::NameSourceLines(*each.mutable_description());
  }
  internal::ExplainOptions options;
  options.run = [&](const internal::RunRequest& request) -> absl::StatusOr<proto::RunOutcome> {
    absl::StatusOr<Recording> run =
        RecordToTheEnd({.subject = replay.subject, .plan = &request.plan, .branch = request.branch},
                       {.limits = limits, .on_event = request.on_event});
    if (run.ok()) return std::move(run->outcome);
    if (absl::IsCancelled(run.status()) || absl::IsResourceExhausted(run.status()))
      return run.status();
    return absl::InvalidArgumentError(run.status().message());  // The scenario has thrown.
  };
  options.describe = [&](const Operation& operation) {
    return DescribeOperation(*replay.subject.scenario, operation);
  };
  options.surcharge = [&](const proto::RunOutcome& outcome) {
    return IsSlowToFail(outcome.failure()) ? options.max_steps : 0;
  };
  return internal::Explain(replay.subject, recording.plan, options);
}

}  // namespace

void ExplainFinding(const Replay& replay, const Limits& limits, proto::Finding& finding) {
  finding.clear_explanation();
  absl::StatusOr<proto::Explanation> explanation =
      DependsOnMachine(finding.failure())
          ? absl::FailedPreconditionError("it depends on the machine")
          : ExplainReplay(replay, limits);
  if (explanation.ok()) {
    *finding.mutable_explanation() = *std::move(explanation);
  } else if (!absl::IsCancelled(explanation.status())) {
    finding.mutable_explanation()->add_notes(
        internal::AsUtf8(Concat("It is not explained: ", explanation.status().message(), ".")));
  }
}

void DropTwinRows(proto::Finding& finding) {
  if (!finding.has_explanation()) return;
  for (proto::Cause& cause : *finding.mutable_explanation()->mutable_causes()) cause.clear_rows();
}

}  // namespace detsim::runner
