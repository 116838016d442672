#ifndef DETSIM_NODE_H_
#define DETSIM_NODE_H_

#include <chrono>
#include <cstdint>
#include <functional>
#include <string_view>

#include "detsim/env.h"

namespace detsim {

namespace internal {
class Machine;
}  // namespace internal

// A process's main function. It is called anew for each life of its node, and what it captures
// lives as long as the Sim. By default the node stays up when it returns.
using NodeMain = std::function<void(Env&)>;

// What a power loss does to the changes that were not synced.
enum class Unsynced {
  kUpToTheSearch,  // Each may be lost or torn. In a plain run, and after healing, none is.
  kLost,
  kKept,
};

struct DiskOptions {
  // How long a sync and any other call take. With noise, from half to one and a half times this.
  Duration latency = std::chrono::microseconds(20);
  Duration sync_latency = std::chrono::milliseconds(2);
  // For the sizes of all files together, which the simulator holds in memory.
  std::uint64_t capacity = std::uint64_t{1} << 30;
  // As on ext4: creations, removals and renames become durable in order, and any sync covers them
  // all. Otherwise only a sync of their directory does, which is all that POSIX promises.
  bool journaled = false;
};

struct NodeOptions {
  // When `main` returns, the process exits as in a crash, and starts again 100 ms later, as under a
  // supervisor. This goes on after healing.
  bool restart_on_return = false;
};

// One simulated machine running one process. Cheap to copy, and valid as long as its Sim.
class Node {
 public:
  std::string_view name() const;
  bool up() const;
  // 1 at first, and one more after each restart.
  int life() const;

  // Kills the process. Its tasks are abandoned where they stand: no destructor or catch block
  // runs. Its timers, sockets and queued messages are gone, and its connections are reset. Its
  // files keep all that it wrote. A task that crashes its own node does not return from this call.
  // The node stays down until Restart, even after healing.
  void Crash();

  // As Crash, but the machine goes too, even if its process was dead already: its peers hear
  // nothing, and its disk may lose what was not synced.
  void PowerOff(Unsynced unsynced = Unsynced::kUpToTheSearch);

  // Starts a new life, after a crash if the node is up.
  void Restart();

  // Keeps all of the node's tasks from running. Its clocks go on and its messages queue up.
  void Pause();
  void Resume();

  // Sets the wall clock to `offset` ahead of the true time.
  void SetClockOffset(Duration offset);
  // From now on both clocks run fast by this much, or slow if it is negative, and timers with them.
  // At most 100,000 either way.
  void SetClockDrift(int parts_per_million);

  // The node's files, for a test to fill or to inspect, from anywhere and whether or not the node
  // is up. Its calls take no time and meet no fault, and what they change is durable at once.
  Disk disk() const;
  void ConfigureDisk(const DiskOptions& options);

  // Starts another task in the current life. Does nothing if the node is down.
  void Spawn(std::string_view name, NodeMain body, Location where = Location::current());

 private:
  friend class Sim;
  explicit Node(internal::Machine& machine) : machine_(&machine) {}

  internal::Machine* machine_;
};

}  // namespace detsim

#endif  // DETSIM_NODE_H_
