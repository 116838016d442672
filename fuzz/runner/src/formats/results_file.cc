#include "detsim/internal/formats/results_file.h"

#include <google/protobuf/util/message_differencer.h>

#include <filesystem>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "detsim/internal/formats/build_id.h"
#include "detsim/internal/formats/files.h"
#include "detsim/internal/formats/text_format.h"
#include "detsim/status_macros.h"
#include "detsim/text.h"

namespace detsim::runner {
namespace {

constexpr FileFormat kResultsFormat = {"results file", 2};
constexpr char kResultsExtension[] = ".txtpb";

void PointFilesInto(const std::string& folder, proto::Results& results) {
  for (proto::Sweep& sweep : *results.mutable_sweeps()) {
    for (proto::Finding& finding : *sweep.mutable_findings()) {
      for (std::string* path : FilesOf(finding)) {
        *path = JoinPath(folder, std::filesystem::path(*path).filename());
      }
    }
  }
}

}  // namespace

proto::Results NewResults(Shard shard) {
  proto::Results results;
  results.set_format_version(kResultsFormat.version);
  results.set_build(BuildId());
  results.set_shard_index(shard.index);
  results.set_shard_count(shard.count);
  results.set_state(proto::Results::RUNNING);
  return results;
}

proto::SweepSettings SettingsOf(const internal::Subject& subject) {
  proto::SweepSettings settings;
  settings.set_scenario(subject.scenario->name);
  settings.set_variant(subject.variant);
  for (const auto& [name, value] : subject.parameters.values()) {
    (*settings.mutable_parameters())[name] = value;
  }
  settings.mutable_command()->Add(subject.command.begin(), subject.command.end());
  return settings;
}

std::string ResultsPath(const std::string& folder, Shard shard) {
  const std::string part = shard.count == 1 ? "" : Concat("-", shard.index, "-of-", shard.count);
  return JoinPath(folder, Concat("results", part, kResultsExtension));
}

absl::StatusOr<std::vector<std::string>> FindResultsFiles(const std::string& folder) {
  DETSIM_ASSIGN_OR_RETURN(auto shards, ListFolder(folder, "results-", kResultsExtension));
  if (!shards.empty()) return shards;
  DETSIM_ASSIGN_OR_RETURN(auto whole, ListFolder(folder, "results.", kResultsExtension));
  if (!whole.empty()) return whole;
  return absl::NotFoundError(Concat(folder, " holds no results; `run --out` writes them"));
}

absl::Status WriteResults(const std::string& folder, const proto::Results& results) {
  proto::Results movable = results;
  PointFilesInto("", movable);
  return WriteFileAtomically(ResultsPath(folder, {results.shard_index(), results.shard_count()}),
                             PrintTextFormat(movable));
}

absl::StatusOr<proto::Results> ReadResults(const std::string& path) {
  DETSIM_ASSIGN_OR_RETURN(const std::string text, ReadTextFile(path));
  proto::Results results;
  DETSIM_RETURN_IF_ERROR(ParseTextFile(kResultsFormat, path, text, results));
  if (results.state() == proto::Results::STATE_UNSPECIFIED)
    return MissingEndError(path, text, "state");
  if (results.shard_index() >= results.shard_count()) {
    return ErrorAtLine(path, 1, "shard_index must be below shard_count");
  }
  PointFilesInto(std::filesystem::path(path).parent_path(), results);
  return results;
}

std::string SettingsDifference(const proto::Results& a, const proto::Results& b) {
  if (a.build() != b.build()) return Concat("the builds are ", a.build(), " and ", b.build());
  if (a.shard_count() != b.shard_count()) {
    return Concat("the sweeps have ", a.shard_count(), " and ", b.shard_count(), " shards");
  }
  if (a.sweeps_size() != b.sweeps_size()) return "they cover different scenarios";
  std::string difference;
  for (int i = 0; i < a.sweeps_size() && difference.empty(); ++i) {
    google::protobuf::util::MessageDifferencer differencer;
    differencer.set_message_field_comparison(
        google::protobuf::util::MessageDifferencer::EQUIVALENT);
    differencer.ReportDifferencesToString(&difference);
    differencer.Compare(a.sweeps(i).settings(), b.sweeps(i).settings());
  }
  absl::StripTrailingAsciiWhitespace(&difference);
  return absl::StrReplaceAll(difference, {{"\n", "; "}, {"modified: ", ""}, {" -> ", " and "}});
}

std::vector<std::string*> FilesOf(proto::Finding& finding) {
  std::vector<std::string*> paths = {finding.mutable_replay_file(), finding.mutable_original_file(),
                                     finding.mutable_report_file()};
  std::erase_if(paths, [](const std::string* path) { return path->empty(); });
  return paths;
}

}  // namespace detsim::runner
