#ifndef DETSIM_INTERNAL_PROCESS_LIMITS_H_
#define DETSIM_INTERNAL_PROCESS_LIMITS_H_

#include <chrono>
#include <cstdint>
#include <optional>
#include <string_view>

#include "absl/status/statusor.h"
#include "detsim/internal/formats/values.h"
#include "detsim/time.h"

namespace detsim::runner {

// What a run may take from the machine before that counts as a failure.
struct Limits {
  // A run that blocks outside the simulation is given this many times `hang`, in real time.
  static constexpr int kBlockedFactor = 12;

  Duration hang = std::chrono::seconds(5);  // CPU time within one step.
  std::uint64_t memory_mib = 4096;          // Growth of the resident set of its process.

  // What the user sets to change them.
  const char* hang_setting = "--hang-after";
  const char* memory_setting = "--memory";
  const char* stack_setting = "Sim::SetStackSize";  // Null if the user cannot.
};

// Changes `limits` by what the user gave for its settings.
absl::StatusOr<Limits> ParseLimits(Limits limits, const Argument& hang, const Argument& memory);

// By how much this process may grow before it meets `ulimit -v` or `ulimit -d`, if either is set.
std::optional<std::uint64_t> AllocatableMib();

// An allocation that fails under such a limit is no fault of the run's. If one is set, this is the
// error that says so.
absl::Status BlameAllocationLimit();
// That, if `message` tells of a failed allocation.
absl::Status CheckForAllocationLimit(std::string_view message);

}  // namespace detsim::runner

#endif  // DETSIM_INTERNAL_PROCESS_LIMITS_H_
