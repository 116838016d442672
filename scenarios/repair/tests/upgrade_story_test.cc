#include <gmock/gmock.h>

#include "checks.h"
#include "story.h"

namespace detsim::repair {
namespace {

Segment Stored(SegmentId id, SegmentState state, std::optional<Millis> start,
               std::optional<Millis> end) {
  return {.run = 1, .id = id, .state = state, .start = start, .end = end};
}

// An old Reaper has left `row` as segment 1, and is upgraded before it can do more.
Cluster& UpgradeWith(Story& story, workload::Setup::Release from, const Behaviour& to,
                     const Segment& row) {
  Cluster& cluster = story.Start(BehaviourOf(from));
  cluster.storage().Load(WriteOf(row));
  cluster.Upgrade(to);
  return cluster;
}

bool UpgradeHeals(workload::Setup::Release from, std::string_view variant) {
  Story story;
  UpgradeWith(story, from, BehaviourIn(UpgradeVariants(), variant),
              Stored(1, SegmentState::kNotStarted, std::nullopt, 5));
  const bool finished = story.Finishes(20min);
  EXPECT_EQ(CheckPreconditions(story.row()).ok(), finished);
  return finished;
}

TEST(UpgradeStory, FromSchemaVersion8EveryVariantHealsABadRow) {
  for (const char* variant : {"fixed", "runtime-fix-only", "reused-migration-number"}) {
    EXPECT_TRUE(UpgradeHeals(workload::Setup::REAPER_0_7_1, variant)) << variant;
  }
}

TEST(UpgradeStory, FromSchemaVersion10OnlyANewScriptHealsABadRow) {
  EXPECT_TRUE(UpgradeHeals(workload::Setup::REAPER_1_0_0, "fixed"));
  EXPECT_FALSE(UpgradeHeals(workload::Setup::REAPER_1_0_0, "runtime-fix-only"));
  EXPECT_FALSE(UpgradeHeals(workload::Setup::REAPER_1_0_0, "reused-migration-number"));
}

TEST(UpgradeStory, RuntimeFixOnlyReachesVersion11WithItsRowsUntouched) {
  Story story;
  const Segment bad = Stored(1, SegmentState::kDone, std::nullopt, 5);
  Cluster& cluster = UpgradeWith(story, workload::Setup::REAPER_1_0_0,
                                 BehaviourIn(UpgradeVariants(), "runtime-fix-only"), bad);
  story.sim.RunFor(1min);
  EXPECT_TRUE(cluster.storage().Find({kMigrations, "11"}));
  EXPECT_EQ(story.row(), bad);
}

TEST(UpgradeStory, TheFixUpReachesEveryPageOfALargeTable) {
  Story story;
  Cluster& cluster = UpgradeWith(story, workload::Setup::REAPER_1_0_0, Behaviour(),
                                 Stored(1, SegmentState::kDone, 3, 5));
  for (SegmentId id = 2; id <= 1100; ++id) {
    cluster.storage().Load(WriteOf(Stored(id, SegmentState::kDone, std::nullopt, 5)));
  }
  ASSERT_TRUE(story.Finishes(1min));
  for (const Segment& row : cluster.Segments()) ASSERT_EQ(row.start, row.id == 1 ? 3 : 0);
}

bool HealsThroughLostWritesAndACrash(const Behaviour& successor) {
  Story story;
  UpgradeWith(story, workload::Setup::REAPER_1_0_0, successor,
              Stored(1, SegmentState::kDone, std::nullopt, 5));
  MessageTrap writes = story.sim.Drop({.label = "fix up times", .times = kEveryTime});
  story.sim.RunFor(1min);
  story.sim.node("reaper").Restart();
  writes.Drop();
  return story.Finishes(20min);
}

TEST(UpgradeStory, AFixUpSurvivesLostWritesOnlyIfTheyAreAwaited) {
  EXPECT_TRUE(HealsThroughLostWritesAndACrash(Behaviour()));
  EXPECT_FALSE(HealsThroughLostWritesAndACrash({.await_fix_up = false}));
}

// This is why upgrade-heals assumes that the old Reaper's writes have landed.
TEST(UpgradeStory, AnOldWriteThatLandsAfterTheMigrationSpoilsItsRowEvenForFixed) {
  Story story;
  Cluster& cluster = story.Start(BehaviourOf(workload::Setup::RELAXED_BUILD));
  const auto blocked = CheckUpgradeHeals(story.sim, cluster);
  story.sim.Drop({.label = "notify START"});
  MessageTrap done = story.sim.Hold({.from = "reaper", .label = "store DONE"});
  ASSERT_TRUE(story.sim.RunUntil([&] { return done.caught() == 1; }));
  cluster.Upgrade(Behaviour());
  story.sim.RunFor(1s);
  EXPECT_FALSE(blocked(1));

  done.Release();
  EXPECT_FALSE(story.Finishes(20min));
  EXPECT_FALSE(CheckPreconditions(story.row()).ok());
  EXPECT_TRUE(blocked(1));
}

}  // namespace
}  // namespace detsim::repair
