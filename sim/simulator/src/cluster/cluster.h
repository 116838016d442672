#ifndef DETSIM_CLUSTER_CLUSTER_H_
#define DETSIM_CLUSTER_CLUSTER_H_

#include <memory>
#include <string_view>
#include <vector>

#include "cluster/checks.h"
#include "cluster/traps.h"
#include "detsim/internal/cluster/engine.h"

namespace detsim::internal {

// The simulator's back end of Env, with the Machine that it belongs to.
std::unique_ptr<Env> NewSimEnv(Engine& engine, Checks& checks, Traps& traps);

// Owns the machines, and begins and ends their faults.
class Cluster {
 public:
  Cluster(Engine& engine, Checks& checks, Traps& traps);

  Machine& Add(std::string_view name, NodeKind kind, NodeMain main, Location where);
  bool Has(NodeKind kind) const;

  void BeginFaults();
  void Heal();

 private:
  Engine& engine_;
  Checks& checks_;
  Traps& traps_;
  std::vector<std::unique_ptr<Env>> envs_;
};

}  // namespace detsim::internal

#endif  // DETSIM_CLUSTER_CLUSTER_H_
