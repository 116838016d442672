#ifndef DETSIM_VERDICT_H_
#define DETSIM_VERDICT_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "detsim/internal/kinds.h"
#include "detsim/label.h"
#include "detsim/time.h"

namespace detsim {

namespace internal {
class SimAccess;
class World;

// What a run has changed in its process, which the next run must not see.
enum class Leftovers : std::uint8_t {
  kNone,
  kMemory,    // Globals, the heap, and mappings that it added.
  kMappings,  // Also mappings that were there before it.
};
}  // namespace internal

// Why a run failed. Two failures are the same bug if their invariant and place are equal.
struct Failure {
  // A check's name, or one of the simulator's own: "deadlock", "stuck-wait", "step-limit",
  // "task-limit", "uncaught-exception".
  std::string invariant;
  std::string message;
  std::string place;  // Usually "file:line".
  std::string node;   // Empty, as is `task`, if no task was at fault.
  std::string task;
  Duration time{};
};

struct SometimesCheck {
  Label name;
  bool reached = false;
};

// How a run went.
struct Verdict {
  std::optional<Failure> failure;
  // Covers every step, message and fault, and nothing that is only logged.
  std::uint64_t trace_hash = 0;
  std::uint64_t steps = 0;
  std::uint64_t messages = 0;
  Duration simulated{};
  std::vector<SometimesCheck> sometimes;  // Those that the run evaluated.

 private:
  friend class internal::SimAccess;
  friend class internal::World;

  internal::PerKind<std::uint64_t> deviations_;
  internal::PerKind<std::uint64_t> scripted_faults_;
  internal::Leftovers leftovers_ = internal::Leftovers::kNone;
};

}  // namespace detsim

#endif  // DETSIM_VERDICT_H_
