// The checks that no variant breaks can fail, and success-is-kept needs each of its assumptions.

#include "checks.h"

#include <functional>
#include <string>
#include <vector>

#include "detsim/cassandra/client.h"
#include "detsim/jmx/connection.h"
#include "detsim/scenarios/steps.h"
#include "story.h"

namespace detsim::repair {
namespace {

template <class Record>
void Tamper(Story& story, const Record& row) {
  story.sim.node("operator").Spawn("tamper", [row](Env& env) {
    cassandra::Client(env, "storage").Execute("tamper", WriteOf(row)).IgnoreError();
  });
  story.sim.RunFor(1s);
}

TEST(RepairChecks, ADoneSegmentThatNoNodeRepairedFails) {
  Story story;
  CheckDoneWasRepaired(story.sim, story.Start("fixed"));
  story.sim.RunFor(1s);
  Tamper(story, Segment{.run = 1, .id = 1, .state = SegmentState::kDone, .start = 1, .end = 2});
  EXPECT_EQ(story.Broken(), kDoneWasRepaired);
}

TEST(RepairChecks, ChangingAFinishedRowAfterTheUpgradeFails) {
  Story story;
  Cluster& cluster = story.Start("reaper-1.0.0");
  CheckUpgradeHeals(story.sim, cluster);
  story.sim.RunFor(26s);
  cluster.Upgrade(Behaviour());
  Segment changed = story.row();
  changed.start = 0;
  Tamper(story, changed);
  EXPECT_EQ(story.Broken(), kUpgradeHeals);
}

TEST(RepairChecks, ARunThatIsDoneBeforeItsSegmentFails) {
  Story story;
  CheckRunIsComplete(story.sim, story.Start("fixed"));
  story.sim.RunFor(1s);
  Tamper(story, repair::Run{1, RunState::kDone});
  EXPECT_EQ(story.Broken(), kRunIsComplete);
}

// The invariant that breaks if, 30 s into a punctual run, the finished segment is edited.
std::string AfterEditing(void (*check)(Sim&, Cluster&), const std::function<void(Segment&)>& edit) {
  Story story;
  story.setup.set_punctual(true);
  check(story.sim, story.Start("fixed"));
  story.sim.RunFor(30s);
  Segment row = story.row();
  edit(row);
  Tamper(story, row);
  return story.Broken();
}

TEST(RepairChecks, AnImplausibleRowFails) {
  EXPECT_EQ(AfterEditing(CheckRowsPlausible, [](Segment& row) { *row.end += 1'000; }), "");
  const std::vector<std::function<void(Segment&)>> edits = {
      [](Segment& row) { *row.end /= 1'000; },  [](Segment& row) { *row.end -= 5'000; },
      [](Segment& row) { *row.end += 60'000; }, [](Segment& row) { *row.start -= 60'000; },
      [](Segment& row) { row.end.reset(); },    [](Segment& row) { row.coordinator.reset(); },
      [](Segment& row) { row.fail_count += 2; }};
  for (const auto& edit : edits) EXPECT_EQ(AfterEditing(CheckRowsPlausible, edit), kRowsPlausible);
}

TEST(RepairChecks, ReopeningADoneSegmentFails) {
  EXPECT_EQ(AfterEditing(CheckAttempts, [](Segment& row) { row.state = SegmentState::kRunning; }),
            kSuccessIsKept);
}

// The invariant that breaks if, 5 s into the run, another process triggers segment 1 `times`.
std::string AfterTriggers(void (*check)(Sim&, Cluster&), bool paused, int times) {
  Story story;
  if (paused) story.AddPause();
  check(story.sim, story.Start("fixed"));
  story.sim.RunFor(5s);
  story.sim.AddNode("reaper-9", [times](Env& env) {
    const auto connection = jmx::Connection::Open(env, "cassandra-1", 5s).value();
    for (int i = 0; i < times; ++i) connection->TriggerRepair(1).IgnoreError();
  });
  story.sim.RunFor(1s);
  return story.Broken();
}

TEST(RepairChecks, ATriggerNeedsALeaseIdleReplicasAndARunningRun) {
  EXPECT_EQ(AfterTriggers(CheckAttempts, /*paused=*/false, 1), kLeaseIsHeld);
  EXPECT_EQ(AfterTriggers(CheckReplicasAreIdle, /*paused=*/false, 1), kReplicasAreIdle);
  EXPECT_EQ(AfterTriggers(CheckPauseIsRespected, /*paused=*/true, 3), kPauseIsRespected);
  EXPECT_EQ(AfterTriggers(CheckPauseIsRespected, /*paused=*/true, 2), "");
  EXPECT_EQ(AfterTriggers(CheckPauseIsRespected, /*paused=*/false, 3), "");
}

TEST(RepairChecks, APunctualReaperMustRenewItsLease) {
  Story story;
  story.setup.set_punctual(true);
  CheckAttempts(story.sim, story.Start("fixed"));
  story.sim.RunFor(1s);
  story.sim.node("reaper").Pause();
  story.sim.RunFor(11min);
  story.sim.node("reaper").Resume();
  story.sim.RunFor(1min);
  EXPECT_EQ(story.Broken(), kLeaseIsHeld);
}

TEST(RepairSteps, AWriteWithoutAConditionOrALeaseFails) {
  for (const bool conditional : {true, false}) {
    Story story;
    CheckSteps(story.sim, story.Start(Behaviour{.conditional_writes = conditional}));
    EXPECT_EQ(story.Finishes(1min), conditional);
    EXPECT_EQ(story.Broken(), conditional ? "" : kStepsFollowed);
  }
  Story story;
  CheckSteps(story.sim, story.Start("fixed"));
  story.sim.AddNode("reaper-9", [](Env& env) {
    const Segment row{.run = 1, .id = 1};
    cassandra::Client(env, "storage")
        .Execute("write", WriteOf(row).If(Unchanged(row)))
        .IgnoreError();
  });
  story.sim.RunFor(1s);
  EXPECT_EQ(story.Broken(), kStepsFollowed);
}

TEST(RepairSteps, TheSweeperCancelsOnlyForARunningSegment) {
  Story story;
  CheckSteps(story.sim, story.Start("fixed"));
  story.sim.AddNode("reaper-9", [](Env& env) {
    jmx::Connection::Open(env, "cassandra-1", 5s).value()->CancelRepairs().IgnoreError();
  });
  story.sim.RunFor(1s);
  EXPECT_EQ(story.Broken(), kStepsFollowed);
}

// What breaks in a run that is taken to have no fault, if every message with this label is lost.
std::string AfterLosing(const char* label, bool paused) {
  Story story;
  if (paused) story.AddPause();
  CheckTiming(story.sim, story.Start("fixed"));
  story.sim.RunFor(500ms);
  story.sim.Drop({.label = label, .times = kEveryTime});
  story.sim.RunFor(3min);
  return story.Broken();
}

TEST(RepairSteps, PausesCancellationsAndRestsMustComeInTime) {
  EXPECT_EQ(AfterLosing("no such label", /*paused=*/true), "");
  EXPECT_EQ(AfterLosing("read to abort", /*paused=*/true), kStepsFollowed);
  EXPECT_EQ(AfterLosing("cancel repairs", /*paused=*/true), kStepsFollowed);
  EXPECT_EQ(AfterLosing("notify COMPLETE", /*paused=*/false), kStepsFollowed);
}

TEST(RepairChecks, AParserMustReadGossipFaithfullyAndNameTheWrongLine) {
  const auto breaks = [](GossipParser parse) {
    Sim sim;
    for (std::uint32_t seed = 0; seed < 200; ++seed) CheckGossipFaithful(sim, seed, parse);
    return sim.verdict().failure ? sim.verdict().failure->invariant : "";
  };
  EXPECT_EQ(breaks(ParseGossip), "");
  EXPECT_EQ(breaks([](std::string_view bytes) {
              auto endpoints = ParseGossip(bytes);
              if (endpoints.ok()) endpoints->back().rack.reset();
              return endpoints;
            }),
            kGossipFaithful);
  EXPECT_EQ(breaks([](std::string_view bytes) {
              const auto endpoints = ParseGossip(bytes);
              return endpoints.ok() ? endpoints : ParseGossip("");
            }),
            kGossipFaithful);
}

class SuccessAssumption : public ::testing::Test {
 protected:
  // Runs `fixed` until SUCCESS arrives, and holds the read with which its listener begins.
  MessageTrap HearSuccess() {
    story_.segment.set_repair_ms(4'000);
    CheckAttempts(story_.sim, story_.Start("fixed"));
    story_.sim.RunFor(3s);
    MessageTrap read = story_.sim.Hold({.label = "read on notification", .times = kEveryTime});
    EXPECT_TRUE(story_.sim.RunUntil([&] { return read.caught() == 1; }));
    return read;
  }

  void ExpectAnExcusedRepeat() {
    EXPECT_TRUE(story_.Finishes(1h));
    EXPECT_EQ(story_.triggers, 2);
    EXPECT_EQ(story_.Broken(), "");
  }

  Story story_;
};

TEST_F(SuccessAssumption, ACrashLosesAHeardSuccess) {
  HearSuccess().Drop();
  story_.sim.node("reaper").Restart();
  ExpectAnExcusedRepeat();
}

TEST_F(SuccessAssumption, ALongStorageOutageLosesAHeardSuccess) {
  HearSuccess().Drop();
  story_.sim.Partition("reaper", "storage");
  story_.sim.RunFor(5min);
  story_.sim.Reconnect();
  ExpectAnExcusedRepeat();
}

TEST_F(SuccessAssumption, AWorkerThatOutsleepsItsLeaseRepeatsAnothersSuccess) {
  story_.setup.set_second_reaper(true);
  story_.setup.set_second_reaper_phase_ms(5'000);
  CheckAttempts(story_.sim, story_.Start("fixed"));
  TaskTrap sleeper = story_.sim.PauseAt({.point = "before trigger", .node = "reaper"});
  ASSERT_TRUE(story_.Finishes(1h));
  sleeper.Resume();
  story_.sim.RunFor(1s);
  ExpectAnExcusedRepeat();
}

TEST_F(SuccessAssumption, APauseLosesAHeardSuccess) {
  story_.AddPause();
  MessageTrap reads = HearSuccess();
  story_.sim.RunFor(8s);
  reads.Release();
  ExpectAnExcusedRepeat();
}

}  // namespace
}  // namespace detsim::repair
