#include "detsim/repair/scenario.h"

#include <chrono>
#include <vector>

#include "checks.h"
#include "cluster.h"
#include "detsim/repair/schema.h"
#include "operator.h"
#include "variants.h"
#include "workload.h"

namespace detsim::repair {
namespace {

// The coarse state is the step that a segment has just taken, and whether it was retried.
void NoteSegmentSteps(Sim& sim, Cluster& cluster) {
  cluster.OnSegmentWrite(
      [&sim, &cluster](const Segment& after, const cassandra::RowChange& change) {
        if (!change.before) return;
        std::uint64_t state = cluster.upgraded() ? 1 : 0;
        for (const Segment& row : {DecodeSegment(*change.before), after}) {
          state = state << 5 | static_cast<unsigned>(row.state) << 3 | (row.start ? 4U : 0U) |
                  (row.end ? 2U : 0U) | (row.fail_count > 0 ? 1U : 0U);
        }
        sim.NoteState(state);
      });
}

void BuildTimestamps(Sim& sim, const RunInput& input) {
  auto& cluster =
      sim.Make<Cluster>(sim, input.workload, BehaviourIn(TimestampVariants(), input.variant));
  AddOperator(sim, cluster, input.workload);
  AllowAllFaults(sim, cluster.setup());
  NoteSegmentSteps(sim, cluster);
  CheckRowsReadable(sim, cluster);
  CheckNoRefusedTransition(sim);
  CheckDoneWasRepaired(sim, cluster);
  if (input.variant == "fixed") {
    CheckAttemptsStrictly(sim, cluster);
    CheckSteps(sim, cluster);
    if (cluster.setup().calm()) CheckTiming(sim, cluster);
  } else {
    CheckAttempts(sim, cluster);
  }
  CheckRowsPlausible(sim, cluster);
  CheckRunIsComplete(sim, cluster);
  CheckPauseIsRespected(sim, cluster);
  CheckReplicasAreIdle(sim, cluster);
  CheckRunFinishes(sim, cluster);
}

void BuildUpgrade(Sim& sim, const RunInput& input) {
  const auto& setup = input.workload.SetupAs<workload::Setup>();
  const Behaviour& successor = BehaviourIn(UpgradeVariants(), input.variant);
  auto& cluster = sim.Make<Cluster>(sim, input.workload, BehaviourOf(setup.upgrade_from()));
  AddOperator(sim, cluster, input.workload);
  sim.AddClient("installer", [&](Env& env) {
    env.Sleep(std::chrono::milliseconds(setup.upgrade_after_ms()), "until upgrade").IgnoreError();
    env.Log(Severity::kInfo, "upgrading Reaper");
    cluster.Upgrade(successor);
    // Keeps the faults going through the migration, even if the runs are over.
    env.Sleep(std::chrono::seconds(30), "watch migration").IgnoreError();
  });
  AllowAllFaults(sim, cluster.setup());
  NoteSegmentSteps(sim, cluster);
  CheckDoneWasRepaired(sim, cluster);
  CheckRunIsComplete(sim, cluster);
  if (input.variant == "fixed") CheckSteps(sim, cluster, /*after_upgrade=*/true);
  CheckRunFinishes(sim, cluster, /*excused=*/CheckUpgradeHeals(sim, cluster));
}

}  // namespace

Scenario RepairTimestampsScenario() {
  return {
      .name = "repair-timestamps",
      .summary = "Cassandra Reaper follows repairs by JMX notifications that can be lost",
      .variants = VariantsIn(TimestampVariants()),
      .parameters = WorkloadParameters(),
      .sometimes = {"a listener has lost the lease", "a listener waits for storage",
                    "a notification overtakes the trigger's reply", "a repair fails",
                    "a repair that never started is aborted", "a replica is busy compacting",
                    "a stale segment write is refused", "a worker finds its segment has moved on",
                    "a worker finds its segment leased", "a worker times out",
                    "an unknown repair is cancelled", "COMPLETE is heard without an outcome",
                    "START is heard late", "SUCCESS is heard without START",
                    "the sweeper finds an orphan", "the sweeper stops a paused run",
                    "there is nothing to repair"},
      .workload = TimestampWorkloads(),
      .build = BuildTimestamps};
}

Scenario RepairUpgradeScenario() {
  return {.name = "repair-upgrade",
          .summary = "A new Cassandra Reaper migrates the rows that an old one left behind",
          .variants = VariantsIn(UpgradeVariants()),
          .parameters = WorkloadParameters(),
          .sometimes = {"a fix-up write fails", "a row is still bad after the fix-up",
                        "exempt: a write of the old Reaper lands after the upgrade",
                        "the fix-up clears an end", "the fix-up supplies a start",
                        "the fix-up supplies an end"},
          .workload = UpgradeWorkloads(),
          .build = BuildUpgrade};
}

}  // namespace detsim::repair
