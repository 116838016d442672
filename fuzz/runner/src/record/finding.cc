#include "detsim/internal/record/finding.h"

#include <google/protobuf/message.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "detsim/internal/formats/finding_files.h"
#include "detsim/internal/message_text.h"
#include "detsim/internal/symbols.h"
#include "detsim/internal/utf8.h"
#include "detsim/status_macros.h"
#include "detsim/text.h"

namespace detsim::runner {
namespace {

std::string DescribeMessage(const Scenario& scenario, const google::protobuf::Message& message) {
  return internal::AsUtf8(scenario.workload.describe ? scenario.workload.describe(message)
                                                     : internal::MessageText(message));
}

// The first few to take effect, in that order.
std::vector<const proto::Deviation*> DeviationsToList(const internal::Plan& plan) {
  std::vector<const proto::Deviation*> listed;
  listed.reserve(plan.deviations.size());
  for (const proto::Deviation& each : plan.deviations) listed.push_back(&each);
  std::ranges::sort(listed, {},
                    [](const proto::Deviation* each) { return std::pair(each->time_ns(), each); });
  listed.resize(std::min<std::size_t>(listed.size(), kMaxListed));
  return listed;
}

}  // namespace

std::string DescribeOperation(const Scenario& scenario, const Operation& operation) {
  // Text format prints nothing for the message that shrinking tends to.
  const std::string words = DescribeMessage(scenario, *operation.body);
  return Concat("#", operation.id, "  ", words.empty() ? "{}" : words);
}

void DescribeFailure(const RunResult& run, proto::Finding& finding) {
  proto::Failure& failure = *finding.mutable_failure() = run.outcome.failure();
  for (std::string& frame : *failure.mutable_backtrace()) internal::NameSourceLines(frame);
  internal::NameSourceLines(*failure.mutable_message());
  finding.set_steps(run.outcome.steps());
  finding.set_trace_hash(run.outcome.trace_hash());
  finding.set_output(run.output);
}

proto::RunOutcome OutcomeOfFinding(const proto::Finding& finding) {
  proto::RunOutcome outcome;
  outcome.set_seed(finding.seed());
  outcome.set_corpus_entry(finding.corpus_entry());
  *outcome.mutable_failure() = finding.failure();
  outcome.set_steps(finding.steps());
  outcome.set_trace_hash(finding.trace_hash());
  return outcome;
}

void DescribeRun(const internal::Subject& subject, const Recording& recording,
                 proto::Finding& finding) {
  DescribeFailure(recording, finding);
  const internal::Plan& plan = recording.plan;
  const Workload& workload = plan.workload;
  finding.set_setup(workload.setup ? DescribeMessage(*subject.scenario, *workload.setup) : "");
  finding.set_operation_count(workload.operations.size());
  finding.clear_operations();
  for (const Operation& operation : workload.operations) {
    if (finding.operations_size() == kMaxListed) break;
    finding.add_operations(DescribeOperation(*subject.scenario, operation));
  }
  finding.set_deviation_count(plan.deviations.size());
  finding.clear_deviations();
  for (const proto::Deviation* deviation : DeviationsToList(plan)) {
    proto::Deviation& listed = *finding.add_deviations() = *deviation;
    internal::NameSourceLines(*listed.mutable_description());
    internal::NameSourceLines(*listed.mutable_place());
  }
  finding.set_scripted_fault_count(recording.scripted_faults.size());
  finding.clear_scripted_faults();
  for (const proto::Deviation& fault : recording.scripted_faults) {
    if (finding.scripted_faults_size() < kMaxListed) *finding.add_scripted_faults() = fault;
  }
  finding.clear_noise();
  if (plan.noise.latency) finding.add_noise("message latencies");
  if (plan.noise.random) finding.add_noise("Env::Random");

  if (finding.shrinking() == proto::Finding::NOT_SHRUNK) {
    finding.set_original_operation_count(finding.operation_count());
    finding.set_original_deviation_count(finding.deviation_count());
  }
}

Replay ReplayOf(const internal::Subject& subject, Recording recording, std::string path) {
  Replay replay = {std::move(path), subject, std::move(recording.plan),
                   std::move(recording.outcome)};
  for (const Checkpoint& checkpoint : recording.checkpoints)
    replay.checkpoints.push_back(checkpoint.hash);
  return replay;
}

absl::StatusOr<std::optional<Replay>> SaveRun(const std::string& path,
                                              const internal::Subject& subject, Recording recording,
                                              proto::Finding& finding) {
  DescribeRun(subject, recording, finding);
  if (!recording.plan_defect.empty()) {
    finding.set_note(Concat("There is no replay file: ", recording.plan_defect, "."));
    return std::nullopt;
  }
  finding.set_note("The replay file could not be written.");
  Replay replay = ReplayOf(subject, std::move(recording));
  DETSIM_ASSIGN_OR_RETURN(const std::string text, PrintReplay(replay));
  DETSIM_ASSIGN_OR_RETURN(replay.path, AddReplayFile(path, text));
  finding.set_replay_file(replay.path);
  finding.clear_note();
  return replay;
}

}  // namespace detsim::runner
