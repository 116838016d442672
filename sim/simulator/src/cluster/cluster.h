#ifndef DETSIM_CLUSTER_CLUSTER_H_
#define DETSIM_CLUSTER_CLUSTER_H_

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "cluster/clock.h"
#include "cluster/sim_env.h"
#include "detsim/node.h"
#include "disk/sim_disk.h"
#include "network/streams.h"
#include "tasks/task_state.h"

namespace detsim::internal {

enum class NodeKind { kServer, kClient, kFinalClient };

struct NodeState {
  explicit NodeState(World& world) : env(world, *this) {}

  bool up = false;
  bool paused = false;
  bool powered = true;
  bool awaited = false;       // A client whose main function is at work.
  bool restart_owed = false;  // An injected crash keeps it down.
  KindSet step_faults = 0;    // What may strike its tasks now.
  std::uint32_t profile = 0;  // See Injector.
  Clock clock;
  WaitList held;  // Tasks that would be ready, were it not paused.

  std::string name;
  std::uint64_t name_hash = 0;
  std::uint32_t index = 0;
  std::uint32_t ip = 0;
  NodeKind kind = NodeKind::kServer;
  std::uint32_t life = 0;
  // Counts crashes, starts, pauses and resumptions, so that the timer of a fault can tell that
  // something else has overtaken it.
  std::uint64_t changes = 0;
  std::uint16_t last_free_port = 0;
  NodeMain main;
  Location added_at;
  SimEnv env;

  // Both null until they are used.
  std::unique_ptr<Streams> streams;
  std::unique_ptr<NodeDisk> disk;
  // Woken whenever the Readiness of one of its sockets, streams or listeners may have changed.
  WaitList pollers;
};

// "reaper-1/runner".
std::string FullNameOf(const TaskState& task);

// The nodes, and their lives.
class Cluster {
 public:
  explicit Cluster(World& world) : world_(world) {}

  NodeState& Add(std::string_view name, NodeKind kind, NodeMain main, Location where);

  const std::vector<std::unique_ptr<NodeState>>& nodes() const { return nodes_; }
  // Both null if there is none.
  NodeState* Find(std::string_view name) const;
  NodeState* At(std::uint32_t ip) const {
    return ip - kFirstIp < nodes_.size() ? nodes_[ip - kFirstIp].get() : nullptr;
  }

  bool Has(NodeKind kind) const;
  bool clients_at_work() const { return awaited_ > 0; }

  // Each does nothing if the node is in that state already.
  void Start(NodeState& node);
  void Crash(NodeState& node);                        // Does not return to a task of that node.
  void PowerOff(NodeState& node, Unsynced unsynced);  // Nor does this.
  void Pause(NodeState& node);
  void Resume(NodeState& node);

  void SetClockOffset(NodeState& node, std::int64_t offset);

 private:
  static constexpr std::uint32_t kFirstIp = 0x0a000001;  // 10.0.0.1
  static constexpr std::size_t kMostNodes = 100'000;

  void SetAwaited(NodeState& node, bool awaited);
  void Kill(NodeState& node);
  void AnnounceCrash(NodeState& node);
  void NoteChange(NodeState& node, int event_kind);

  World& world_;
  std::vector<std::unique_ptr<NodeState>> nodes_;
  absl::flat_hash_map<std::uint64_t, NodeState*> by_name_;
  int awaited_ = 0;
};

}  // namespace detsim::internal

#endif  // DETSIM_CLUSTER_CLUSTER_H_
