#include <chrono>

#include "detsim/scenario.h"
#include "program.h"

namespace detsim::runner {
namespace {

// Fails once a leader that was elected in a hurry has been restarted.
void BuildElection(Sim& sim, const RunInput& /*input*/) {
  using std::chrono::milliseconds;
  bool& hurried = sim.Make<bool>(false);
  sim.AddNode("leader", [&](Env& env) {
    if (hurried) sim.Fail("one-term", "it stood again");
    hurried = env.Jitter("election", milliseconds(500), milliseconds(1000)) < milliseconds(750);
    env.Milestone("elected");
  });
  sim.AddClient("client", [](Env& env) { env.Sleep(milliseconds(5000)).IgnoreError(); });
  sim.Allow(PowerLosses().Between(milliseconds(400), milliseconds(3000)).After("elected"));
  const PartitionCut cut = sim.Partition({"leader"}, kTheRest);
  sim.After(milliseconds(200), [=] { cut.End(); });
}

const RegisterScenario kElection({.name = "election",
                                  .variants = {{"hasty", "constructed", {"one-term"}}},
                                  .build = BuildElection});

using NemesisTest = ProgramTest;

TEST_F(NemesisTest, AimedAndScriptedFaultsAreListedInTheFailureAndTheSummary) {
  const Finished run = Detsim("run election --jobs 1");
  EXPECT_EQ(run.status, 1);
  for (const char* words : {"powered off  leader for 400ms, at the milestone 'elected'",
                            "The test's own faults:", "partitioned  leader | client",
                            "reconnected  leader | client", " power-loss", " scripted-partition"}) {
    EXPECT_THAT(run.out, ::testing::HasSubstr(words));
  }
  EXPECT_THAT(Detsim("replay out").out, ::testing::HasSubstr("Reproduced exactly"));
}

}  // namespace
}  // namespace detsim::runner
