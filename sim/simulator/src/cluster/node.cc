#include "detsim/node.h"

#include <stdexcept>

#include "detsim/internal/cluster/engine.h"

namespace detsim {

std::string_view Node::name() const { return machine_->name; }

bool Node::up() const { return machine_->up; }

int Node::life() const { return static_cast<int>(machine_->life); }

void Node::Crash() {
  machine_->restart_owed = false;
  machine_->Crash();
}

void Node::PowerOff(Unsynced unsynced) {
  machine_->restart_owed = false;
  machine_->PowerOff(unsynced);
}

Disk Node::disk() const { return Disk(machine_->disk().test); }

void Node::ConfigureDisk(const DiskOptions& options) {
  for (const Duration latency : {options.latency, options.sync_latency}) {
    if (latency >= Duration::zero() && latency <= internal::kLongestFault) continue;
    throw std::logic_error(
        Concat("a disk's latency is from 0s to ", internal::kLongestFault, ", not ", latency));
  }
  machine_->disk().files.options = options;
}

void Node::Restart() {
  internal::Scheduler& scheduler = machine_->engine.scheduler;
  if (scheduler.actor().node == machine_) {
    // The crash will not return here.
    scheduler.At(scheduler.now(), [machine = machine_] { machine->Start(); });
  }
  Crash();
  machine_->Start();
}

void Node::Pause() {
  // Takes over a pause that the search injected, which then no longer ends by itself.
  if (machine_->paused) ++machine_->changes;
  machine_->Pause();
}

void Node::Resume() { machine_->Resume(); }

void Node::SetClockOffset(Duration offset) {
  if (offset > internal::kLongestFault || offset < -internal::kLongestFault) {
    throw std::logic_error(Concat("a clock can be off by at most ", internal::kLongestFault));
  }
  machine_->SetClockOffset(offset.count());
}

void Node::Spawn(std::string_view name, NodeMain body, Location where) {
  if (!machine_->up) return;
  machine_->engine.scheduler.Spawn(
      *machine_, name, [node = machine_, body = std::move(body)] { body(node->env); }, where);
}

}  // namespace detsim
