#ifndef DETSIM_INTERNAL_SIM_ACCESS_H_
#define DETSIM_INTERNAL_SIM_ACCESS_H_

#include <cstdint>
#include <string_view>

#include "detsim/sim.h"

namespace detsim::internal {

// What the runner, and a bridge to a test framework, need from a Sim.
class SimAccess {
 public:
  // Unlike Sim::Fail these return, so a task can release the framework's locks. The run ends at
  // the task's next step. They also work before and after the run.
  static void NoteFailure(Sim& sim, std::string_view invariant, std::string_view message,
                          std::string_view place);
  // For the exception that is being handled.
  static void NoteException(Sim& sim);

  // Runs what is left, unless the run has failed or ended.
  static const Verdict& Finish(Sim& sim);

  // Destroys the Sim's callbacks and what it owns. The verdict stays open to NoteFailure.
  static void TearDown(Sim& sim);

  // How many deviations of each kind a run had.
  static const PerKind<std::uint64_t>& DeviationsOf(const Verdict& verdict) {
    return verdict.deviations_;
  }

  // The same for the faults that its test made itself.
  static const PerKind<std::uint64_t>& ScriptedFaultsOf(const Verdict& verdict) {
    return verdict.scripted_faults_;
  }

  static Leftovers LeftoversOf(const Verdict& verdict) { return verdict.leftovers_; }
};

}  // namespace detsim::internal

#endif  // DETSIM_INTERNAL_SIM_ACCESS_H_
