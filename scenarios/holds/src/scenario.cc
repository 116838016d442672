#include "detsim/holds/scenario.h"

#include <string_view>
#include <vector>

#include "checks.h"
#include "cluster.h"
#include "ledger.h"
#include "operator.h"
#include "variants.h"
#include "workload.h"

namespace detsim::holds {
namespace {

// The coarse state is the event that a run has reached, the one before, and whether the two were
// of the same run.
void NoteRunEvents(Sim& sim, Ledger& ledger) {
  ledger.OnRun([&sim, last_run = static_cast<const Snapshot*>(nullptr), last_event = ObjectId{}](
                   const Snapshot& run, std::string_view event) mutable {
    sim.NoteState(ObjectNamed(event, last_event + (&run == last_run ? 1 : 0)));
    last_run = &run;
    last_event = ObjectNamed(event);
  });
}

// A run spends so little of its time on uploads that other operations seldom meet them.
void ValidateDuringRuns(Sim& sim, Ledger& ledger) {
  ledger.OnRun([&sim, &ledger, validator = sim.AddNode("validator", [](Env&) {})](
                   const Snapshot&, std::string_view event) mutable {
    if (event != NameOf(Stage::kSchema) || sim.healed()) return;
    validator.Spawn("validate", [&sim, &ledger](Env& env) {
      Operator(sim, env, ledger).Validate().IgnoreError();
    });
  });
}

void BuildRun(Sim& sim, const RunInput& input) {
  const auto& setup = input.workload.SetupAs<workload::Setup>();
  auto& cluster =
      sim.Make<Cluster>(sim, setup, BehaviourIn(Variants(), input.variant), RetentionOf(setup));
  auto& ledger = sim.Make<Ledger>(sim, cluster);
  sim.AddClient("operator", [&sim, &ledger, &workload = input.workload](Env& env) {
    Operator(sim, env, ledger).PerformWorkload(workload);
  });
  sim.AddFinalClient("auditor", [&sim, &ledger](Env& env) {
    Operator user(sim, env, ledger);
    CheckAtRest(sim, ledger, user);
  });
  if (setup.validate_during_runs()) ValidateDuringRuns(sim, ledger);
  AllowAllFaults(sim);
  NoteRunEvents(sim, ledger);
  AddSafetyChecks(sim, ledger,
                  input.parameters.Get("timely") == 1 ? Backups::kTimely : Backups::kAtAnyTime);
  if (input.variant == "fixed") CheckSteps(sim, ledger);
}

}  // namespace

Scenario HoldReleaseScenario() {
  Scenario scenario{.name = "hold-release",
                    .summary = "Scylla Manager moves a bucket's holds from one backup to the next",
                    .variants = VariantsIn(Variants()),
                    .parameters = WorkloadParameters(),
                    .sometimes = {"a dir has vanished",
                                  "a hold batch fills up",
                                  "a listing takes several pages",
                                  "a lone temporary is released",
                                  "a run resumes at stage 3",
                                  "a run resumes at stage 5",
                                  "a run resumes at stage 8",
                                  "a run tidies up after a deleted task",
                                  "a snapshot is deleted by name",
                                  "a snapshot is purged",
                                  "a snapshot is restored",
                                  "a snapshot is restored one to one",
                                  "an agent retries a request",
                                  "an unfinished run is given up",
                                  "an unreachable node is left out",
                                  "deleting a protected snapshot is refused",
                                  "restore refuses an incomplete snapshot",
                                  "stage 5 finds a wanted file unheld",
                                  "the outsider deletes an object",
                                  "the outsider is refused",
                                  "validation finds a broken snapshot",
                                  "validation finds an orphan",
                                  "a disabled task is refused a run",
                                  "an attempt fences the hold changes of another",
                                  "an sstable whose number was reused is refused",
                                  "exempt: a task has had no timely backup"},
                    .workload = Workloads(),
                    .build = BuildRun};
  scenario.parameters.push_back(
      {"timely", "0 drops the assumption that each task backs up within the retention", 1, 0, 1});
  return scenario;
}

}  // namespace detsim::holds
