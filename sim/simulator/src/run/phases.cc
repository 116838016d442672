#include "run/phases.h"

#include <algorithm>
#include <stdexcept>

#include "run/active_run.h"
#include "run/world.h"

namespace detsim::internal {

void Phases::HealAt(Time time) {
  has_heal_time_ = true;
  world_.scheduler.At(std::max(time, world_.scheduler.now()), [this] { world_.injector.Heal(); });
}

void Phases::Guarded(absl::FunctionRef<void()> work) {
  if (ended_) throw std::logic_error("the Sim has already been run to its end");
  const ActiveRun active(world_);
  if (!std::exchange(begun_, true)) world_.injector.Begin();
  try {
    work();
  } catch (...) {
    world_.checks.FailOnException();
  }
}

void Phases::RunUntil(Time limit, bool watch, absl::FunctionRef<bool()> done) {
  Guarded([&] { world_.scheduler.RunUntil(limit, watch, done); });
}

void Phases::RunToEnd() {
  Guarded([this] {
    RunUnderFaults();
    if (world_.checks.failed()) return;
    world_.injector.Heal();
    AwaitClients();
    const Time quiet_at = std::max(world_.injector.quiet_at(), world_.scheduler.now());
    world_.scheduler.RunUntil(quiet_at, false, [] { return false; });
    if (world_.checks.failed()) return;
    // By index, since a client may add nodes.
    for (std::size_t i = 0; i < world_.cluster.nodes().size(); ++i) {
      NodeState& node = *world_.cluster.nodes()[i];
      if (node.kind == NodeKind::kFinalClient && node.life == 0) world_.cluster.Start(node);
    }
    AwaitClients();
    Settle();
  });
  ended_ = true;
}

void Phases::RunUnderFaults() {
  const Cluster& cluster = world_.cluster;
  // With no client and no time to end this phase, it lasts until the nodes fall idle, unless the
  // test's interest is in a later one.
  const bool ends_with_clients =
      cluster.Has(NodeKind::kClient) ||
      (!has_heal_time_ && (world_.checks.has_eventually() || cluster.Has(NodeKind::kFinalClient)));
  world_.scheduler.RunUntil(kEndOfTime, false, [&] {
    return world_.injector.healed() || (ends_with_clients && !cluster.clients_at_work());
  });
}

void Phases::AwaitClients() {
  const auto done = [this] { return !world_.cluster.clients_at_work(); };
  world_.scheduler.RunUntil(kEndOfTime, false, done);
  if (!done() && !world_.checks.failed()) FailOnStandstill(world_);
}

void Phases::Settle() {
  constexpr Time kShortestPoll = 10'000'000;
  Scheduler& scheduler = world_.scheduler;
  const Time start = scheduler.now();
  while (!world_.checks.failed()) {
    const Time elapsed = scheduler.now() - start;
    const std::optional<Duration> deadline = world_.checks.PollEventually(Duration(elapsed));
    if (!deadline) return;
    // Polls grow apart, so that a long wait costs few, and skip stretches where nothing happens.
    Time next = Later(scheduler.now(), std::max(kShortestPoll, elapsed / 4));
    if (scheduler.idle()) next = std::max(next, scheduler.events().next_time());
    scheduler.RunUntil(std::min(next, Later(start, deadline->count())), false,
                       [] { return false; });
  }
}

const Verdict& Phases::CurrentVerdict() {
  verdict_.failure = world_.checks.failure();
  verdict_.trace_hash = world_.tracer.hash();
  verdict_.steps = world_.scheduler.steps();
  verdict_.messages = world_.network.sent();
  verdict_.simulated = Duration(world_.scheduler.now());
  verdict_.sometimes = world_.checks.sometimes();
  verdict_.deviations_ = world_.injector.counts();
  verdict_.spent_process_ = world_.spent_process;
  return verdict_;
}

}  // namespace detsim::internal
