// Runs one seed or plan in a fresh process, and hears all that it does, up to its death if need be.

#ifndef DETSIM_INTERNAL_RECORD_RECORD_H_
#define DETSIM_INTERNAL_RECORD_RECORD_H_

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "detsim/internal/decide/branch.h"
#include "detsim/internal/decide/strategy.h"
#include "detsim/internal/formats/replay_file.h"
#include "detsim/internal/process/limits.h"
#include "detsim/internal/process/parent_channel.h"
#include "detsim/internal/process/run_result.h"

namespace detsim::runner {

inline constexpr std::size_t kMaxDeviations = 1'000'000;

// One run: of `plan` if there is one, and otherwise of the strategy's trial.
struct RunSpec {
  // For a child process. `on_start` is optional, and hears how a trial begins.
  internal::Replayed Execute(
      const internal::Watch& watch = {},
      const std::function<void(const internal::Start&)>& on_start = {}) const;

  const internal::Subject& subject;
  const internal::Plan* plan = nullptr;
  std::uint64_t nearby = 0;  // As in ExecutePlan.
  internal::Trial trial;     // Of a plan, where it was found.
  const internal::Strategy* strategy = nullptr;
  std::optional<internal::Branch> branch = {};  // Of a plan.
};

RunSpec SpecOfRun(const internal::Subject& subject, const internal::Strategy& strategy,
                  const proto::RunOutcome& outcome);
RunSpec SpecOfReplay(const Replay& replay, std::uint64_t nearby = 0);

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

struct Recording : RunResult {
  internal::Plan plan;      // With the deviations that took effect, so it gives this run again.
  std::string plan_defect;  // Unless this says why not.
  std::vector<Checkpoint> checkpoints;
  std::vector<proto::Deviation> scripted_faults;  // At most kMaxDeviations.
  std::vector<std::size_t> unused;                // Indexes into the deviations of RunSpec::plan.
};

// A run that kills its process is recorded as a failure. The errors are an interrupt (CANCELLED),
// a mistake in the scenario, and a process that cannot be started.
absl::StatusOr<Recording> Record(const RunSpec& spec, const RecordOptions& options);
// The same, but `on_event` hears a FAILURE even from a run that kills its process.
absl::StatusOr<Recording> RecordToTheEnd(const RunSpec& spec, const RecordOptions& options);

// The child's part of that.
void RecordInChild(const RunSpec& spec, const RecordOptions& options, ParentChannel& channel);

}  // namespace detsim::runner

#endif  // DETSIM_INTERNAL_RECORD_RECORD_H_
