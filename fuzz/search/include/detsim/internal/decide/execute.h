// Runs one seed or one plan in the calling process. Everything else in this library builds on it.

#ifndef DETSIM_INTERNAL_DECIDE_EXECUTE_H_
#define DETSIM_INTERNAL_DECIDE_EXECUTE_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "detsim/internal/controls.h"
#include "detsim/internal/trace.pb.h"
#include "detsim/scenario.h"

namespace detsim::internal {

// The code that a run tests.
struct Subject {
  const Scenario* scenario = nullptr;
  std::string variant;
  Parameters parameters;
  // For `detsim exec`, the program as typed with its arguments, and its absolute path. Else empty.
  std::vector<std::string> command = {};
  std::string program = {};
};

// With its Subject, a plan determines a run entirely.
struct Plan {
  Workload workload;
  Noise noise;
  std::vector<proto::Deviation> deviations;
};

struct Watch {
  Recorder* recorder = nullptr;
  std::uint64_t break_at = 0;  // As in Controls.
};

// The workload and noise of a seed. Recording ExecuteSeed gives the rest of its plan.
Plan StartingPlan(const Subject& subject, std::uint64_t seed);

// `strategy` is a seeded one. An exception from the scenario's own generator or `build`
// is a mistake in the scenario, not a finding, and passes through. So does misuse of the Sim.
Verdict ExecuteSeed(const Subject& subject, std::uint64_t seed, std::string_view strategy,
                    const Watch& watch = {});

// What ExecuteSeed and ExecutePlan are made of.
Verdict Execute(const Subject& subject, const Workload& workload, const Noise& noise,
                Decider& decider, const Watch& watch = {});

struct Replayed {
  Verdict verdict;
  std::vector<std::size_t> unused;  // Indexes of the deviations that never came up or did not fit.
};

inline constexpr std::uint64_t kClosestSchedules = 16;

// `plan` must be valid. If `nearby` is not 0, it seeds a run near the plan. Up to kClosestSchedules
// those change only the timing and the order of tasks, a little. Later ones may also move
// deviations to other visits of their sites, add fresh ones, or keep only the workload. To record
// such a run, take its noise from NearbyNoise and its deviations from the recorder.
Replayed ExecutePlan(const Subject& subject, const Plan& plan, const Watch& watch = {},
                     std::uint64_t nearby = 0);
Noise NearbyNoise(const Noise& noise, std::uint64_t nearby);

// Each fails with INVALID_ARGUMENT and the cause.
absl::Status ValidateDeviation(const proto::Deviation& deviation);
absl::Status ValidateWorkload(const Subject& subject, const Workload& workload);

}  // namespace detsim::internal

#endif  // DETSIM_INTERNAL_DECIDE_EXECUTE_H_
