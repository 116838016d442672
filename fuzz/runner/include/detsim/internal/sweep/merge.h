#ifndef DETSIM_INTERNAL_SWEEP_MERGE_H_
#define DETSIM_INTERNAL_SWEEP_MERGE_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "detsim/internal/result.pb.h"

namespace detsim::runner {

// What one unsharded sweep would have found, from the shards in `folders`. A shard that is missing,
// unfinished, there twice or from another sweep is listed in `gaps`. A damaged file is an error.
// The findings' files stay where they are.
absl::StatusOr<proto::Results> MergeFolders(const std::vector<std::string>& folders);

// Copies the findings' files into `folder`, and makes the findings name the copies.
void GatherFiles(const std::string& folder, proto::Results& results);

}  // namespace detsim::runner

#endif  // DETSIM_INTERNAL_SWEEP_MERGE_H_
