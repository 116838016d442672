// The checks that no variant breaks can fail, and success-is-kept needs each of its assumptions.

#include "checks.h"

#include "detsim/cassandra/client.h"
#include "story.h"

namespace detsim::repair {
namespace {

void Tamper(Story& story, const Segment& row) {
  story.sim.node("operator").Spawn("tamper", [row](Env& env) {
    cassandra::Client(env, "storage").Execute("tamper", WriteOf(row)).IgnoreError();
  });
  story.sim.RunFor(1s);
}

TEST(RepairChecks, ADoneSegmentThatNoNodeRepairedFails) {
  Story story;
  CheckDoneWasRepaired(story.sim, story.Start("fixed"));
  story.sim.RunFor(1s);
  Tamper(story, {.run = 1, .id = 1, .state = SegmentState::kDone, .start = 1, .end = 2});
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

class SuccessAssumption : public ::testing::Test {
 protected:
  // Runs `fixed` until SUCCESS arrives, and holds the read with which its listener begins.
  MessageTrap HearSuccess() {
    story_.segment.set_repair_ms(4'000);
    CheckSuccessIsKept(story_.sim, story_.Start("fixed"));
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
  CheckSuccessIsKept(story_.sim, story_.Start("fixed"));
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
