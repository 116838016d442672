#include "detsim/node.h"

#include <stdexcept>

#include "run/world.h"

namespace detsim {

std::string_view Node::name() const { return state_->name; }

bool Node::up() const { return state_->up; }

int Node::life() const { return static_cast<int>(state_->life); }

void Node::Crash() {
  state_->restart_owed = false;
  world_->cluster.Crash(*state_);
}

void Node::PowerOff(Unsynced unsynced) {
  state_->restart_owed = false;
  world_->cluster.PowerOff(*state_, unsynced);
}

Disk Node::disk() const { return Disk(internal::NodeDisk::Of(*state_).test); }

void Node::ConfigureDisk(const DiskOptions& options) {
  for (const Duration latency : {options.latency, options.sync_latency}) {
    if (latency >= Duration::zero() && latency <= internal::kLongestFault) continue;
    throw std::logic_error(
        Concat("a disk's latency is from 0s to ", internal::kLongestFault, ", not ", latency));
  }
  internal::NodeDisk::Of(*state_).files.options = options;
}

void Node::Restart() {
  const internal::TaskState* const current = world_->scheduler.current();
  if (current != nullptr && current->node == state_) {
    // The crash will not return here.
    world_->scheduler.At(world_->scheduler.now(),
                         [world = world_, node = state_] { world->cluster.Start(*node); });
  }
  Crash();
  world_->cluster.Start(*state_);
}

void Node::Pause() {
  // Takes over a pause that the search injected, which then no longer ends by itself.
  if (state_->paused) ++state_->changes;
  world_->cluster.Pause(*state_);
}

void Node::Resume() { world_->cluster.Resume(*state_); }

void Node::SetClockOffset(Duration offset) {
  if (offset > internal::kLongestFault || offset < -internal::kLongestFault) {
    throw std::logic_error(Concat("a clock can be off by at most ", internal::kLongestFault));
  }
  world_->cluster.SetClockOffset(*state_, offset.count());
}

void Node::Spawn(std::string_view name, NodeMain body, Location where) {
  if (!state_->up) return;
  world_->scheduler.Spawn(
      *state_, name, [node = state_, body = std::move(body)] { body(node->env); }, where);
}

}  // namespace detsim
