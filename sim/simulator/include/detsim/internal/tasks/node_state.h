#ifndef DETSIM_INTERNAL_TASKS_NODE_STATE_H_
#define DETSIM_INTERNAL_TASKS_NODE_STATE_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "detsim/internal/tasks/clock.h"
#include "detsim/internal/tasks/task_state.h"

namespace detsim::internal {

enum class NodeKind { kServer, kClient, kFinalClient };

// What the layers below the cluster know of a node. Its Machine changes it.
struct NodeState {
  bool up = false;
  bool paused = false;
  bool powered = true;
  bool awaited = false;       // A client whose main function is at work.
  KindSet step_faults = 0;    // What may strike its tasks now.
  std::uint32_t profile = 0;  // See Injector.
  Clock clock;
  WaitList held;  // Tasks that would be ready, were it not paused.
  // Woken whenever the Readiness of one of its sockets, streams or listeners may have changed.
  WaitList pollers;

  std::string name;
  std::uint64_t name_hash = 0;
  std::uint32_t index = 0;
  std::uint32_t ip = 0;
  NodeKind kind = NodeKind::kServer;
  std::uint16_t last_free_port = 0;
};

// "reaper-1/runner".
inline std::string FullNameOf(const TaskState& task) {
  return task.node != nullptr ? Concat(task.node->name, "/", task.name) : std::string(task.name);
}

// The nodes of a run, in the order of their adding. It does not own them.
class NodeTable {
 public:
  // Gives the node its name, index and address.
  void Add(NodeState& node, std::string_view name) {
    node.name = name;
    node.name_hash = HashName(name);
    node.index = static_cast<std::uint32_t>(nodes_.size());
    node.ip = kFirstIp + node.index;
    by_name_[node.name_hash] = nodes_.emplace_back(&node);
  }

  const std::vector<NodeState*>& all() const { return nodes_; }
  // Null if no node has the name.
  NodeState* Find(std::string_view name) const {
    const auto found = by_name_.find(HashName(name));
    return found != by_name_.end() ? found->second : nullptr;
  }
  // Null if no node has the address.
  NodeState* At(std::uint32_t ip) const {
    return ip - kFirstIp < nodes_.size() ? nodes_[ip - kFirstIp] : nullptr;
  }

 private:
  static constexpr std::uint32_t kFirstIp = 0x0a000001;  // 10.0.0.1

  std::vector<NodeState*> nodes_;
  absl::flat_hash_map<std::uint64_t, NodeState*> by_name_;
};

}  // namespace detsim::internal

#endif  // DETSIM_INTERNAL_TASKS_NODE_STATE_H_
