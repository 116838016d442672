#include "cluster/cluster.h"

#include <algorithm>
#include <stdexcept>

#include "run/world.h"

namespace detsim::internal {

std::string FullNameOf(const TaskState& task) {
  return task.node != nullptr ? Concat(task.node->name, "/", task.name) : std::string(task.name);
}

NodeState& Cluster::Add(std::string_view name, NodeKind kind, NodeMain main, Location where) {
  if (name.empty() || name == "localhost" || name.find('*') != std::string_view::npos) {
    throw std::logic_error(Concat("a node cannot be named '", name, "'"));
  }
  if (Find(name) != nullptr) throw std::logic_error(Concat("two nodes are named '", name, "'"));
  if (!main) throw std::logic_error(Concat("node '", name, "' has no main function"));
  if (nodes_.size() == kMostNodes) {
    throw std::logic_error(Concat("a cluster has at most ", kMostNodes, " nodes"));
  }
  NodeState& node = *nodes_.emplace_back(std::make_unique<NodeState>(world_));
  node.name = name;
  node.name_hash = HashName(name);
  node.index = static_cast<std::uint32_t>(nodes_.size() - 1);
  node.ip = kFirstIp + node.index;
  node.kind = kind;
  node.main = std::move(main);
  node.added_at = where;
  node.clock.origin = Instant(std::chrono::seconds(1 + node.name_hash % 1'000'000));
  by_name_[node.name_hash] = &node;
  world_.injector.Admit(node);
  if (kind != NodeKind::kFinalClient) Start(node);
  return node;
}

NodeState* Cluster::Find(std::string_view name) const {
  const auto found = by_name_.find(HashName(name));
  return found != by_name_.end() ? found->second : nullptr;
}

bool Cluster::Has(NodeKind kind) const {
  return std::ranges::any_of(nodes_, [kind](const auto& node) { return node->kind == kind; });
}

void Cluster::SetAwaited(NodeState& node, bool awaited) {
  if (node.kind == NodeKind::kServer || node.awaited == awaited) return;
  node.awaited = awaited;
  awaited_ += awaited ? 1 : -1;
  if (awaited_ == 0) world_.scheduler.Interrupt();
}

void Cluster::NoteChange(NodeState& node, int event_kind) {
  ++node.changes;
  world_.tracer.Absorb(node.name_hash, event_kind);
  if (!world_.tracer.wants_events()) return;
  const char* const cause = node.powered ? "" : "power loss";
  world_.tracer.Note(static_cast<Event::Kind>(event_kind), &node, "",
                     event_kind == Event::START ? Concat("life ", node.life) : cause, {});
}

void Cluster::Start(NodeState& node) {
  if (node.up) return;
  node.up = true;
  node.powered = true;
  node.restart_owed = false;
  ++node.life;
  NoteChange(node, Event::START);
  SetAwaited(node, true);
  const std::uint64_t path =
      world_.tracer.NamePath(0, Verb::kSpawn, node.name, node.name_hash, node.life);
  const auto run_main = [this, &node] {
    node.main(node.env);
    SetAwaited(node, false);
  };
  world_.scheduler.Start(node, {path, RoleOf(node.name), "main"}, run_main, node.added_at);
}

void Cluster::Kill(NodeState& node) {
  node.up = false;
  node.paused = false;
  NoteChange(node, Event::CRASH);
  SetAwaited(node, false);
  world_.scheduler.Abandon(&node);
  world_.sockets.CloseAll(&node);
  if (node.disk != nullptr) node.disk->process.CloseAll();
}

void Cluster::AnnounceCrash(NodeState& node) {
  for (const auto& observer : world_.observers.crashes) observer(node.name);
  const TaskState* const current = world_.scheduler.current();
  if (current != nullptr && current->node == &node) world_.scheduler.LeaveForGood();
}

void Cluster::Crash(NodeState& node) {
  if (!node.up) return;
  Kill(node);
  if (node.streams != nullptr) node.streams->OnKill();
  AnnounceCrash(node);
}

void Cluster::PowerOff(NodeState& node, Unsynced unsynced) {
  if (!std::exchange(node.powered, false)) return;
  const bool was_up = node.up;
  Kill(node);
  if (node.streams != nullptr) node.streams->OnPowerLoss();
  if (node.disk != nullptr) node.disk->OnPowerLoss(unsynced);
  if (was_up) AnnounceCrash(node);
}

void Cluster::Pause(NodeState& node) {
  if (!node.up || node.paused) return;
  node.paused = true;
  NoteChange(node, Event::PAUSE);
  world_.scheduler.HoldTasksOf(node);
}

void Cluster::Resume(NodeState& node) {
  if (!node.paused) return;
  node.paused = false;
  NoteChange(node, Event::RESUME);
  world_.scheduler.ReleaseTasksOf(node);
}

void Cluster::SetClockOffset(NodeState& node, std::int64_t offset) {
  node.clock.offset = offset;
  world_.tracer.Absorb(node.name_hash, offset);
  if (world_.tracer.wants_events()) {
    world_.tracer.Note(Event::CLOCK, &node, "", Concat("offset ", Duration(offset)), {});
  }
}

}  // namespace detsim::internal
