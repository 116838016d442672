#ifndef DETSIM_REPAIR_CLUSTER_H_
#define DETSIM_REPAIR_CLUSTER_H_

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "detsim/cassandra/storage.h"
#include "detsim/jmx/server.h"
#include "detsim/repair/behaviour.h"
#include "detsim/repair/reaper.h"
#include "detsim/repair/segment.h"
#include "detsim/repair/workload.pb.h"
#include "detsim/sim.h"
#include "detsim/workload.h"

namespace detsim::repair {

// The nodes of one simulated run. Make it with Sim::Make.
//
//   reaper, reaper-2   the code under test
//   storage            the Cassandra cluster that holds Reaper's records
//   cassandra-N        the nodes under repair, reached over JMX
//   operator           the client, which performs the workload and waits for the runs to end
class Cluster {
 public:
  // Storage starts with the workload's runs and segments, at the schema version of `behaviour`.
  Cluster(Sim& sim, const Workload& workload, const Behaviour& behaviour);

  // Stops every Reaper process, and starts it again as another version.
  void Upgrade(const Behaviour& behaviour);
  bool upgraded() const { return upgraded_; }

  cassandra::Storage& storage() { return storage_; }
  // What is stored now, readable or not.
  std::vector<Run> Runs() const;
  std::vector<Segment> Segments() const;

  // The time that one attempt at each segment takes, one after another, with rests and ticks.
  Duration RepairWork() const;

  // What the nodes have done, in order.
  const std::vector<jmx::Repaired>& repaired() const { return repaired_; }

  // A story may change these before the run starts.
  jmx::ServerOptions& node_options(std::uint32_t index) { return nodes_.at(index).options; }

 private:
  struct CassandraNode {
    jmx::ServerOptions options;
    int backlogs = 0;
  };

  void LoadStorage();
  void AddCassandraNode(std::uint32_t index);
  void AddReaper(std::string_view name, Duration start_up);

  void Operate(Env& env);
  void Perform(Env& env, const workload::Op& op);
  void Transition(Env& env, const Label& label, RunId run, RunState from, RunState to);

  Sim& sim_;
  const Workload workload_;
  const workload::Setup& setup_;
  Behaviour installed_;
  bool upgraded_ = false;
  Config config_;
  cassandra::Storage storage_;
  std::map<SegmentId, std::optional<Duration>> repair_times_;
  std::vector<CassandraNode> nodes_;
  std::vector<Node> reapers_;
  std::vector<jmx::Repaired> repaired_;
};

// The fault mix of every variant of both scenarios.
void AllowAllFaults(Sim& sim);

}  // namespace detsim::repair

#endif  // DETSIM_REPAIR_CLUSTER_H_
