#ifndef DETSIM_NETWORK_PARTITIONS_H_
#define DETSIM_NETWORK_PARTITIONS_H_

#include <cstdint>
#include <string>
#include <vector>

#include "detsim/internal/decider.h"
#include "tasks/event_queue.h"

namespace detsim::internal {

class World;
struct NodeState;

// Which nodes a partition separates.
struct Sides {
  enum Side : std::uint8_t { kNeither, kFrom, kTo };

  bool Separate(const NodeState& from, const NodeState& to) const;

  std::vector<Side> of_node;  // By index. Nodes added later are on neither.
  bool one_way = false;
};

// The partitions in force. They may overlap.
class PartitionSet {
 public:
  explicit PartitionSet(World& world) : world_(world) {}

  bool any() const { return !active_.empty(); }
  bool Separates(const NodeState& from, const NodeState& to) const;

  // For a partition that a decision began with a message from `from` to `to`.
  Sides SidesOf(const NodeState& from, const NodeState& to, const Outcome& outcome) const;
  // "a, b | c", or "a, b -/-> c" for one way.
  std::string Word(const Sides& sides) const;

  // Also dooms the messages that are crossing it.
  void Begin(Sides sides, Time until);
  void EndAll();

 private:
  struct Active {
    std::uint64_t number;
    Sides sides;
  };

  void End(std::uint64_t number);

  World& world_;
  std::vector<Active> active_;
  std::uint64_t begun_ = 0;
};

}  // namespace detsim::internal

#endif  // DETSIM_NETWORK_PARTITIONS_H_
