#ifndef DETSIM_HOLDS_CLUSTER_H_
#define DETSIM_HOLDS_CLUSTER_H_

#include <chrono>
#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "detsim/bucket/storage.h"
#include "detsim/cassandra/storage.h"
#include "detsim/holds/behaviour.h"
#include "detsim/holds/disk.h"
#include "detsim/holds/manager.h"
#include "detsim/holds/store.h"
#include "detsim/holds/workload.pb.h"
#include "detsim/sim.h"

namespace detsim::holds {

inline constexpr Duration kMaxFaultLength = std::chrono::minutes(10);

std::string NodeNameOf(std::uint32_t index);
std::string BucketNameOf(std::uint32_t index);
std::string TaskNameOf(std::uint32_t index);
// "ks1/table-1"
std::string TableNameOf(std::uint32_t index);
Duration RetentionOf(const workload::Setup& setup);

struct ScyllaNode {
  Disk disk;
  bucket::Storage* bucket = nullptr;
  std::optional<Node> agent;
  int outages = 0;
  bool removed = false;
};

// The nodes of one simulated run. Make it with Sim::Make.
//
//   manager    the code under test
//   node-N     a Scylla node with its agent, which is under test too
//   bucket-N   the buckets
//   database   the manager's own tables
class Cluster {
 public:
  // Each table starts with one sstable on each node, and each task without a filter.
  Cluster(Sim& sim, const workload::Setup& setup, const Behaviour& behaviour, Duration retention);

  // ---- What happens to the Scylla nodes. See workload.proto.

  void Write(std::uint32_t table, bool compact = false);
  void ReuseNumber(std::uint32_t table);
  void JoinNode(bool in_dc2);
  void DropTable(std::uint32_t table);
  void RemoveNode(std::uint32_t node);
  void BeginOutage(std::uint32_t node);
  void EndOutage(std::uint32_t node);

  // ---- What can be seen from outside.

  const workload::Setup& setup() const { return setup_; }
  const Config& config() const { return config_; }
  Duration retention() const { return buckets_.front().policy().retention; }
  std::deque<ScyllaNode>& nodes() { return nodes_; }
  std::deque<bucket::Storage>& buckets() { return buckets_; }
  const bucket::Storage& BucketNamed(std::string_view name) const;
  // How many dirs one node has ever had.
  std::uint32_t table_versions() const { return table_versions_; }

  // How often the nodes or their tables have changed.
  std::uint64_t changes() const { return changes_; }
  bool has_reused_numbers() const { return has_reused_numbers_; }
  cassandra::Storage& database() { return database_; }

  // As it was first defined.
  TaskSpec SpecOf(std::uint32_t task) const;
  TaskSpec SpecOf(std::string_view name) const;
  // What the database has now.
  TaskRecord ReadTask(std::string_view name) const;
  bool TaskDeleted(std::string_view name) const;

 private:
  ScyllaNode& AddScyllaNode(bool in_dc2);
  // Adds the sstable of the latest flush.
  void AddSstable(Files& files) const;

  Sim& sim_;
  const workload::Setup setup_;
  const Behaviour behaviour_;
  Config config_;
  cassandra::Storage database_;
  std::deque<bucket::Storage> buckets_;
  std::deque<ScyllaNode> nodes_;
  std::vector<std::string> tables_;  // With their versions. Empty while dropped.
  std::uint32_t table_versions_ = 0;
  std::uint32_t flushes_ = 0;
  std::uint64_t changes_ = 0;
  bool has_reused_numbers_ = false;
};

// The fault mix of every variant.
void AllowAllFaults(Sim& sim);

}  // namespace detsim::holds

#endif  // DETSIM_HOLDS_CLUSTER_H_
