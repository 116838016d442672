#include "detsim/online_index/scenario.h"

#include <chrono>
#include <cstdint>
#include <vector>

#include "checks.h"
#include "cluster.h"
#include "leftovers.h"
#include "operator.h"
#include "variants.h"
#include "workload.h"

namespace detsim::online_index {
namespace {

std::uint64_t ItemsIn(const workload::Setup& setup) {
  return setup.items_size() + setup.wide_items_size();
}

// The time that the builds and the writes can take without any fault. A page of one row takes up to
// ten round trips for three indexes, and so does a write.
Duration WorkIn(const workload::Setup& setup, const Workload& run) {
  constexpr Duration kTenRoundTrips = std::chrono::milliseconds(200);
  return kTenRoundTrips * static_cast<std::int64_t>(2 * ItemsIn(setup) + run.operations.size());
}

// Far above what a build for each operation takes, so that only a livelock gets there.
std::uint64_t StepLimitOf(const workload::Setup& setup, const Workload& run) {
  const std::uint64_t shards = std::uint64_t{setup.extra_shards() + 1} * setup.nodes_size();
  return 10'000'000 + 100 * run.operations.size() * (ItemsIn(setup) + 10 * shards);
}

void BuildRun(Sim& sim, const RunInput& input) {
  const auto& setup = input.workload.SetupAs<workload::Setup>();
  const Behaviour behaviour = BehaviourIn(Variants(), input.variant);
  cassandra::Storage& storage = AddCassandra(sim);
  const CreateTable table = CreateTableRequest(setup.global_index(), setup.local_index());
  if (!setup.client_creates_table()) LoadTable(storage, table, FirstItems(setup), behaviour);
  Config config{.nodes = NodeNames(setup.nodes_size()),
                .shards = setup.extra_shards() + 1,
                .page_size = setup.extra_page_size() + 1};
  if (setup.batch_bytes() > 0) config.batch_bytes = setup.batch_bytes();
  if (setup.publish_attempts() > 0) config.publish_attempts = setup.publish_attempts();
  if (setup.change_ids_kept() > 0) config.change_ids_kept = setup.change_ids_kept();
  for (int node = 0; node < setup.nodes_size(); ++node) {
    config.uptime = std::chrono::milliseconds(setup.nodes(node).uptime_ms());
    AddServer(sim, node, config, behaviour);
  }
  auto& checks = sim.Make<Checks>(sim, storage, config.nodes);
  LoadUnfinishedBuilds(storage, checks, setup);
  if (input.variant == "fixed") CheckSteps(sim, storage, config.nodes.size());
  const Goals& goals =
      sim.Make<Goals>(LivenessGoals(storage, config.nodes, WorkIn(setup, input.workload)));
  RequireGoals(sim, goals);
  sim.AddFinalClient("operator", [&, &run = input.workload](Env& env) {
    RequireServed(sim, env, goals.within, "creating the table",
                  [&] { return EnsureTable(env, checks, setup, Duration::zero()); });
    Audit(sim, env, checks, storage, goals, setup.nodes_size() - 1);
    AuditIndexChanges(sim, env, checks, run, goals);
  });
  sim.SetStepLimit(StepLimitOf(setup, input.workload));
  sim.AddClient("client", [&, &run = input.workload](Env& env) {
    if (EnsureTable(env, checks, setup, goals.within).ok()) PerformWorkload(env, checks, run);
  });
  AllowAllFaults(sim);
}

}  // namespace

Scenario OnlineIndexScenario() {
  return {
      .name = "online-index",
      .summary = "ScyllaDB Alternator adds and deletes global indexes on a table that is in use",
      .variants = VariantsIn(Variants()),
      .parameters = WorkloadParameters(),
      .sometimes = {"an abandoned build is resumed", "an item is written during a scan",
                    "a build waits for a write in flight", "a build skips an ineligible item",
                    "a scan wraps round its shard", "an index is deleted in mid-build",
                    "an index's name is reused", "two schema changes race",
                    "a base write that timed out has landed", "a restart finishes a logged write",
                    "a restart fences a logged write", "an invalid key is refused",
                    "a deleted index's key takes another type",
                    "a client sees an index backfilling", "a client sees a new index ACTIVE",
                    "a client reads rows from an index", "a schema is refused by its own first try",
                    "a view in use seems to be missing", "a new table seems to be missing"},
      .workload = Workloads(),
      .build = BuildRun};
}

}  // namespace detsim::online_index
