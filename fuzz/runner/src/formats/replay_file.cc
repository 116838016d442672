#include "detsim/internal/formats/replay_file.h"

#include <algorithm>
#include <utility>

#include "absl/strings/numbers.h"
#include "detsim/internal/formats/build_id.h"
#include "detsim/internal/formats/code_places.h"
#include "detsim/internal/formats/files.h"
#include "detsim/internal/formats/names.h"
#include "detsim/internal/formats/plan_codec.h"
#include "detsim/internal/formats/text_format.h"
#include "detsim/internal/hash.h"
#include "detsim/reports/format.h"
#include "detsim/reports/summary.h"
#include "detsim/status_macros.h"
#include "detsim/text.h"

namespace detsim::runner {
namespace {

constexpr FileFormat kReplayFormat = {"replay file", 2};

// Nobody reads a longer list, and the descriptions are most of its size.
constexpr std::size_t kMaxDescribedDeviations = 10'000;

void ClearReadersFields(proto::Deviation& deviation) {
  deviation.clear_time_ns();
  deviation.clear_description();
  deviation.clear_place();
}

// Of all that the run depends on or is compared with.
std::string DigestOf(proto::ReplayFile file) {
  file.clear_format_version();
  file.clear_build();
  file.clear_seed();
  file.clear_program_path();
  file.clear_code_place();
  if (file.has_outcome()) file.mutable_outcome()->clear_inputs_digest();
  for (proto::Deviation& deviation : *file.mutable_deviation()) ClearReadersFields(deviation);
  // Unlike the wire format, the text has its maps in order, even inside an Any.
  return reports::HashText(internal::HashName(PrintTextFormat(file)));
}

bool IsEdited(proto::ReplayFile file) {
  const std::string digest = file.outcome().inputs_digest();
  if (digest == DigestOf(file)) return false;
  file.clear_outcome();  // The digests of detsim 1.0.0 leave it out.
  return digest != DigestOf(std::move(file));
}

}  // namespace

absl::StatusOr<ReplayFile> ReplayFile::Read(const std::string& path) {
  DETSIM_ASSIGN_OR_RETURN(std::string text, ReadTextFile(path));
  return Parse(path, std::move(text));
}

absl::StatusOr<ReplayFile> ReplayFile::Parse(std::string path, std::string text) {
  ReplayFile file;
  file.parsed_ = ParseTextFile(kReplayFormat, path, text, file.fields_);
  if (!file.parsed_.ok() && file.fields_.scenario().empty() && path.ends_with(".txtpb")) {
    return absl::InvalidArgumentError(
        Concat(path, " is not a replay file; for a sweep's results, name their folder"));
  }
  // A program that lacks the scenario lacks its workload's types too, and the first says more.
  if (!file.fields_.has_setup() && file.fields_.operation().empty()) {
    DETSIM_RETURN_IF_ERROR(file.parsed_);
  }
  if (file.parsed_.ok() && !file.fields_.has_outcome()) {
    return MissingEndError(path, text, "outcome");
  }
  file.path_ = std::move(path);
  file.text_ = std::move(text);
  return file;
}

absl::StatusOr<Replay> ReplayFile::Bind(const internal::Subject& code,
                                        std::string_view variant) const {
  Replay replay = {.path = path_};
  DETSIM_ASSIGN_OR_RETURN(replay.subject, ReadSubject(code, variant));
  DETSIM_RETURN_IF_ERROR(parsed_);
  DETSIM_ASSIGN_OR_RETURN(replay.plan, ReadPlan(replay.subject));
  DETSIM_ASSIGN_OR_RETURN(replay.outcome, ReadOutcome());
  const auto& checkpoints = fields_.outcome().checkpoints();
  replay.checkpoints = {checkpoints.begin(), checkpoints.end()};
  replay.other_build = fields_.build() != BuildId();
  if (replay.other_build) RelocateDeviations(fields_, replay.plan.deviations);
  replay.other_variant = !variant.empty() && variant != fields_.variant();
  replay.edited = IsEdited(fields_);
  return replay;
}

absl::StatusOr<Replay> ReplayFile::BindByName(std::string_view variant) const {
  const absl::StatusOr<const Scenario*> scenario = FindScenario(fields_.scenario());
  if (!scenario.ok()) return Blame("scenario", scenario.status());
  return Bind({.scenario = *scenario}, variant);
}

absl::StatusOr<internal::Subject> ReplayFile::ReadSubject(const internal::Subject& code,
                                                          std::string_view variant) const {
  if (code.scenario->name != fields_.scenario()) {
    return Blame("scenario", UnknownName("scenario", fields_.scenario(), {code.scenario->name}));
  }
  absl::StatusOr<internal::Subject> subject =
      MakeSubject(*code.scenario, variant.empty() ? fields_.variant() : variant);
  if (!subject.ok()) return variant.empty() ? Blame("variant", subject.status()) : subject;
  subject->command = code.command;
  subject->program = code.program;
  for (const auto& [name, value] : reports::Sorted(fields_.parameters())) {
    if (absl::Status set = SetParameter(*subject, name, value); !set.ok()) {
      return Blame("parameters", set);
    }
  }
  return subject;
}

absl::StatusOr<internal::Plan> ReplayFile::ReadPlan(const internal::Subject& subject) const {
  internal::Plan plan;
  absl::Status status = DecodeStart(fields_, plan);
  if (!status.ok()) {
    const bool in_setup = fields_.has_setup() && plan.workload.setup == nullptr;
    return in_setup ? Blame("setup", status)
                    : Blame("operation", status, plan.workload.operations.size());
  }
  status = internal::ValidateWorkload(subject, plan.workload);
  if (!status.ok()) return BlameWorkload(subject, plan.workload, status);
  for (const proto::Deviation& deviation : fields_.deviation()) {
    status = internal::ValidateDeviation(deviation);
    if (!status.ok()) return Blame("deviation", status, plan.deviations.size());
    plan.deviations.push_back(deviation);
  }
  return plan;
}

absl::StatusOr<proto::RunOutcome> ReplayFile::ReadOutcome() const {
  const proto::ReplayFile::Outcome& stored = fields_.outcome();
  std::uint64_t hash = 0;
  if (!stored.trace_hash().empty() && !absl::SimpleHexAtoi(stored.trace_hash(), &hash)) {
    return Blame("outcome", absl::InvalidArgumentError("the trace_hash is not hexadecimal"));
  }
  proto::RunOutcome outcome;
  outcome.set_seed(fields_.seed());
  if (stored.has_failure()) *outcome.mutable_failure() = stored.failure();
  outcome.set_steps(stored.steps());
  outcome.set_trace_hash(hash);
  return outcome;
}

// Bisects for the shortest start of the workload that has the same error.
absl::Status ReplayFile::BlameWorkload(const internal::Subject& subject, const Workload& workload,
                                       const absl::Status& error) const {
  std::size_t low = 0;
  std::size_t high = workload.operations.size();
  while (low < high) {
    const std::size_t middle = (low + high) / 2;
    Workload start = workload;
    start.operations.resize(middle);
    if (internal::ValidateWorkload(subject, start) == error) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return low == 0 ? Blame("setup", error) : Blame("operation", error, low - 1);
}

// Parses again, because keeping the place of every field is too costly for a large good file.
absl::Status ReplayFile::Blame(const std::string& field, const absl::Status& error,
                               std::size_t index) const {
  proto::ReplayFile again;
  google::protobuf::TextFormat::ParseInfoTree lines;
  ParseTextFile(kReplayFormat, path_, text_, again, &lines).IgnoreError();
  const auto* blamed = proto::ReplayFile::descriptor()->FindFieldByName(field);
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"  // Older protobufs lack its successor.
  const int line =
      lines.GetLocation(blamed, blamed->is_repeated() ? static_cast<int>(index) : -1).line;
#pragma GCC diagnostic pop
  return ErrorAtLine(path_, std::max(line, 0) + 1, std::string(error.message()));
}

absl::StatusOr<std::string> PrintReplay(const Replay& replay) {
  const internal::Subject& subject = replay.subject;
  proto::ReplayFile file;
  file.set_format_version(kReplayFormat.version);
  file.set_scenario(subject.scenario->name);
  file.set_variant(subject.variant);
  for (const auto& [name, value] : subject.parameters.values()) {
    (*file.mutable_parameters())[name] = value;
  }
  file.mutable_command()->Add(subject.command.begin(), subject.command.end());
  file.set_program_path(subject.program);
  file.set_build(BuildId());
  file.set_seed(replay.outcome.seed());
  EncodeStart(replay.plan.workload, replay.plan.noise, file);
  for (const proto::Deviation& deviation : replay.plan.deviations) {
    proto::Deviation& written = *file.add_deviation() = deviation;
    if (replay.plan.deviations.size() > kMaxDescribedDeviations) ClearReadersFields(written);
  }
  AddCodePlaces(file);

  proto::ReplayFile::Outcome& outcome = *file.mutable_outcome();
  *outcome.mutable_failure() = replay.outcome.failure();
  outcome.mutable_failure()->clear_backtrace();
  outcome.set_steps(replay.outcome.steps());
  outcome.set_trace_hash(reports::HashText(replay.outcome.trace_hash()));
  outcome.mutable_checkpoints()->Add(replay.checkpoints.begin(), replay.checkpoints.end());
  outcome.set_inputs_digest(DigestOf(file));
  std::string text =
      "# A failing run. See it with: detsim replay FILE --trace\n" + PrintTextFormat(file);
  if (text.size() <= kLargestFile) return text;
  return absl::InvalidArgumentError(Concat("the replay file of seed ", replay.outcome.seed(),
                                           " would be larger than ", kLargestFile >> 20, " MiB"));
}

}  // namespace detsim::runner
