#include "operator.h"

#include <algorithm>
#include <chrono>
#include <utility>
#include <vector>

#include "checks.h"
#include "detsim/cassandra/client.h"
#include "detsim/jmx/connection.h"
#include "detsim/repair/schema.h"
#include "detsim/scenarios/perform.h"
#include "workload.h"

namespace detsim::repair {
namespace {

using std::chrono::milliseconds;
using std::chrono::seconds;
using workload::Op;

void Transition(Env& env, const Label& label, RunId run, RunState from, RunState to) {
  const cassandra::Client client(env, kStorageHost);
  while (!client.CompareAndSet(label, TransitionOf(run, from, to)).ok()) {
    env.Sleep(seconds(10), "try again").IgnoreError();
  }
}

void Perform(Env& env, Cluster& cluster, const Op& op) {
  if (op.has_pause()) {
    const RunId run = RunIdOf(op.pause().run());
    Transition(env, "pause run", run, RunState::kRunning, RunState::kPaused);
    env.Sleep(milliseconds(op.pause().for_ms()), "stay paused").IgnoreError();
    Transition(env, "resume run", run, RunState::kPaused, RunState::kRunning);
  } else if (op.has_backlog()) {
    cluster.BeginBacklog(op.backlog().node());
    env.Sleep(milliseconds(op.backlog().for_ms()), "compact").IgnoreError();
    cluster.EndBacklog(op.backlog().node());
  } else {
    const auto connection =
        jmx::Connection::Open(env, NodeNameOf(op.manual_repair().node()), kConnectTimeout);
    if (connection.ok()) (*connection)->TriggerRepair(kManualRepair).IgnoreError();
  }
}

void PerformWorkload(Sim& sim, Env& env, Cluster& cluster, const Workload& workload) {
  PerformInTasks<Op>(env, workload, [&](const Operation& operation) {
    const Op& op = operation.As<Op>();
    if (!op.has_read_gossip()) return Perform(env, cluster, op);
    CheckGossipFaithful(sim, op.read_gossip().seed());
  });
  // Faults go on for as long as a client does, so this extends them over Reaper's recoveries.
  while (!sim.healed() && std::ranges::count(cluster.Runs(), RunState::kRunning, &Run::state) > 0) {
    env.Sleep(seconds(10), "watch runs").IgnoreError();
  }
}

// A pause that timed out, or a copy of one, can land after its resume.
void ResumePausedRuns(Env& env, Cluster& cluster) {
  while (!cluster.storage().settled()) env.Sleep(seconds(10), "await late writes").IgnoreError();
  for (const Run& run : cluster.Runs()) {
    if (run.state != RunState::kPaused) continue;
    Transition(env, "resume run at last", run.id, RunState::kPaused, RunState::kRunning);
  }
}

}  // namespace

void AddOperator(Sim& sim, Cluster& cluster, Workload workload) {
  // The segments are in storage from the start.
  std::erase_if(workload.operations,
                [](const Operation& operation) { return operation.As<Op>().has_segment(); });
  sim.AddClient("operator", [&sim, &cluster, rest = std::move(workload)](Env& env) {
    PerformWorkload(sim, env, cluster, rest);
  });
  sim.AddFinalClient("resumer", [&cluster](Env& env) { ResumePausedRuns(env, cluster); });
}

}  // namespace detsim::repair
