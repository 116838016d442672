// What the released versions of Reaper do in one exact course of events, and what `fixed` does.

#include <gmock/gmock.h>

#include <algorithm>

#include "story.h"

namespace detsim::repair {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

constexpr const char* kEndWithoutStart = "segment 1 was given an end but has no start";

TEST(RepairStory, WithoutFaultsEveryVariantRepairsASegmentOnce) {
  for (const bool legacy : {false, true}) {
    for (const auto& entry : TimestampVariants()) {
      SCOPED_TRACE(entry.variant.name);
      Story story;
      story.setup.set_legacy_nodes(legacy);
      story.Start(entry.behaviour);
      ASSERT_TRUE(story.Finishes(1min));
      EXPECT_EQ(story.triggers, 1);
      EXPECT_EQ(story.row().coordinator, "cassandra-1");
      EXPECT_NEAR(static_cast<double>(*story.row().end - *story.row().start), 25'000, 300);
      EXPECT_THAT(story.errors, IsEmpty());
      EXPECT_THAT(story.warnings, IsEmpty());
    }
  }
}

TEST(RepairStory, In100ALostStartRefusesTheSuccessAndHangsTheRunUntilARestart) {
  Story story;
  story.Start("reaper-1.0.0");
  story.sim.Drop({.label = "notify START"});
  EXPECT_FALSE(story.Finishes(1h));
  EXPECT_THAT(story.errors, ElementsAre(kEndWithoutStart));
  EXPECT_EQ(story.row().state, SegmentState::kNotStarted);
  EXPECT_EQ(story.row().end, std::nullopt) << "a refused write stores nothing";
  EXPECT_THAT(story.warnings, Contains("segment 1: it already has a worker"));

  story.sim.node("reaper").Restart();
  EXPECT_TRUE(story.Finishes(1min));
}

TEST(RepairStory, From101ALostStartIsHarmless) {
  for (const char* variant : {"reaper-1.0.1", "fixed"}) {
    Story story;
    story.Start(variant);
    const MessageTrap start = story.sim.Drop({.label = "notify START"});
    EXPECT_TRUE(story.Finishes(1min)) << variant;
    EXPECT_EQ(start.caught(), 1);
    EXPECT_EQ(story.triggers, 1);
    EXPECT_THAT(story.errors, IsEmpty());
  }
}

// Returns the segment's state once the trigger's reply has arrived, a second after START.
SegmentState LetStartOvertakeTheReply(Story& story) {
  MessageTrap reply = story.sim.Hold({.from = "cassandra-1", .label = "trigger repair"});
  story.sim.RunFor(1s);
  reply.Release();
  story.sim.RunFor(1s);
  return story.row().state;
}

TEST(RepairStory, In100AStartThatOvertakesTheReplyIsLostWithoutATransportFault) {
  Story story;
  story.Start("reaper-1.0.0");
  EXPECT_EQ(LetStartOvertakeTheReply(story), SegmentState::kNotStarted);
  EXPECT_FALSE(story.Finishes(1h));
  EXPECT_THAT(story.errors, ElementsAre(kEndWithoutStart));
}

TEST(RepairStory, FixedKeepsAStartThatOvertakesTheReply) {
  Story story;
  story.Start("fixed");
  EXPECT_EQ(LetStartOvertakeTheReply(story), SegmentState::kRunning);
}

TEST(RepairStory, RelaxedPreconditionsStoreAnEndWithoutAStartThatStrictCodeCannotRead) {
  Story story;
  story.more.emplace_back().mutable_segment()->set_repair_ms(25'000);
  Cluster& cluster = story.Start("relaxed-preconditions");
  story.sim.Drop({.label = "notify START", .times = kEveryTime});
  const auto is_done = [](const Segment& row) { return row.state == SegmentState::kDone; };
  ASSERT_TRUE(story.sim.RunUntil([&] { return std::ranges::any_of(cluster.Segments(), is_done); }));
  const std::vector<Segment> rows = cluster.Segments();
  const Segment& done = *std::ranges::find_if(rows, is_done);
  EXPECT_NE(done.end, std::nullopt);
  EXPECT_EQ(done.start, std::nullopt);
  EXPECT_THAT(story.errors, IsEmpty());

  cluster.Upgrade(BehaviourIn(TimestampVariants(), "reaper-1.0.1"));
  EXPECT_FALSE(story.Finishes(1h));
  EXPECT_THAT(story.errors, Contains(HasSubstr("was given an end but has no start")));
}

// The run is paused, and SUCCESS lands between the sweeper's re-read and its write.
void LetSuccessPassTheSweeper(Story& story, std::string_view variant) {
  story.segment.set_repair_ms(12'000);
  story.AddPause();
  story.Start(variant);
  TaskTrap sweeper = story.sim.PauseAt({.point = "before abort"});
  ASSERT_TRUE(story.sim.RunUntil([&] { return story.row().state == SegmentState::kDone; }));
  ASSERT_EQ(sweeper.caught(), 1);
  sweeper.Resume();
  story.sim.RunFor(1s);
}

TEST(RepairStory, AStalePostponeOverDoneKeepsTheEndAndBlocksTheRunForGood) {
  for (const char* variant : {"reaper-1.0.0", "reaper-1.0.1", "reset-keeps-end"}) {
    SCOPED_TRACE(variant);
    Story story;
    LetSuccessPassTheSweeper(story, variant);
    EXPECT_EQ(story.row().state, SegmentState::kNotStarted);
    EXPECT_EQ(story.row().start, std::nullopt);
    EXPECT_NE(story.row().end, std::nullopt);

    EXPECT_FALSE(story.Finishes(10min));
    EXPECT_GT(std::ranges::count(story.errors, kEndWithoutStart), 50) << "once on every tick";
    story.sim.node("reaper").Restart();
    EXPECT_FALSE(story.Finishes(1h));
  }
}

TEST(RepairStory, AnUnreadableRowStopsTheSweeperUntilItsEndIsClearedByHand) {
  Story story;
  Cluster& cluster = story.Start("reaper-1.0.1");
  int sweeps = 0;
  story.sim.OnSend([&](const SentMessage& sent) {
    if (!sent.is_reply && sent.label == "list runs") ++sweeps;
  });
  cluster.storage().Load(WriteOf(Segment{.run = 1, .id = 1, .end = 5}));
  EXPECT_FALSE(story.Finishes(10min));
  EXPECT_EQ(sweeps, 1);

  cluster.storage().Load(WriteOf(Segment{.run = 1, .id = 1}));
  story.sim.node("reaper").Restart();
  EXPECT_TRUE(story.Finishes(1min));
}

TEST(RepairStory, WithTheEndClearedAStalePostponeStillReopensADoneSegment) {
  Story story;
  LetSuccessPassTheSweeper(story, "unconditional-writes");
  EXPECT_EQ(story.row(), (Segment{.run = 1, .id = 1, .fail_count = 1}));
  EXPECT_TRUE(story.Finishes(2min));
  EXPECT_EQ(story.triggers, 2);
}

TEST(RepairStory, FixedRefusesAStalePostponeOverDone) {
  Story story;
  LetSuccessPassTheSweeper(story, "fixed");
  EXPECT_EQ(story.row().state, SegmentState::kDone);
  EXPECT_TRUE(story.Finishes(1min));
  EXPECT_EQ(story.triggers, 1);
}

TEST(RepairStory, NothingToRepairIsRefusedAndHangsTheRun) {
  for (const char* variant : {"reaper-1.0.0", "reaper-1.0.1", "nothing-to-repair"}) {
    Story story;
    story.segment.set_nothing_to_repair(true);
    story.Start(variant);
    EXPECT_FALSE(story.Finishes(10min)) << variant;
    EXPECT_THAT(story.errors, Contains("segment 1 is DONE but has no start"));
  }
}

TEST(RepairStory, FixedFinishesNothingToRepairWithBothTimes) {
  Story story;
  story.segment.set_nothing_to_repair(true);
  story.Start("fixed");
  EXPECT_TRUE(story.Finishes(1min));
  EXPECT_TRUE(story.row().start && story.row().end);
}

bool FinishesWithoutStartAndSuccess(std::string_view variant) {
  Story story;
  story.Start(variant);
  story.sim.Drop({.label = "notify START"});
  story.sim.Drop({.label = "notify SUCCESS"});
  const bool finished = story.Finishes(1h);
  EXPECT_THAT(story.errors, IsEmpty());
  return finished;
}

TEST(RepairStory, LosingStartAndSuccessHangsTheRunUnlessTheWorkerAborts) {
  EXPECT_FALSE(FinishesWithoutStartAndSuccess("reaper-1.0.0"));
  EXPECT_FALSE(FinishesWithoutStartAndSuccess("reaper-1.0.1"));
  EXPECT_FALSE(FinishesWithoutStartAndSuccess("never-started-hang"));
  EXPECT_TRUE(FinishesWithoutStartAndSuccess("fixed"));
}

TEST(RepairStory, CompleteBeforeSuccessAbortsAndRepeatsASuccessfulRepair) {
  for (const char* variant : {"reaper-1.0.0", "reaper-1.0.1", "complete-before-success"}) {
    Story story;
    Cluster& cluster = story.Start(variant);
    cluster.node_options(0).emission = jmx::Emission::kCompleteBeforeSuccess;
    story.sim.RunFor(35s);
    EXPECT_EQ(cluster.repaired().size(), 1) << variant;
    EXPECT_EQ(story.row().fail_count, 1);
    EXPECT_EQ(story.triggers, 2);
  }
}

TEST(RepairStory, AStartAfterSuccessIsRefusedAndLeavesTheRowIntact) {
  for (const char* variant : {"reaper-1.0.1", "late-start"}) {
    Story story;
    story.Start(variant).node_options(0).emission = jmx::Emission::kStartAfterSuccess;
    EXPECT_TRUE(story.Finishes(1min)) << variant;
    EXPECT_THAT(story.errors, ElementsAre("segment 1 has an end but is RUNNING"));
    EXPECT_TRUE(CheckPreconditions(story.row()).ok());
  }
}

TEST(RepairStory, FixedTakesNotificationsInAnyOrder) {
  for (const auto order :
       {jmx::Emission::kCompleteBeforeSuccess, jmx::Emission::kStartAfterSuccess}) {
    Story story;
    story.Start("fixed").node_options(0).emission = order;
    EXPECT_TRUE(story.Finishes(1min));
    EXPECT_EQ(story.triggers, 1);
    EXPECT_THAT(story.errors, IsEmpty());
  }
}

TEST(RepairStory, AfterARestartTheSweeperWaitsForTheOldLeaseToExpire) {
  Story story;
  story.Start("fixed");
  story.sim.RunFor(5s);
  story.sim.node("reaper").Restart();
  story.sim.RunFor(590s);
  EXPECT_EQ(story.row().state, SegmentState::kRunning);
  EXPECT_TRUE(story.Finishes(70s));
  EXPECT_EQ(story.row().fail_count, 1);
}

TEST(RepairStory, APauseAbortsTheRepairAndAResumeRepeatsIt) {
  Story story;
  story.AddPause();
  const Cluster& cluster = story.Start("fixed");
  story.sim.RunFor(15s);
  EXPECT_EQ(story.row().state, SegmentState::kNotStarted);
  EXPECT_TRUE(story.Finishes(1min));
  EXPECT_EQ(story.triggers, 2);
  EXPECT_EQ(cluster.repaired().size(), 1);
}

TEST(RepairStory, ACompactionBacklogPostponesTheSegment) {
  Story story;
  story.more.emplace_back().mutable_backlog()->set_for_ms(15'000);
  story.Start("fixed");
  EXPECT_TRUE(story.Finishes(1min));
  EXPECT_THAT(story.warnings, ElementsAre("segment 1: cassandra-1 has 21 pending compactions"));
  EXPECT_EQ(story.row().fail_count, 1);
}

// A backlog ends the first attempt, whose release of the lease lands again during the second.
int TriggersAfterALateRelease(const Behaviour& behaviour) {
  Story story;
  story.more.emplace_back().mutable_backlog()->set_for_ms(5'000);
  story.Start(behaviour);
  MessageTrap release = story.sim.Hold({.from = "reaper", .label = "release lease"});
  EXPECT_TRUE(story.sim.RunUntil([&] { return story.row().state == SegmentState::kRunning; }));
  release.Release();
  EXPECT_TRUE(story.Finishes(5min));
  return story.triggers;
}

TEST(RepairStory, ALateReleaseFreesTheNextWorkersLeaseIfLeasesBelongToTheProcess) {
  EXPECT_EQ(TriggersAfterALateRelease({.lease_per_holder = false}), 2);
  EXPECT_EQ(TriggersAfterALateRelease(Behaviour()), 1);
}

int TriggersAfterAnOutageAtSuccess(const Behaviour& behaviour) {
  Story story;
  story.Start(behaviour);
  story.sim.RunFor(20s);
  story.sim.Drop({.label = "read on notification", .times = 3});
  EXPECT_TRUE(story.Finishes(1h));
  return story.triggers;
}

TEST(RepairStory, AShortStorageOutageLosesASuccessUnlessTheListenerRetries) {
  EXPECT_EQ(TriggersAfterAnOutageAtSuccess({.retry_notifications = false}), 2);
  EXPECT_EQ(TriggersAfterAnOutageAtSuccess(Behaviour()), 1);
}

// Without jitter, nothing would break a cycle in which each cancels the other's new repair.
TEST(RepairStory, TwoRunsThatShareANodeFinishWhateverTheReapersPhase) {
  for (std::uint32_t phase_ms = 0; phase_ms <= 300; phase_ms += 5) {
    Story story;
    story.setup.set_second_run(true);
    story.setup.set_second_reaper(true);
    story.setup.set_second_reaper_phase_ms(phase_ms);
    story.more.emplace_back().mutable_segment()->set_run(1);
    story.more.back().mutable_segment()->set_repair_ms(25'000);
    story.more.emplace_back().mutable_backlog()->set_for_ms(phase_ms / 2);
    const Cluster& cluster = story.Start("fixed");
    EXPECT_TRUE(story.sim.RunUntil([&] { return cluster.repaired().size() == 2; }, 10min))
        << phase_ms << " ms";
  }
}

TEST(RepairStory, AnotherRunsWorkerCancelsARepairWhoseStartWasLost) {
  Story story;
  story.setup.set_second_run(true);
  story.more.emplace_back().mutable_segment()->set_run(1);
  const Cluster& cluster = story.Start("fixed");
  story.sim.Drop({.label = "notify START", .times = kEveryTime});
  TaskTrap other = story.sim.PauseAt({.point = "registered", .task = "worker-2"});
  const MessageTrap aborts = story.sim.Drop({.label = "notify ABORT", .times = kEveryTime});
  story.sim.RunFor(2s);
  other.Resume();
  story.sim.RunFor(1s);
  EXPECT_GT(aborts.caught(), 0);
  EXPECT_THAT(cluster.repaired(), IsEmpty());
}

}  // namespace
}  // namespace detsim::repair
