#include "detsim/backfill/scenario.h"

#include <chrono>
#include <cstdint>
#include <vector>

#include "checks.h"
#include "cluster.h"
#include "operator.h"
#include "variants.h"
#include "workload.h"

namespace detsim::backfill {
namespace {

Config ConfigOf(const Setup& setup, const Setup::Server& server, const Parameters& parameters) {
  Config config{.worker_scope = server.has_scope() ? AccountName(server.scope()) : "",
                .uptime = std::chrono::milliseconds(server.uptime_ms()),
                .page_size = setup.extra_page_size() + 1,
                .queue_partitions = setup.extra_queue_partitions() + 1,
                .idle_poll = std::chrono::seconds(parameters.Get("idle_poll_s"))};
  if (setup.writes_update_indexes()) config.propagation_delay = {};
  return config;
}

void BuildRun(Sim& sim, const RunInput& input) {
  const auto& setup = input.workload.SetupAs<Setup>();
  cassandra::Storage& storage = AddCassandra(sim);
  for (std::uint32_t account = 0; account <= setup.extra_accounts(); ++account) {
    LoadAccount(storage, account);
    LoadItems(storage, account, setup.items());
    if (setup.indexed()) LoadActiveIndex(storage, account);
  }
  const Behaviour behaviour = BehaviourIn(Variants(), input.variant);
  std::uint32_t number = 0;
  for (const Setup::Server& server : setup.servers()) {
    AddServer(sim, number++, ConfigOf(setup, server, input.parameters), behaviour);
  }
  sim.AddClient("client",
                [&workload = input.workload](Env& env) { PerformWorkload(env, workload); });
  sim.AddFinalClient("operator", StartUnscopedWorker);
  AllowAllFaults(sim);
  AddSafetyChecks(sim, storage);
  AddLivenessChecks(sim, storage);
}

}  // namespace

Scenario BackfillRecoveryScenario() {
  Scenario scenario{
      .name = "backfill-recovery",
      .summary =
          "ExtendDB builds indexes on Cassandra, and recovers the builds that were abandoned",
      .variants = VariantsIn(Variants()),
      .parameters = WorkloadParameters(),
      .sometimes = {"an abandoned build is recovered", "two recoveries race for an index",
                    "an item is written during a scan", "a worker is stopped in mid-scan",
                    "a former owner is fenced out", "the indexes change during a write",
                    "an intent fences a write", "an intent finishes a write",
                    "a leaked hold is released", "an unused data table is dropped"},
      .workload = Workloads(),
      .build = BuildRun};
  scenario.parameters.push_back(
      {"idle_poll_s", "Seconds between an idle propagation worker's rounds (upstream: 1)", 30, 1,
       60});
  return scenario;
}

}  // namespace detsim::backfill
