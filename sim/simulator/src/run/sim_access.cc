#include "detsim/internal/sim_access.h"

#include "run/world.h"

namespace detsim::internal {

void SimAccess::NoteFailure(Sim& sim, std::string_view invariant, std::string_view message,
                            std::string_view place) {
  sim.world_->scheduler.Fail(invariant, message, place);
}

void SimAccess::NoteException(Sim& sim) { sim.world_->scheduler.FailOnException(); }

const Verdict& SimAccess::Finish(Sim& sim) {
  const World& world = *sim.world_;
  return world.scheduler.failed() || world.ended() ? sim.verdict() : sim.Run();
}

void SimAccess::TearDown(Sim& sim) { sim.world_->TearDown(); }

}  // namespace detsim::internal
