// Result folders: a results file for each shard that wrote there, and the replay files it names.

#ifndef DETSIM_INTERNAL_FORMATS_RESULTS_FILE_H_
#define DETSIM_INTERNAL_FORMATS_RESULTS_FILE_H_

#include <algorithm>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "detsim/internal/decide/execute.h"
#include "detsim/internal/formats/values.h"
#include "detsim/internal/result.pb.h"
#include "detsim/internal/utf8.h"

namespace detsim::runner {

// Of this build, with no sweeps yet.
proto::Results NewResults(Shard shard = {});

// Settings that name the subject, and nothing else.
proto::SweepSettings SettingsOf(const internal::Subject& subject);

// Adds `status` to the errors of a Sweep or of Results, unless it is OK, an interrupt or there.
template <class Message>
void NoteError(const absl::Status& status, Message& message) {
  if (status.ok() || absl::IsCancelled(status)) return;
  const std::string error = internal::AsUtf8(std::string(status.message()));
  const auto& errors = message.errors();
  if (std::find(errors.begin(), errors.end(), error) == errors.end()) message.add_errors(error);
}

// "FOLDER/results.txtpb", or for one of several shards "FOLDER/results-I-of-N.txtpb".
std::string ResultsPath(const std::string& folder, Shard shard = {});

// The folder's files of shards or, if it has none, its file of a whole sweep.
absl::StatusOr<std::vector<std::string>> FindResultsFiles(const std::string& folder);

absl::Status WriteResults(const std::string& folder, const proto::Results& results);

// The findings' paths are made to point beside the file, so a folder may have been moved.
absl::StatusOr<proto::Results> ReadResults(const std::string& path);

// Empty if both are, or are shards of, the same sweeps by the same build. Otherwise how they
// differ.
std::string SettingsDifference(const proto::Results& a, const proto::Results& b);

// The finding's fields that name a file.
std::vector<std::string*> FilesOf(proto::Finding& finding);

}  // namespace detsim::runner

#endif  // DETSIM_INTERNAL_FORMATS_RESULTS_FILE_H_
