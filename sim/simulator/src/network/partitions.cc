#include "detsim/internal/network/partitions.h"

#include <algorithm>
#include <stdexcept>

#include "detsim/internal/network/among_servers.h"
#include "detsim/internal/network/message.h"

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
    if (outcome.detail >= kAmongServers && node.kind != NodeKind::kServer) return Sides::kNeither;
    switch (static_cast<PartitionShape>(outcome.detail % kAmongServers)) {
      case PartitionShape::kPairAlone:
        return Sides::kNeither;
      case PartitionShape::kSenderAgainstAll:
        return Sides::kTo;
      case PartitionShape::kAllAgainstReceiver:
        return Sides::kFrom;
    }
    return Scramble(Mix(node.name_hash, outcome.detail)) % 2 == 0 ? Sides::kFrom : Sides::kTo;
  };
  const auto allows = [&](const NodeState& node) {
    return (injector_.ProfileOf(node).kinds & SetOf(outcome.kind)) != 0;
  };
  // Two nodes on which the fault is not allowed are never separated, so they stay on one side.
  const Sides::Side crowded = allows(from) ? Sides::kTo : Sides::kFrom;
  Sides sides{.one_way = outcome.kind == Kind::kOneWayPartition};
  for (const NodeState* node : nodes_.all()) {
    const Sides::Side side = side_of(*node);
    sides.of_node.push_back(side == crowded || allows(*node) ? side : Sides::kNeither);
  }
  return sides;
}

Sides PartitionSet::SidesAround(const NodeState& node, Kind isolation) const {
  Sides sides;
  for (const NodeState* other : nodes_.all()) {
    const bool cut = isolation == Kind::kIsolation || other->kind == NodeKind::kServer;
    sides.of_node.push_back(other == &node ? Sides::kFrom : cut ? Sides::kTo : Sides::kNeither);
  }
  return sides;
}

Sides PartitionSet::SidesOf(const std::vector<std::string>& from,
                            const std::vector<std::string>& to, bool one_way) const {
  if (from.empty() && to.empty()) throw std::logic_error("only one side can be kTheRest");
  const Sides::Side rest = from.empty() ? Sides::kFrom : to.empty() ? Sides::kTo : Sides::kNeither;
  Sides sides{.of_node = std::vector(nodes_.all().size(), rest), .one_way = one_way};
  const auto refuse = [](const std::string& side) {
    throw std::logic_error(Concat("no node is on the partition's side '", side, "'"));
  };
  // The first side is marked last, since it has the nodes that match both.
  for (const Sides::Side side : {Sides::kTo, Sides::kFrom}) {
    for (const std::string& pattern : side == Sides::kFrom ? from : to) {
      bool matched = false;
      for (const NodeState* node : nodes_.all()) {
        if (!MatchesPattern(pattern, node->name)) continue;
        sides.of_node[node->index] = side;
        matched = true;
      }
      if (!matched) refuse(pattern);
    }
  }
  if (std::ranges::count(sides.of_node, Sides::kFrom) == 0) refuse("kTheRest");
  if (std::ranges::count(sides.of_node, Sides::kTo) == 0) refuse(to.empty() ? "kTheRest" : to[0]);
  return sides;
}

std::string PartitionSet::Describe(const Sides& sides) const {
  const auto names_on = [&](Sides::Side side) {
    std::string names;
    for (std::size_t i = 0; i < sides.of_node.size(); ++i) {
      if (sides.of_node[i] != side) continue;
      names += Concat(names.empty() ? "" : ", ", nodes_.all()[i]->name);
    }
    return names;
  };
  return Concat(names_on(Sides::kFrom), sides.one_way ? " -/-> " : " | ", names_on(Sides::kTo));
}

void PartitionSet::Note(Event::Kind kind, const Sides& sides) {
  if (scheduler_.tracer().wants_events()) scheduler_.Note(kind, nullptr, "", {}, Describe(sides));
}

std::uint64_t PartitionSet::Begin(Sides sides, Time until) {
  scheduler_.tracer().AddToHash(scheduler_.now(), Event::PARTITION);
  Note(Event::PARTITION, sides);
  for (const EventHeap::Entry& entry : scheduler_.events().messages()) {
    auto& message = static_cast<Message&>(*entry.event);
    if (sides.Separate(*message.from, *message.to)) message.cut_off = true;
  }
  active_.push_back({++begun_, std::move(sides)});
  scheduler_.At(until, [this, number = begun_] { End(number); });
  return begun_;
}

const Sides* PartitionSet::Find(std::uint64_t number) const {
  const auto found = std::ranges::find(active_, number, &Active::number);
  return found != active_.end() ? &found->sides : nullptr;
}

void PartitionSet::End(std::uint64_t number) {
  const auto found = std::ranges::find(active_, number, &Active::number);
  if (found == active_.end()) return;
  Note(Event::RECONNECT, found->sides);
  active_.erase(found);
}

void PartitionSet::EndAll() {
  while (any()) End(active_.front().number);
}

}  // namespace detsim::internal
