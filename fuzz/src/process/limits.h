#ifndef DETSIM_PROCESS_LIMITS_H_
#define DETSIM_PROCESS_LIMITS_H_

#include <chrono>
#include <cstdint>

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
};

}  // namespace detsim::runner

#endif  // DETSIM_PROCESS_LIMITS_H_
