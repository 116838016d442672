#include "network/partitions.h"

#include <algorithm>

#include "run/world.h"

namespace detsim::internal {

bool Sides::Separate(const NodeState& from, const NodeState& to) const {
  if (from.index >= of_node.size() || to.index >= of_node.size()) return false;
  const Side sender = of_node[from.index];
  const Side receiver = of_node[to.index];
  return (sender == kFrom && receiver == kTo) || (!one_way && sender == kTo && receiver == kFrom);
}

bool PartitionSet::Separates(const NodeState& from, const NodeState& to) const {
  return std::ranges::any_of(active_, [&](const Active& a) { return a.sides.Separate(from, to); });
}

Sides PartitionSet::SidesOf(const NodeState& from, const NodeState& to,
                            const Outcome& outcome) const {
  const auto side_of = [&](const NodeState& node) {
    if (&node == &from) return Sides::kFrom;
    if (&node == &to) return Sides::kTo;
    if (outcome.detail == 0) return Sides::kNeither;
    if (outcome.detail == 1) return Sides::kTo;
    if (outcome.detail == 2) return Sides::kFrom;
    return Scramble(Mix(node.name_hash, outcome.detail)) % 2 == 0 ? Sides::kFrom : Sides::kTo;
  };
  Sides sides{.one_way = outcome.kind == Kind::kOneWayPartition};
  for (const auto& node : world_.cluster.nodes()) sides.of_node.push_back(side_of(*node));
  // Two nodes on which the fault is not allowed are never separated, so they stay on one side.
  const Injector& injector = world_.injector;
  const Sides::Side crowded = injector.Allows(from, outcome.kind) ? Sides::kTo : Sides::kFrom;
  for (const auto& node : world_.cluster.nodes()) {
    Sides::Side& side = sides.of_node[node->index];
    if (side != crowded && !injector.Allows(*node, outcome.kind)) side = Sides::kNeither;
  }
  return sides;
}

std::string PartitionSet::Word(const Sides& sides) const {
  const auto names_on = [&](Sides::Side side) {
    std::string names;
    for (std::size_t i = 0; i < sides.of_node.size(); ++i) {
      if (sides.of_node[i] != side) continue;
      names += Concat(names.empty() ? "" : ", ", world_.cluster.nodes()[i]->name);
    }
    return names;
  };
  return Concat(names_on(Sides::kFrom), sides.one_way ? " -/-> " : " | ", names_on(Sides::kTo));
}

void PartitionSet::Begin(Sides sides, Time until) {
  world_.tracer.Absorb(world_.scheduler.now(), Event::PARTITION);
  if (world_.tracer.wants_events()) {
    world_.tracer.Note(Event::PARTITION, nullptr, "", Word(sides), {});
  }
  for (const EventHeap::Entry& entry : world_.scheduler.events().messages()) {
    auto& message = static_cast<Message&>(*entry.event);
    if (sides.Separate(*message.from, *message.to)) message.cut_off = true;
  }
  active_.push_back({++begun_, std::move(sides)});
  world_.scheduler.At(until, [this, number = begun_] { End(number); });
}

void PartitionSet::End(std::uint64_t number) {
  const auto found = std::ranges::find(active_, number, &Active::number);
  if (found == active_.end()) return;
  if (world_.tracer.wants_events()) {
    world_.tracer.Note(Event::RECONNECT, nullptr, "", Word(found->sides), {});
  }
  active_.erase(found);
}

void PartitionSet::EndAll() {
  while (any()) End(active_.front().number);
}

}  // namespace detsim::internal
