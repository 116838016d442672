// How the runner drives and watches a Sim.

#ifndef DETSIM_INTERNAL_CONTROLS_H_
#define DETSIM_INTERNAL_CONTROLS_H_

#include <cstdint>
#include <optional>
#include <string_view>

#include "detsim/internal/decider.h"
#include "detsim/internal/layer_settings.h"
#include "detsim/verdict.h"

namespace detsim::proto {
class Deviation;
class Event;
}  // namespace detsim::proto

namespace detsim::internal {

// Hears a run as it happens, so that what it passes on survives the death of the process.
// Nothing that it does may call back into the run.
class Recorder {
 public:
  virtual ~Recorder() = default;

  // Called before the deviation takes effect.
  virtual void OnDeviation(const proto::Deviation& deviation) = 0;
  // The `index`th of them, from 0, was decided earlier and takes effect only now.
  virtual void OnLateEffect(std::size_t /*index*/, std::int64_t /*time_ns*/) {}
  // Replaces the deviation of this index, which was an open-ended hold. Only a search makes those.
  virtual void OnShortened(std::uint64_t /*index*/, const proto::Deviation& /*deviation*/) {}
  // The test itself has begun a fault, or has ended one if the kind is PLAIN. It has no key.
  virtual void OnScriptedFault(const proto::Deviation& /*fault*/) {}

  // The trace hash at steps 1, 2, 4, ... 65536, and at every multiple of that.
  virtual void OnCheckpoint(std::uint64_t step, std::uint64_t hash) = 0;

  // Asked once. Events cost far more than the rest of a run.
  virtual bool WantsEvents() const = 0;
  virtual void OnEvent(const proto::Event& event) = 0;
};

// Background variation: a function of a seed and a decision's key, and so not recorded piece by
// piece. A stream that is off gives the same values whatever the seed.
struct Noise {
  std::uint64_t seed = 0;
  bool latency = false;  // Off: every message takes the middle of the latency range.
  bool random = false;   // Off: Env::Random uses the seed 0.
};

// Called while an uncaught exception is being handled. Gives its invariant, message and place if
// it is of a type that says more than its name.
using ExceptionExplainer = std::optional<Failure> (*)();

struct Controls {
  Noise noise;
  Decider* decider = nullptr;    // Null: everything is plain.
  Recorder* recorder = nullptr;  // Null: only the trace hash is kept.
  std::uint64_t break_at = 0;    // Raises SIGTRAP inside the task that takes this step.
  ExceptionExplainer explain_exception = nullptr;
  LayerValues layer_values = {};
};

// Where the calling thread's run stands.
struct Position {
  std::string_view node;  // Empty, as is `task`, between tasks.
  std::string_view task;
  std::uint64_t steps = 0;
  std::int64_t time_ns = 0;
  std::uint64_t trace_hash = 0;
  const PerKind<std::uint64_t>* deviations = nullptr;  // How many so far.
  std::size_t stack_bytes = 0;                         // Of each task.
  bool stack_overflow = false;  // `fault_address` is in the guard below the task's stack.
};

// Empty outside a run. Safe in a signal handler on the run's thread, at any instruction: it reads
// only single words, and names that were complete before their task first ran. The counts may be
// one step apart. To see a stack overflow, the handler must use an alternate stack.
std::optional<Position> CurrentPosition(const void* fault_address = nullptr);
// Position::steps, or 0 outside a run. As safe as CurrentPosition.
std::uint64_t CurrentStep();

// Whether this process has abandoned a task, and with it the memory that the task held.
bool HasAbandonedTasks();

}  // namespace detsim::internal

#endif  // DETSIM_INTERNAL_CONTROLS_H_
