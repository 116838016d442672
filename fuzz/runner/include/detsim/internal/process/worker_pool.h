// Spreads a sequence of seeds over worker processes, and hands back the results in the order of
// the seeds. So nothing that a caller sees depends on how many workers there are.

#ifndef DETSIM_INTERNAL_PROCESS_WORKER_POOL_H_
#define DETSIM_INTERNAL_PROCESS_WORKER_POOL_H_

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "detsim/internal/process/worker.h"

namespace detsim::runner {

// Which runs are made again in a fresh process, and compared.
enum class Recheck { kNothing, kSample, kSampleAndFailures };

struct WorkerPoolOptions {
  Work work;
  std::uint64_t start = 0;  // The position to begin at.
  int jobs = 1;
  bool isolate = false;  // A process for each seed.
  Recheck recheck = Recheck::kSampleAndFailures;
  // No batch begins after this, but for the first.
  std::chrono::steady_clock::time_point deadline = std::chrono::steady_clock::time_point::max();
  std::function<void()> on_wake;  // Optional. Called at least ten times a second.
};

// A seed that gave two different runs.
struct Mismatch {
  proto::RunOutcome first;
  RunResult again;
};

// The results of consecutive seeds.
struct SeedRangeResult {
  proto::Tally tally;
  std::vector<RunResult> failures;
  std::vector<proto::RunOutcome> rechecked;  // Those that went the same way again.
  std::optional<Mismatch> mismatch;          // Ends the search.
};

// Returns once the seeds or the time have run out, or a range has ended the search. An interrupt
// gives CANCELLED. A seed that cannot be run gives its error, after all the seeds before it.
absl::Status RunWorkerPool(const WorkerPoolOptions& options,
                           absl::FunctionRef<void(const SeedRangeResult&)> commit);

}  // namespace detsim::runner

#endif  // DETSIM_INTERNAL_PROCESS_WORKER_POOL_H_
