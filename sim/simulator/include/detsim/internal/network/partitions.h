#ifndef DETSIM_INTERNAL_NETWORK_PARTITIONS_H_
#define DETSIM_INTERNAL_NETWORK_PARTITIONS_H_

#include <cstdint>
#include <string>
#include <vector>

#include "detsim/internal/faults/injector.h"

namespace detsim::internal {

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
  PartitionSet(Scheduler& scheduler, const Injector& injector, const NodeTable& nodes)
      : scheduler_(scheduler), injector_(injector), nodes_(nodes) {}

  bool any() const { return !active_.empty(); }
  bool Separates(const NodeState& from, const NodeState& to) const;

  // For a partition that a decision began with a message from `from` to `to`.
  Sides SidesOf(const NodeState& from, const NodeState& to, const Outcome& outcome) const;
  // "a, b | c", or "a, b -/-> c" for one way.
  std::string Describe(const Sides& sides) const;

  // For an outcome of kind kIsolation or kPeerIsolation.
  Sides SidesAround(const NodeState& node, Kind isolation) const;
  // For two lists of patterns, of which an empty one is all other nodes. Throws if a pattern
  // matches no node, or a side has none.
  Sides SidesOf(const std::vector<std::string>& from, const std::vector<std::string>& to,
                bool one_way) const;

  // Also dooms the messages that are crossing it. Gives its number.
  std::uint64_t Begin(Sides sides, Time until);
  // Null once it has ended.
  const Sides* Find(std::uint64_t number) const;
  void End(std::uint64_t number);
  void EndAll();

 private:
  struct Active {
    std::uint64_t number;
    Sides sides;
  };

  void Note(Event::Kind kind, const Sides& sides);

  Scheduler& scheduler_;
  const Injector& injector_;
  const NodeTable& nodes_;
  std::vector<Active> active_;
  std::uint64_t begun_ = 0;
};

}  // namespace detsim::internal

#endif  // DETSIM_INTERNAL_NETWORK_PARTITIONS_H_
