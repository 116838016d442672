#ifndef DETSIM_REPAIR_CLUSTER_H_
#define DETSIM_REPAIR_CLUSTER_H_

#include <chrono>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "detsim/cassandra/storage.h"
#include "detsim/jmx/server.h"
#include "detsim/jmx/wire.pb.h"
#include "detsim/repair/behaviour.h"
#include "detsim/repair/reaper.h"
#include "detsim/repair/segment.h"
#include "detsim/repair/workload.pb.h"
#include "detsim/sim.h"
#include "detsim/workload.h"

namespace detsim::repair {

inline constexpr std::string_view kStorageHost = "storage";
// The segment that a manual repair asks for. No operation has this id.
inline constexpr SegmentId kManualRepair = 0;

// Past the lease of 10 minutes, which is the longest that a wall clock times.
inline constexpr Duration kMaxClockError = std::chrono::minutes(12);

// The nodes of one simulated run. Make it with Sim::Make.
//
//   reaper, reaper-2   the code under test
//   storage            the Cassandra cluster that holds Reaper's records
//   cassandra-N        the nodes under repair, reached over JMX
class Cluster {
 public:
  // Storage starts with the workload's runs and segments, at the schema version of `behaviour`.
  Cluster(Sim& sim, const Workload& workload, const Behaviour& behaviour);

  // Stops every Reaper process, and starts it again as another version.
  void Upgrade(const Behaviour& behaviour);
  bool upgraded() const { return upgraded_; }

  // While a node has any backlog, it has too many pending compactions for a repair.
  void BeginBacklog(std::uint32_t node) { ++nodes_.at(node).backlogs; }
  void EndBacklog(std::uint32_t node) { --nodes_.at(node).backlogs; }

  const workload::Setup& setup() const { return setup_; }
  const Ring& ring() const { return config_.ring; }
  // Worked out apart from Ring::ReplicasOf, which is under test.
  std::vector<std::string> ReplicasOf(const Segment& segment) const;
  cassandra::Storage& storage() { return storage_; }
  // What is stored now, readable or not.
  std::vector<Run> Runs() const;
  std::vector<Segment> Segments() const;
  // Empty for a manual repair.
  std::optional<Segment> FindSegment(SegmentId id) const;
  // Calls `observer` with each segment that a write has just reached.
  using SegmentObserver = std::function<void(const Segment&, const cassandra::RowChange&)>;
  void OnSegmentWrite(SegmentObserver observer);

  // Calls `observer` as a Reaper sends the trigger for a segment.
  using TriggerObserver =
      std::function<void(const SentMessage&, const jmx::TriggerRepair&, const Segment&)>;
  void OnTrigger(TriggerObserver observer) { on_trigger_.push_back(std::move(observer)); }

  // Calls `observer` as a node finishes a repair.
  void OnRepaired(std::function<void(const jmx::Repaired&)> observer) {
    on_repaired_.push_back(std::move(observer));
  }

  // The time that one attempt at each segment takes, one after another, with rests and ticks.
  Duration RepairWork() const;

  // What the nodes have done, in order.
  const std::vector<jmx::Repaired>& repaired() const { return repaired_; }
  bool HasNothingToRepair(SegmentId id) const { return !repair_times_.at(id); }
  // When a node first finished the segment, since the start.
  std::optional<Duration> FirstRepairOf(SegmentId id) const;

  // A story may change these before the run starts.
  jmx::ServerOptions& node_options(std::uint32_t index) { return nodes_.at(index).options; }

 private:
  struct CassandraNode {
    jmx::ServerOptions options;
    int backlogs = 0;
  };

  void LoadStorage(const Workload& workload);
  void LoadLeftover(Segment segment, workload::Op::Segment::Leftover leftover);
  void AddCassandraNode(std::uint32_t index);
  void AddReaper(std::string_view name, Duration start_up);

  Sim& sim_;
  const workload::Setup setup_;
  Behaviour installed_;
  bool upgraded_ = false;
  Config config_;
  cassandra::Storage storage_;
  std::map<SegmentId, std::optional<Duration>> repair_times_;
  std::map<SegmentId, RunId> runs_of_segments_;
  std::vector<CassandraNode> nodes_;
  std::vector<TriggerObserver> on_trigger_;
  std::vector<std::function<void(const jmx::Repaired&)>> on_repaired_;
  std::vector<Node> reapers_;
  std::vector<jmx::Repaired> repaired_;
  std::map<SegmentId, Duration> first_repairs_;
};

// The fault mix of every variant of both scenarios.
void AllowAllFaults(Sim& sim, const workload::Setup& setup);

}  // namespace detsim::repair

#endif  // DETSIM_REPAIR_CLUSTER_H_
