#ifndef DETSIM_RUN_WORLD_H_
#define DETSIM_RUN_WORLD_H_

#include "absl/functional/function_ref.h"
#include "cluster/cluster.h"
#include "detsim/verdict.h"

namespace detsim::internal {

// Calls `work` while `scheduler` has the run that this thread's CurrentPosition describes, and to
// which an exception that leaves a task is reported. Throws if that run is active already.
void RunAsActive(Scheduler& scheduler, absl::FunctionRef<void()> work);

// One run. It takes its parts through the phases that Sim describes, and none of them knows it.
class World : public Engine {
 public:
  explicit World(const Controls& controls)
      : Engine(controls), checks(scheduler, controls.decider) {}

  void HealAt(Time time);

  void RunToEnd();
  // Stays in the first phase, and tests `done` after every step if `watch`.
  void RunFor(Duration limit, bool watch, absl::FunctionRef<bool()> done);

  bool ended() const { return ended_; }
  const Verdict& CurrentVerdict();

  // Abandons the tasks, then destroys the user's objects, whose destructors may still call an Env.
  void TearDown();

  Checks checks;
  Traps traps{scheduler, network};
  Cluster cluster{*this, checks, traps};

 private:
  // Runs `work` as the thread's active run. An exception from a user's callback fails the run.
  void Guarded(absl::FunctionRef<void()> work);

  void RunUnderFaults();
  void AwaitClients();
  void Settle();

  bool begun_ = false;
  bool ended_ = false;
  bool has_heal_time_ = false;
  Verdict verdict_;
};

}  // namespace detsim::internal

#endif  // DETSIM_RUN_WORLD_H_
