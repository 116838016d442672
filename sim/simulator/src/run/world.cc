#include "run/world.h"

#include <algorithm>
#include <stdexcept>
#include <utility>

namespace detsim::internal {

void World::HealAt(Time time) {
  has_heal_time_ = true;
  scheduler.At(std::max(time, scheduler.now()), [this] { cluster.Heal(); });
}

void World::Guarded(absl::FunctionRef<void()> work) {
  if (ended_) throw std::logic_error("the Sim has already been run to its end");
  RunAsActive(scheduler, [&] {
    if (!std::exchange(begun_, true)) cluster.BeginFaults();
    try {
      work();
    } catch (...) {
      scheduler.FailOnException();
    }
  });
}

void World::RunFor(Duration limit, bool watch, absl::FunctionRef<bool()> done) {
  const Time end = Later(scheduler.now(), std::max(limit, Duration::zero()).count());
  Guarded([&] { scheduler.RunUntil(end, watch, done); });
}

void World::RunToEnd() {
  Guarded([this] {
    RunUnderFaults();
    if (scheduler.failed()) return;
    cluster.Heal();
    AwaitClients();
    const Time quiet_at = std::max(scheduler.quiet_time(), scheduler.now());
    scheduler.RunUntil(quiet_at, false, [] { return false; });
    if (scheduler.failed()) return;
    // NOLINTNEXTLINE(modernize-loop-convert): by index, since a client may add nodes.
    for (std::size_t i = 0; i < nodes.all().size(); ++i) {
      Machine& machine = Machine::Of(*nodes.all()[i]);
      if (machine.kind == NodeKind::kFinalClient && machine.life == 0) machine.Start();
    }
    AwaitClients();
    Settle();
  });
  ended_ = true;
}

void World::RunUnderFaults() {
  // With no client and no time to end this phase, it lasts until the nodes fall idle, unless the
  // test's interest is in a later one.
  const bool ends_with_clients =
      cluster.Has(NodeKind::kClient) ||
      (!has_heal_time_ && (checks.has_eventually() || cluster.Has(NodeKind::kFinalClient)));
  scheduler.RunUntil(kEndOfTime, false, [&] {
    return injector.healed() || (ends_with_clients && clients_at_work == 0);
  });
}

void World::AwaitClients() {
  const auto done = [this] { return clients_at_work == 0; };
  scheduler.RunUntil(kEndOfTime, false, done);
  if (!done() && !scheduler.failed()) scheduler.FailOnStandstill();
}

void World::Settle() {
  constexpr Time kShortestPoll = 10'000'000;
  const Time start = scheduler.now();
  while (!scheduler.failed()) {
    const Time elapsed = scheduler.now() - start;
    const std::optional<Duration> deadline = checks.PollEventually(Duration(elapsed));
    if (!deadline) return;
    // Polls grow apart, so that a long wait costs few, and skip stretches where nothing happens.
    Time next = Later(scheduler.now(), std::max(kShortestPoll, elapsed / 4));
    if (scheduler.idle()) next = std::max(next, scheduler.events().next_time());
    scheduler.RunUntil(std::min(next, Later(start, deadline->count())), false,
                       [] { return false; });
  }
}

const Verdict& World::CurrentVerdict() {
  verdict_.failure = scheduler.failure();
  verdict_.trace_hash = tracer.hash();
  verdict_.steps = scheduler.steps();
  verdict_.messages = network.sent();
  verdict_.simulated = Duration(scheduler.now());
  verdict_.sometimes = checks.sometimes();
  verdict_.deviations_ = tracer.deviations();
  verdict_.scripted_faults_ = tracer.scripted_faults();
  verdict_.leftovers_ = leftovers;
  return verdict_;
}

void World::TearDown() {
  ended_ = true;
  for (NodeState* node : nodes.all()) node->up = false;
  scheduler.Abandon(nullptr);
  network.Clear();
  network.hooks().observers.clear();
  network.hooks().describe = nullptr;
  crash_observers.clear();
  traps.Clear();
  checks.Clear();
  for (NodeState* node : nodes.all()) Machine::Of(*node).main = nullptr;
  while (!owned.empty()) owned.pop_back();
}

}  // namespace detsim::internal
