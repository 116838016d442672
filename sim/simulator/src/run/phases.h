#ifndef DETSIM_RUN_PHASES_H_
#define DETSIM_RUN_PHASES_H_

#include "absl/functional/function_ref.h"
#include "detsim/verdict.h"
#include "tasks/event_queue.h"

namespace detsim::internal {

class World;

// Takes a run through the phases that Sim describes.
class Phases {
 public:
  explicit Phases(World& world) : world_(world) {}

  void HealAt(Time time);

  void RunToEnd();
  // Stays in the first phase, and tests `done` after every step if `watch`.
  void RunUntil(Time limit, bool watch, absl::FunctionRef<bool()> done);

  bool ended() const { return ended_; }
  const Verdict& CurrentVerdict();

 private:
  // Runs `work` as the thread's active run. An exception from a user's callback fails the run.
  void Guarded(absl::FunctionRef<void()> work);

  void RunUnderFaults();
  void AwaitClients();
  void Settle();

  World& world_;
  bool begun_ = false;
  bool ended_ = false;
  bool has_heal_time_ = false;
  Verdict verdict_;
};

}  // namespace detsim::internal

#endif  // DETSIM_RUN_PHASES_H_
