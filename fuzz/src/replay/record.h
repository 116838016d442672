// Runs one seed or plan in a fresh process, and hears all that it does, up to its death if need be.

#ifndef DETSIM_REPLAY_RECORD_H_
#define DETSIM_REPLAY_RECORD_H_

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "detsim/internal/decide/execute.h"
#include "process/ending.h"
#include "process/limits.h"

namespace detsim::runner {

inline constexpr std::size_t kMostDeviations = 1'000'000;

// One run: of `plan` if there is one, and otherwise of `seed`.
struct RunSpec {
  const internal::Subject& subject;
  const internal::Plan* plan = nullptr;
  std::uint64_t nearby = 0;  // As in ExecutePlan.
  std::uint64_t seed = 0;
  std::string strategy;
  std::string corpus;  // These two are for the guided strategy.
  std::uint64_t corpus_entry = 0;

  // Both are for a child process.
  internal::Plan StartingPlan() const;
  internal::Replayed Execute(const internal::Watch& watch = {}) const;
};

struct RecordOptions {
  Limits limits;
  std::function<void(const proto::Event&)> on_event;  // Optional.
  bool scramble_heap = false;                         // As in ChildOptions.
  bool interruptible = true;
  std::function<void()> warm_up;  // Optional. The process runs this first.
};

struct Checkpoint {
  std::uint64_t step = 0;
  std::uint64_t hash = 0;
};

struct Recording {
  proto::RunOutcome outcome;
  proto::Tally tally;
  internal::Plan plan;      // With the deviations that took effect, so it gives this run again.
  std::string plan_defect;  // Unless this says why not.
  std::vector<Checkpoint> checkpoints;
  std::vector<std::size_t> unused;  // Indexes into the deviations of RunSpec::plan.
  std::string output;
};

// A run that kills its process is recorded as a failure. The errors are an interrupt (CANCELLED),
// a mistake in the scenario, and a process that cannot be started.
absl::StatusOr<Recording> Record(const RunSpec& spec, const RecordOptions& options);

}  // namespace detsim::runner

#endif  // DETSIM_REPLAY_RECORD_H_
