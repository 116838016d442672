#include "replay/replay_file.h"

#include <algorithm>
#include <utility>

#include "absl/strings/numbers.h"
#include "detsim/internal/replay.pb.h"
#include "detsim/reports/summary.h"
#include "detsim/reports/wording.h"
#include "detsim/status_macros.h"
#include "detsim/text.h"
#include "exec/launch.h"
#include "files/files.h"
#include "files/text_format.h"
#include "process/build_id.h"
#include "replay/names.h"
#include "replay/plan_codec.h"

namespace detsim::runner {
namespace {

constexpr FileFormat kReplayFormat = {"replay file", 1};

// Nobody reads a longer list, and the descriptions are most of its size.
constexpr std::size_t kMostDescribedDeviations = 10'000;

void ClearReadersFields(proto::Deviation& deviation) {
  deviation.clear_time_ns();
  deviation.clear_description();
  deviation.clear_place();
}

std::string InputsDigest(proto::ReplayFile file) {
  file.clear_format_version();
  file.clear_build();
  file.clear_seed();
  file.clear_program_path();
  file.clear_outcome();
  for (proto::Deviation& deviation : *file.mutable_deviation()) ClearReadersFields(deviation);
  // Unlike the wire format, the text has its maps in order, even inside an Any.
  return reports::HashText(internal::HashName(PrintTextFormat(file)));
}

// Checks a parsed file against the program, and says on which line it does not fit.
class ReplayReader {
 public:
  ReplayReader(const std::string& path, std::string_view text) : path_(path), text_(text) {}

  absl::StatusOr<Replay> Read(const ReplayTarget& target) {
    DETSIM_RETURN_IF_ERROR(Parse(target));
    if (!file_.has_outcome()) return CutOffError(path_, text_, "outcome");
    Replay replay = {.path = path_};
    DETSIM_ASSIGN_OR_RETURN(replay.subject, ReadSubject(target));
    DETSIM_ASSIGN_OR_RETURN(replay.plan, ReadPlan(replay.subject));
    DETSIM_ASSIGN_OR_RETURN(replay.outcome, ReadOutcome());
    replay.checkpoints = {file_.outcome().checkpoints().begin(),
                          file_.outcome().checkpoints().end()};
    replay.other_build = file_.build() != BuildId();
    replay.other_variant = !target.variant.empty() && target.variant != file_.variant();
    replay.edited = file_.outcome().inputs_digest() != InputsDigest(file_);
    return replay;
  }

 private:
  absl::Status Parse(const ReplayTarget& target) {
    absl::Status parsed = ParseTextFile(kReplayFormat, path_, text_, file_);
    if (parsed.ok() || !file_.command().empty()) return parsed;
    if (file_.scenario().empty() && path_.ends_with(".txtpb")) {
      return absl::InvalidArgumentError(
          Concat(path_, " is not a replay file; for a sweep's results, name their folder"));
    }
    // A program that lacks the scenario lacks its workload's types too, and the first says more.
    if (file_.has_setup() || !file_.operation().empty()) {
      DETSIM_RETURN_IF_ERROR(ReadSubject(target).status());
    }
    return parsed;
  }

  absl::StatusOr<const Scenario*> ScenarioOfFile() const {
    if (!file_.command().empty()) {
      return ScenarioOfCommand({file_.command().begin(), file_.command().end()},
                               file_.program_path());
    }
    if (!Hosted()) return FindScenario(file_.scenario());
    return absl::InvalidArgumentError(
        Concat("it is of the scenario ", file_.scenario(), ", and another file is of the program ",
               Hosted()->command.front(), "; replay them in separate commands"));
  }

  absl::StatusOr<internal::Subject> ReadSubject(const ReplayTarget& target) const {
    absl::StatusOr<const Scenario*> scenario =
        target.scenario != nullptr ? target.scenario : ScenarioOfFile();
    if (!scenario.ok()) return Blame("scenario", scenario.status());
    if ((*scenario)->name != file_.scenario()) {
      return Blame("scenario", UnknownName("scenario", file_.scenario(), {(*scenario)->name}));
    }
    absl::StatusOr<internal::Subject> subject =
        MakeSubject(**scenario, target.variant.empty() ? file_.variant() : target.variant);
    if (!subject.ok()) return target.variant.empty() ? Blame("variant", subject.status()) : subject;
    for (const auto& [name, value] : reports::Sorted(file_.parameters())) {
      if (absl::Status set = SetParameter(*subject, name, value); !set.ok()) {
        return Blame("parameters", set);
      }
    }
    return subject;
  }

  absl::StatusOr<internal::Plan> ReadPlan(const internal::Subject& subject) const {
    internal::Plan plan;
    absl::Status status = DecodeStart(file_, plan);
    if (!status.ok()) {
      const bool in_setup = file_.has_setup() && plan.workload.setup == nullptr;
      return in_setup ? Blame("setup", status)
                      : Blame("operation", status, plan.workload.operations.size());
    }
    status = internal::ValidateWorkload(subject, plan.workload);
    if (!status.ok()) return BlameWorkload(subject, plan.workload, status);
    for (const proto::Deviation& deviation : file_.deviation()) {
      status = internal::ValidateDeviation(deviation);
      if (!status.ok()) return Blame("deviation", status, plan.deviations.size());
      plan.deviations.push_back(deviation);
    }
    return plan;
  }

