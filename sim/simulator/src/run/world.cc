#include "run/world.h"

namespace detsim::internal {

World::World(const Controls& controls)
    : tracer(*this, controls.recorder),
      scheduler(*this, controls),
      injector(*this, tracer, controls.decider),
      cluster(*this),
      network(*this, controls.noise),
      partitions(*this),
      sockets(*this),
      checks(*this, controls),
      traps(*this),
      phases(*this),
      random_noise(Scramble((controls.noise.random ? controls.noise.seed : 0) ^ HashName("draw"))) {
}

void World::TearDown() {
  for (const auto& node : cluster.nodes()) node->up = false;
  scheduler.Abandon(nullptr);
  sockets.CloseAll(nullptr);
  for (const auto& node : cluster.nodes()) {
    if (node->streams != nullptr) node->streams->Clear();
  }
  observers = {};
  traps.Clear();
  checks.Clear();
  for (const auto& node : cluster.nodes()) node->main = nullptr;
  while (!owned.empty()) owned.pop_back();
}

}  // namespace detsim::internal
