// .ci/outside-cmake builds this for code coverage, and looks for the marked lines.

#include <csignal>

#include "detsim/scenario.h"

namespace {

void Client(detsim::Env& env) {
  env.Yield();  // reached
  if (env.Buggify("rare")) {
    env.Yield();  // reached
    std::raise(SIGSEGV);
  }
  env.Yield();  // reached
  if (env.node_name().empty()) {
    env.Yield();  // never
  }
}

const detsim::RegisterScenario kCovered({.name = "covered",
                                         .build = [](detsim::Sim& sim, const detsim::RunInput&) {
                                           sim.AddClient("client", Client);
                                         }});

}  // namespace
