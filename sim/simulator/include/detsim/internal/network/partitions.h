#ifndef DETSIM_INTERNAL_NETWORK_PARTITIONS_H_
#define DETSIM_INTERNAL_NETWORK_PARTITIONS_H_

#include <cstdint>
#include <string>
#include <string_view>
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

  // Also dooms the messages that are crossing it.
  void Begin(Sides sides, Time until);
  // Separates two patterns of names until EndAll. Throws if a side is empty.
  void Begin(std::string_view from, std::string_view to, bool one_way);
  void EndAll();

 private:
  struct Active {
    std::uint64_t number;
    Sides sides;
  };

  void Note(Event::Kind kind, const Sides& sides);
  void End(std::uint64_t number);

  Scheduler& scheduler_;
  const Injector& injector_;
  const NodeTable& nodes_;
  std::vector<Active> active_;
  std::uint64_t begun_ = 0;
};

}  // namespace detsim::internal

#endif  // DETSIM_INTERNAL_NETWORK_PARTITIONS_H_
