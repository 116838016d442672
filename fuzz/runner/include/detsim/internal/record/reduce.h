// Shrinks the failure of a replay. The result does not depend on the number of jobs.

#ifndef DETSIM_INTERNAL_RECORD_REDUCE_H_
#define DETSIM_INTERNAL_RECORD_REDUCE_H_

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>

#include "absl/status/status.h"
#include "detsim/internal/formats/replay_file.h"
#include "detsim/internal/process/limits.h"
#include "detsim/internal/result.pb.h"

namespace detsim::runner {

struct ShrinkProgress {
  std::uint64_t seed = 0;
  std::uint64_t runs = 0;
  std::size_t deviations = 0;  // Of the best plan so far.
  std::size_t operations = 0;
};

struct ReduceOptions {
  Limits limits;
  int jobs = 1;
  bool isolate = false;       // A process for each attempt, even if the code seems not to need it.
  bool restores = false;      // As in SweepOptions.
  std::string path;           // Where a simpler failure is written.
  std::string original_path;  // Where the replay's own file is copied before that.
  std::function<void(const ShrinkProgress&)> on_progress;  // Optional.
};

// `finding` must describe the failure that `replay` gives. Both end up with the simplest one found.
// An interrupt keeps the best so far. After an error, the original is still in its place.
absl::Status ReduceReplay(const ReduceOptions& options, Replay& replay, proto::Finding& finding);

}  // namespace detsim::runner

#endif  // DETSIM_INTERNAL_RECORD_REDUCE_H_
