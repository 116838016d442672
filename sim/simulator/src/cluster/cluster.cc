#include "cluster/cluster.h"

#include <algorithm>
#include <stdexcept>

#include "cluster/holds.h"

namespace detsim::internal {

Cluster::Cluster(Engine& engine, Checks& checks, Traps& traps)
    : engine_(engine), checks_(checks), traps_(traps) {
  engine.scheduler.hooks().fault_point = [](TaskState& task) {
    Machine::Of(*task.node).AtStep(task);
  };
  engine.network.hooks().crash_sender = [](const Outgoing& sent, const Outcome& fault, auto when) {
    Machine::Of(sent.from).CrashOrPause(sent.visit, fault, when);
  };
  engine.injector.shorten = [&engine](const Injector::OpenHold& hold) {
    return ShortenHold(engine.scheduler, hold);
  };
}

Machine& Cluster::Add(std::string_view name, NodeKind kind, NodeMain main, Location where) {
  constexpr std::size_t kMaxNodes = 100'000;
  if (name.empty() || name == "localhost" || name.find('*') != std::string_view::npos) {
    throw std::logic_error(Concat("a node cannot be named '", name, "'"));
  }
  if (engine_.nodes.Find(name) != nullptr) {
    throw std::logic_error(Concat("two nodes are named '", name, "'"));
  }
  if (!main) throw std::logic_error(Concat("node '", name, "' has no main function"));
  if (envs_.size() == kMaxNodes) {
    throw std::logic_error(Concat("a cluster has at most ", kMaxNodes, " nodes"));
  }
  Machine& machine = *Machine::Of(*envs_.emplace_back(NewSimEnv(engine_, checks_, traps_)));
  engine_.nodes.Add(machine, name);
  machine.kind = kind;
  machine.main = std::move(main);
  machine.added_at = where;
  machine.clock.origin = Instant(std::chrono::seconds(1 + machine.name_hash % 1'000'000));
  machine.BeginFaults();
  if (kind != NodeKind::kFinalClient) machine.Start();
  return machine;
}

bool Cluster::Has(NodeKind kind) const {
  return std::ranges::count(engine_.nodes.all(), kind, &NodeState::kind) > 0;
}

void Cluster::BeginFaults() {
  engine_.injector.Begin();
  for (NodeState* node : engine_.nodes.all()) Machine::Of(*node).BeginFaults();
}

void Cluster::Heal() {
  if (engine_.injector.healed()) return;
  engine_.injector.Heal();
  engine_.network.partitions().EndAll();
  for (NodeState* node : engine_.nodes.all()) Machine::Of(*node).Recover();
  engine_.scheduler.Interrupt();
}

}  // namespace detsim::internal
