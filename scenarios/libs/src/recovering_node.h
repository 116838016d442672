#ifndef DETSIM_SCENARIOS_LIBS_RECOVERING_NODE_H_
#define DETSIM_SCENARIOS_LIBS_RECOVERING_NODE_H_

#include <chrono>
#include <functional>
#include <string>
#include <utility>

#include "detsim/posix.h"
#include "detsim/sim.h"

namespace detsim {

// Adds a node of unmodified code, each of whose lives recovers, checks what it finds, and goes on
// with the work. Faults end after two seconds, and by `invariant` a life must then reach its end.
inline Node AddRecoveringNode(Sim& sim, const std::string& name, const std::string& invariant,
                              std::function<void()> life) {
  bool& finished = sim.Make<bool>(false);
  sim.HealAfter(std::chrono::seconds(2));
  sim.Eventually(invariant, std::chrono::seconds(60), [&finished] {
    return finished ? absl::OkStatus() : absl::UnknownError("the work has not finished");
  });
  return sim.AddNode(name, posix::Process([&finished, life = std::move(life)] {
                       life();
                       finished = true;
                     }));
}

}  // namespace detsim

#endif  // DETSIM_SCENARIOS_LIBS_RECOVERING_NODE_H_
