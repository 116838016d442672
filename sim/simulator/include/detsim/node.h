#ifndef DETSIM_NODE_H_
#define DETSIM_NODE_H_

#include <functional>
#include <string_view>

#include "detsim/env.h"

namespace detsim {

namespace internal {
class World;
struct NodeState;
}  // namespace internal

// A process's main function. It is called anew for each life of its node, and what it captures
// lives as long as the Sim. The node stays up when it returns.
using NodeMain = std::function<void(Env&)>;

// One simulated machine running one process. Cheap to copy, and valid as long as its Sim.
class Node {
 public:
  std::string_view name() const;
  bool up() const;
  // 1 at first, and one more after each restart.
  int life() const;

  // Kills the process. Its tasks are abandoned where they stand: no destructor or catch block
  // runs. Its timers, sockets and queued messages are gone. A task that crashes its own node does
  // not return from this call. The node stays down until Restart, even after healing.
  void Crash();

  // Starts a new life, after a crash if the node is up.
  void Restart();

  // Keeps all of the node's tasks from running. Its clocks go on and its messages queue up.
  void Pause();
  void Resume();

  // Sets the wall clock to `offset` ahead of the true time.
  void SetClockOffset(Duration offset);

  // Starts another task in the current life. Does nothing if the node is down.
  void Spawn(std::string_view name, NodeMain body, Location where = Location::current());

 private:
  friend class Sim;
  Node(internal::World& world, internal::NodeState& state) : world_(&world), state_(&state) {}

  internal::World* world_;
  internal::NodeState* state_;
};

}  // namespace detsim

#endif  // DETSIM_NODE_H_