  absl::StatusOr<proto::RunOutcome> ReadOutcome() const {
    std::uint64_t hash = 0;
    if (!file_.outcome().trace_hash().empty() &&
        !absl::SimpleHexAtoi(file_.outcome().trace_hash(), &hash)) {
      return Blame("outcome", absl::InvalidArgumentError("the trace_hash is not hexadecimal"));
    }
    proto::RunOutcome outcome;
    outcome.set_seed(file_.seed());
    if (file_.outcome().has_failure()) *outcome.mutable_failure() = file_.outcome().failure();
    outcome.set_steps(file_.outcome().steps());
    outcome.set_trace_hash(hash);
    return outcome;
  }

  // Bisects for the shortest start of the workload that has the same error.
  absl::Status BlameWorkload(const internal::Subject& subject, const Workload& workload,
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
  absl::Status Blame(const std::string& field_name, const absl::Status& error,
                     std::size_t index = 0) const {
    proto::ReplayFile again;
    google::protobuf::TextFormat::ParseInfoTree lines;
    ParseTextFile(kReplayFormat, path_, text_, again, &lines).IgnoreError();
    const auto* field = proto::ReplayFile::descriptor()->FindFieldByName(field_name);
    const int line =
        lines.GetLocation(field, field->is_repeated() ? static_cast<int>(index) : -1).line;
    return ErrorAtLine(path_, std::max(line, 0) + 1, std::string(error.message()));
  }

  const std::string& path_;
  std::string_view text_;
  proto::ReplayFile file_;
};

proto::ReplayFile ToReplayFile(const internal::Subject& subject, const Recording& recording) {
  proto::ReplayFile file;
  file.set_format_version(kReplayFormat.version);
  file.set_scenario(subject.scenario->name);
  file.set_variant(subject.variant);
  for (const auto& [name, value] : subject.parameters.values()) {
    (*file.mutable_parameters())[name] = value;
  }
  if (Hosted()) {
    for (const std::string& word : Hosted()->command) file.add_command(word);
    file.set_program_path(Hosted()->path);
  }
  file.set_build(BuildId());
  file.set_seed(recording.outcome.seed());
  EncodeStart(recording.plan, file);
  for (const proto::Deviation& deviation : recording.plan.deviations) {
    proto::Deviation& written = *file.add_deviation() = deviation;
    if (recording.plan.deviations.size() > kMostDescribedDeviations) ClearReadersFields(written);
  }
  const std::string digest = InputsDigest(file);

  proto::ReplayFile::Outcome& outcome = *file.mutable_outcome();
  *outcome.mutable_failure() = recording.outcome.failure();
  outcome.mutable_failure()->clear_backtrace();
  outcome.set_steps(recording.outcome.steps());
  outcome.set_trace_hash(reports::HashText(recording.outcome.trace_hash()));
  outcome.set_inputs_digest(digest);
  for (const Checkpoint& checkpoint : recording.checkpoints)
    outcome.add_checkpoints(checkpoint.hash);
  return file;
}

}  // namespace

absl::StatusOr<Replay> ReadReplay(const std::string& path, const ReplayTarget& target) {
  DETSIM_ASSIGN_OR_RETURN(const std::string text, ReadTextFile(path));
  return ParseReplay(path, text, target);
}

absl::StatusOr<Replay> ParseReplay(const std::string& path, std::string_view text,
                                   const ReplayTarget& target) {
  return ReplayReader(path, text).Read(target);
}

absl::StatusOr<std::vector<std::string>> ReplayFilesIn(const std::string& path) {
  if (!IsFolder(path)) return std::vector{path};
  DETSIM_ASSIGN_OR_RETURN(std::vector<std::string> files, ListFolder(path, "", kReplayExtension));
  if (!files.empty()) return files;
  return absl::InvalidArgumentError(Concat(path, " holds no ", kReplayExtension, " files"));
}

absl::StatusOr<std::string> ScenarioNameIn(const std::string& path) {
  DETSIM_ASSIGN_OR_RETURN(const std::string text, ReadTextFile(path));
  proto::ReplayFile file;
  const absl::Status parsed = ParseTextFile(kReplayFormat, path, text, file);
  // A workload of types that this program lacks does not parse, but the name comes before it.
  if (file.scenario().empty()) DETSIM_RETURN_IF_ERROR(parsed);
  return file.scenario();
}

absl::Status WriteReplay(const std::string& path, const internal::Subject& subject,
                         const Recording& recording) {
  const std::string text = "# A failing run. See it with: detsim replay FILE --trace\n" +
                           PrintTextFormat(ToReplayFile(subject, recording));
  if (text.size() > kLargestFile) {
    return absl::InvalidArgumentError(
        Concat("cannot write ", path, ": it would be larger than ", kLargestFile >> 20, " MiB"));
  }
  return WriteFileAtomically(path, text);
}

std::string ReplayFileName(const internal::Subject& subject, std::uint64_t seed) {
  return Concat(subject.scenario->name, subject.variant.empty() ? "" : "-", subject.variant, "-",
                seed, kReplayExtension);
}

std::string TaggedReplayPath(std::string path, std::string_view tag) {
  if (path.ends_with(kReplayExtension)) path.erase(path.rfind('.'));
  return Concat(path, ".", tag, kReplayExtension);
}

}  // namespace detsim::runner
