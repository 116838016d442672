// Result folders: a results file for each shard that wrote there, and the replay files it names.

#ifndef DETSIM_SWEEP_RESULTS_FILE_H_
#define DETSIM_SWEEP_RESULTS_FILE_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "detsim/internal/result.pb.h"
#include "sweep/sweep.h"

namespace detsim::runner {

// Of this build, with no sweeps yet.
proto::Results NewResults(Shard shard = {});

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

#endif  // DETSIM_SWEEP_RESULTS_FILE_H_
