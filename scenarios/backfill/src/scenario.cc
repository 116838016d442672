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
  if (setup.entries_per_read() > 0) config.entries_per_read = setup.entries_per_read();
  if (setup.intent_delay_ms() > 0) {
    config.intent_delay = std::chrono::milliseconds(setup.intent_delay_ms());
  }
  if (setup.commit_attempts() > 0) config.commit_attempts = setup.commit_attempts();
  return config;
}

// The time that the builds and the queues can take without any fault. A page of one row takes five
// round trips, and so does a change to each of two indexes.
Duration WorkIn(const Setup& setup, const Workload& workload) {
  constexpr Duration kFiveRoundTrips = std::chrono::milliseconds(100);
  return kFiveRoundTrips * (setup.items() + 3 * std::ssize(workload.operations));
}

// Far above what the workers' polls and the operations take, so that only a livelock gets there.
std::uint64_t StepLimitOf(const Setup& setup, const RunInput& input, Duration time_to_settle) {
  Duration length = 2 * time_to_settle;
  for (const Operation& operation : input.workload.operations) {
    length += std::chrono::milliseconds(operation.As<Op>().delay_ms());
  }
  const std::uint64_t operations = input.workload.operations.size();
  const std::uint64_t rounds =
      operations + length / std::chrono::seconds(input.parameters.Get("idle_poll_s"));
  const std::uint64_t reads_per_round = std::uint64_t{setup.extra_accounts() + 2} *
                                        (setup.extra_queue_partitions() + 1) * setup.servers_size();
  return 10'000'000 + 100 * (rounds * reads_per_round + operations * (setup.items() + 1000));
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
  Replies& replies = AddSafetyChecks(sim, storage);
  if (setup.writes_update_indexes()) replies.ExpectNoPropagationDelay();
  if (input.variant == "fixed") {
    CheckSteps(sim, storage);
    if (setup.calm()) CheckTiming(sim, storage);
  }
  const Goals& goals = sim.Make<Goals>(LivenessGoals(storage, WorkIn(setup, input.workload)));
  RequireGoals(sim, goals);
  sim.AddClient("client", [&replies, &workload = input.workload](Env& env) {
    PerformWorkload(env, replies, workload);
  });
  sim.AddFinalClient("operator", [&, &workload = input.workload](Env& env) {
    Audit(sim, env, replies, storage, goals);
    AuditIndexChanges(sim, env, replies, workload, goals);
  });
  sim.SetStepLimit(StepLimitOf(setup, input, goals.within));
  if (setup.calm()) return sim.Heal();
  AllowAllFaults(sim);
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
                    "a leaked hold is released", "an unused data table is dropped",
                    "a write is overtaken", "an insert is refused by its own first try",
                    "a data table in use seems to be missing",
                    "a request for another account's table is refused",
                    "a read of a CREATING index is refused", "a client reads rows from an index"},
      .workload = Workloads(),
      .build = BuildRun};
  scenario.parameters.push_back(
      {"idle_poll_s", "Seconds between an idle propagation worker's rounds (upstream: 1)", 30, 1,
       60});
  return scenario;
}

}  // namespace detsim::backfill
