#include "replay/finding.h"

#include <google/protobuf/message.h>

#include <algorithm>

#include "detsim/reports/wording.h"
#include "detsim/text.h"
#include "exec/launch.h"
#include "exec/source_lines.h"
#include "process/backtrace.h"
#include "replay/replay_file.h"

namespace detsim::runner {
namespace {

std::string WorkloadWords(const Scenario& scenario, const google::protobuf::Message& message) {
  return reports::ValidUtf8(scenario.workload.describe ? scenario.workload.describe(message)
                                                       : message.ShortDebugString());
}

}  // namespace

proto::SweepSettings SettingsOf(const internal::Subject& subject) {
  proto::SweepSettings settings;
  settings.set_scenario(subject.scenario->name);
  settings.set_variant(subject.variant);
  for (const auto& [name, value] : subject.parameters.values()) {
    (*settings.mutable_parameters())[name] = value;
  }
  if (Hosted()) {
    for (const std::string& word : Hosted()->command) settings.add_command(word);
  }
  return settings;
}

void DescribeRun(const internal::Subject& subject, const Recording& recording,
                 proto::Finding& finding) {
  *finding.mutable_failure() = recording.outcome.failure();
  auto& backtrace = *finding.mutable_failure()->mutable_backtrace();
  const std::vector<std::string> frames = WithSourceLines({backtrace.begin(), backtrace.end()});
  backtrace.Assign(frames.begin(), frames.end());
  NameSourceLines(*finding.mutable_failure()->mutable_message());
  finding.set_steps(recording.outcome.steps());
  finding.set_trace_hash(recording.outcome.trace_hash());
  finding.set_output(recording.output);

  const internal::Plan& plan = recording.plan;
  const Workload& workload = plan.workload;
  finding.set_setup(workload.setup ? WorkloadWords(*subject.scenario, *workload.setup) : "");
  finding.set_operation_count(workload.operations.size());
  finding.clear_operations();
  for (const Operation& operation : workload.operations) {
    if (finding.operations_size() == kMostListed) break;
    // Text format prints nothing for the message that shrinking tends to.
    const std::string words = WorkloadWords(*subject.scenario, *operation.body);
    finding.add_operations(Concat("#", operation.id, "  ", words.empty() ? "{}" : words));
  }
  finding.set_deviation_count(plan.deviations.size());
  finding.clear_deviations();
  for (const proto::Deviation& deviation : plan.deviations) {
    if (finding.deviations_size() == kMostListed) break;
    proto::Deviation& listed = *finding.add_deviations() = deviation;
    NameSourceLines(*listed.mutable_description());
    NameSourceLines(*listed.mutable_place());
  }
  finding.clear_noise();
  if (plan.noise.latency) finding.add_noise("message latencies");
  if (plan.noise.random) finding.add_noise("Env::Random");

  if (finding.shrinking() == proto::Finding::NOT_SHRUNK) {
    finding.set_original_operation_count(finding.operation_count());
    finding.set_original_deviation_count(finding.deviation_count());
  }
}

absl::Status SaveRun(const std::string& path, const internal::Subject& subject,
                     const Recording& recording, proto::Finding& finding) {
  DescribeRun(subject, recording, finding);
  if (!recording.plan_defect.empty()) {
    finding.set_note(Concat("There is no replay file: ", recording.plan_defect, "."));
    return absl::OkStatus();
  }
  absl::Status status = WriteReplay(path, subject, recording);
  finding.set_replay_file(status.ok() ? path : "");
  finding.set_note(status.ok() ? "" : "The replay file could not be written.");
  return status;
}

void NoteError(const absl::Status& status, proto::Sweep& sweep) {
  if (status.ok() || absl::IsCancelled(status)) return;
  const std::string error = reports::ValidUtf8(std::string(status.message()));
  const auto& errors = sweep.errors();
  if (std::find(errors.begin(), errors.end(), error) == errors.end()) sweep.add_errors(error);
}

}  // namespace detsim::runner
