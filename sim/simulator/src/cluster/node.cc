#include "detsim/node.h"

#include <chrono>
#include <cstdlib>
#include <stdexcept>

#include "detsim/internal/cluster/engine.h"

namespace detsim {
namespace {

using internal::Kind;

template <class... Parts>
void NoteScripted(internal::Machine& machine, Kind kind, const char* verb, const Parts&... rest) {
  machine.engine.tracer.NoteScripted(kind, machine.engine.scheduler.now(), verb, "  ", machine.name,
                                     rest...);
}

}  // namespace

std::string_view Node::name() const { return machine_->name; }

bool Node::up() const { return machine_->up; }

int Node::life() const { return static_cast<int>(machine_->life); }

void Node::Crash() {
  if (up()) NoteScripted(*machine_, Kind::kCrash, "crashed");
  machine_->restart_owed = false;
  machine_->Crash();
}

void Node::PowerOff(Unsynced unsynced) {
  if (machine_->powered) NoteScripted(*machine_, Kind::kPowerLoss, "powered off");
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
  NoteScripted(*machine_, up() ? Kind::kCrash : Kind::kPlain, "restarted");
  machine_->restart_owed = false;
  machine_->Crash();
  machine_->Start();
}

void Node::Pause() {
  // Takes over a pause that the search injected, which then no longer ends by itself.
  if (machine_->paused) ++machine_->changes;
  if (up()) NoteScripted(*machine_, Kind::kPause, "paused");
  machine_->Pause();
}

void Node::Resume() {
  if (machine_->paused) NoteScripted(*machine_, Kind::kPlain, "resumed");
  machine_->Resume();
}

void Node::SetClockOffset(Duration offset) {
  if (offset > internal::kLongestFault || offset < -internal::kLongestFault) {
    throw std::logic_error(Concat("a clock can be off by at most ", internal::kLongestFault));
  }
  NoteScripted(*machine_, Kind::kClockJump, "jumped", "'s wall clock to ", std::chrono::abs(offset),
               offset < Duration::zero() ? " behind" : " ahead");
  machine_->SetClockOffset(offset.count());
}

void Node::SetClockDrift(int parts_per_million) {
  if (parts_per_million > internal::kGreatestDrift ||
      parts_per_million < -internal::kGreatestDrift) {
    throw std::logic_error(Concat("a clock drifts by at most ", internal::kGreatestDrift,
                                  " parts per million, not ", parts_per_million));
  }
  NoteScripted(*machine_, Kind::kClockDrift, "skewed", "'s clocks to run ",
               std::abs(parts_per_million), parts_per_million < 0 ? " ppm slow" : " ppm fast");
  internal::Engine& engine = machine_->engine;
  engine.scheduler.Note(internal::Event::CLOCK, machine_, "", {}, "drift ", parts_per_million,
                        " ppm");
  engine.scheduler.SetDrift(*machine_, parts_per_million);
}

void Node::Spawn(std::string_view name, NodeMain body, Location where) {
  if (!machine_->up) return;
  machine_->engine.scheduler.Spawn(
      *machine_, name, [node = machine_, body = std::move(body)] { body(node->env); }, where);
}

}  // namespace detsim
