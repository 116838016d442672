// Spreads a sequence of seeds over worker processes, and hands back the results in the order of
// the seeds. So nothing that a caller sees depends on how many workers there are.

#ifndef DETSIM_PROCESS_POOL_H_
#define DETSIM_PROCESS_POOL_H_

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "process/worker.h"

namespace detsim::runner {

// Which runs are made again in a fresh process, and compared.
enum class Recheck { kNothing, kSample, kSampleAndFailures };

struct PoolOptions {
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
  std::string Words() const;

  proto::RunOutcome first;
  proto::RunOutcome again;
};

// The results of consecutive seeds.
struct Stretch {
  proto::Tally tally;
  std::vector<proto::RunOutcome> failures;
  std::uint64_t rechecked = 0;
  std::optional<Mismatch> mismatch;  // Ends the search. `failures` are those before it.
};

// Returns once the seeds or the time have run out, or a stretch has ended the search. An interrupt
// gives CANCELLED.
absl::Status RunPool(const PoolOptions& options, absl::FunctionRef<void(const Stretch&)> commit);

}  // namespace detsim::runner

#endif  // DETSIM_PROCESS_POOL_H_
