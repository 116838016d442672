// Each race is one script, which breaks an invariant on `upstream` and none on `fixed`.

#include "detsim/cassandra/client.h"
#include "story.h"

namespace detsim::backfill {
namespace {

// Two servers and a table of four pages, under all the checks.
struct Race : Story {
  explicit Race(std::string_view variant, bool indexed = false) {
    LoadItems(storage, 0, 12);
    if (indexed) LoadActiveIndex(storage, 0);
    AddChecks();
    for (int i = 0; i < 2; ++i) AddServer(BehaviourIn(Variants(), variant), {.page_size = 3});
  }

  void Succeed(const Op& op) { EXPECT_EQ(Do(op), absl::OkStatus()); }
};

using Script = std::string (*)(std::string_view variant);

void ExpectOnlyFixedSurvives(Script script, std::string_view variant, std::string_view invariant) {
  EXPECT_EQ(script("upstream"), invariant);
  EXPECT_EQ(script(variant), invariant);
  EXPECT_EQ(script("fixed"), "none");
}

TEST(Races, AnAbandonedBuildRestartsWithin180Seconds) {
  for (const std::string_view variant : {"upstream", "fixed"}) {
    Race race(variant);
    const TaskTrap second_page = race.sim.PauseAt({.point = "before copy", .skip = 1});
    race.Succeed(MakeOp(Op::ADD_INDEX));
    ASSERT_TRUE(race.RunUntilCaught(second_page));
    race.sim.node("server-1").Crash();
    race.sim.RunFor(seconds(119));
    EXPECT_FALSE(race.index().active);
    race.sim.RunFor(seconds(62));
    EXPECT_TRUE(race.index().active);
    EXPECT_EQ(race.Ending(), "none");
  }
}

std::string BothServersFindTheIndexStale(std::string_view variant) {
  Race race(variant);
  TaskTrap other = race.sim.PauseAt({.point = "before claim", .node = "server-2"});
  TaskTrap first = race.sim.PauseAt({.point = "before claim", .node = "server-1"});
  race.Succeed(MakeOp(Op::ADD_INDEX));
  EXPECT_TRUE(race.RunUntilCaught(other));
  TaskTrap second_page = race.sim.PauseAt({.point = "before copy", .skip = 1});
  first.Resume();
  EXPECT_TRUE(race.RunUntilCaught(second_page));
  other.Resume();
  race.sim.RunFor(seconds(1));
  second_page.Resume();
  return race.Ending();
}

TEST(Races, WithoutAFencedClaimTwoServersRebuildOneIndex) {
  ExpectOnlyFixedSurvives(BothServersFindTheIndexStale, "double-recovery-two-servers",
                          "single-builder");
}

std::string ASecondIndexWakesTheWorker(std::string_view variant) {
  Race race(variant);
  TaskTrap first_page = race.sim.PauseAt({.point = "before copy"});
  race.Succeed(MakeOp(Op::ADD_INDEX));
  race.Succeed(MakeOp(Op::ADD_INDEX, {.by_size = true}));
  race.sim.RunFor(seconds(1));
  first_page.Resume();
  return race.Ending();
}

TEST(Races, WithoutAClaimAWorkerRestartsItsOwnBuild) {
  ExpectOnlyFixedSurvives(ASecondIndexWakesTheWorker, "double-recovery-one-server",
                          "single-builder");
  EXPECT_EQ(ASecondIndexWakesTheWorker("double-recovery-two-servers"), "none");
}

TEST(Races, APausedFormerOwnerCannotActivateItsSuccessorsTable) {
  const auto script = [](std::string_view variant) {
    Race race(variant);
    TaskTrap former = race.sim.PauseAt({.point = "before activation"});
    race.Succeed(MakeOp(Op::ADD_INDEX));
    TaskTrap successor = race.sim.PauseAt({.point = "before copy", .node = "server-2"});
    EXPECT_TRUE(race.RunUntilCaught(successor));
    former.Resume();
    race.sim.RunFor(seconds(1));
    successor.Resume();
    return race.Ending();
  };
  EXPECT_EQ(script("activate-by-name"), "active-is-complete");
  EXPECT_EQ(script("fixed"), "none");
}

std::string ADropLandsAfterTheNextBuild(std::string_view variant) {
  Race race(variant);
  MessageTrap drop = race.sim.Hold({.label = "recovery drops table"});
  race.Succeed(MakeOp(Op::ADD_INDEX));
  EXPECT_TRUE(race.sim.RunUntil([&] { return race.index().active; }));
  drop.Release();
  race.sim.RunFor(seconds(1));
  return race.Ending();
}

TEST(Races, ALateDropTakesTheNextBuildsTable) {
  ExpectOnlyFixedSurvives(ADropLandsAfterTheNextBuild, "late-drop", "single-builder");
}

std::string ACrashPrecedesTheRelease(std::string_view variant) {
  Race race(variant);
  const TaskTrap release = race.sim.PauseAt({.point = "before release"});
  race.Succeed(MakeOp(Op::ADD_INDEX));
  EXPECT_TRUE(race.RunUntilCaught(release));
  race.sim.node("server-1").Restart();
  return race.Ending();
}

TEST(Races, ACrashAfterActivationLeaksTheHold) {
  ExpectOnlyFixedSurvives(ACrashPrecedesTheRelease, "leaked-hold", "holds-clear");
}

std::string TheIndexIsReplacedBeforeItsActivation(std::string_view variant) {
  Race race(variant);
  TaskTrap activation = race.sim.PauseAt({.point = "before activation"});
  race.Succeed(MakeOp(Op::ADD_INDEX));
  EXPECT_TRUE(race.RunUntilCaught(activation));
  race.Succeed(MakeOp(Op::DELETE_INDEX));
  race.Succeed(MakeOp(Op::ADD_INDEX));
  activation.Resume();
  return race.Ending();
}

TEST(Races, AnUnfencedBackfillActivatesItsIndexsNamesake) {
  ExpectOnlyFixedSurvives(TheIndexIsReplacedBeforeItsActivation, "activate-by-name",
                          "active-is-complete");
}

std::string AWriteCommitsBehindTheScan(std::string_view variant) {
  Race race(variant);
  TaskTrap commit = race.sim.PauseAt({.point = "before commit"});
  race.Begin(MakeOp(Op::PUT_ITEM, {.colour = Op::BLUE}));
  race.Succeed(MakeOp(Op::ADD_INDEX));
  EXPECT_TRUE(race.sim.RunUntil([&] { return race.index().active; }));
  commit.Resume();
  race.sim.RunFor(seconds(1));
  return race.Ending();
}

TEST(Races, AWriteBehindTheScanMissesTheNewIndex) {
  ExpectOnlyFixedSurvives(AWriteCommitsBehindTheScan, "late-writer", "index-converges");
}

TEST(Races, ASlowWriteDoesNotBringAReplacedVersionIntoANewIndex) {
  Race race("fixed");
  TaskTrap enqueue = race.sim.PauseAt({.point = "before enqueue"});
  race.Begin(MakeOp(Op::PUT_ITEM, {.colour = Op::BLUE}));
  ASSERT_TRUE(race.RunUntilCaught(enqueue));
  race.Succeed(MakeOp(Op::DELETE_ITEM));
  race.Succeed(MakeOp(Op::ADD_INDEX));
  race.sim.RunFor(seconds(1));
  enqueue.Resume();
  race.sim.RunFor(seconds(1));
  EXPECT_EQ(race.Ending(), "none");
}

std::string ACrashPrecedesTheEnqueue(std::string_view variant) {
  Race race(variant, /*indexed=*/true);
  const TaskTrap enqueue = race.sim.PauseAt({.point = "before enqueue"});
  race.Begin(MakeOp(Op::PUT_ITEM, {.colour = Op::BLUE}));
  EXPECT_TRUE(race.RunUntilCaught(enqueue));
  race.sim.node("server-1").Restart();
  return race.Ending();
}

std::string TheCommitLandsLongAfterItsTimeout(std::string_view variant) {
  Race race(variant, /*indexed=*/true);
  MessageTrap commit = race.sim.Hold({.label = "write commits item"});
  EXPECT_TRUE(absl::IsDeadlineExceeded(race.Do(MakeOp(Op::DELETE_ITEM))));
  race.sim.RunFor(minutes(2));
  commit.Release();
  race.sim.RunFor(seconds(1));
  return race.Ending();
}

TEST(Races, ACommitWithoutItsEnqueueNeverReachesTheIndex) {
  ExpectOnlyFixedSurvives(ACrashPrecedesTheEnqueue, "lost-enqueue", "index-converges");
  ExpectOnlyFixedSurvives(TheCommitLandsLongAfterItsTimeout, "lost-enqueue", "index-converges");
}

std::string ASlowClockRecreatesADeletedItem(std::string_view variant) {
  Race race(variant, /*indexed=*/true);
  race.sim.node("server-2").SetClockOffset(-seconds(1));
  race.Succeed(MakeOp(Op::PUT_ITEM));
  race.Succeed(MakeOp(Op::DELETE_ITEM));
  race.Succeed(MakeOp(Op::PUT_ITEM, {.server = 1}));
  return race.Ending();
}

TEST(Races, ASlowClockHidesARecreatedItemBehindItsTombstone) {
  ExpectOnlyFixedSurvives(ASlowClockRecreatesADeletedItem, "version-regresses", "index-converges");
}

// Two requests add the same name. Cassandra stamps the second insert but applies it only later.
std::string AnInsertLandsOnItsActiveNamesake(const Behaviour& behaviour) {
  Story story;
  LoadItems(story.storage, 0, 3);
  story.AddChecks();
  story.AddServer(behaviour);
  std::optional<cassandra::Write> late;
  const auto keep_copy = [&](const SentMessage& message) {
    if (late) return false;
    const auto& insert = *message.As<cassandra::Mutation>();
    late = cassandra::Insert({insert.table(), insert.partition(), insert.clustering()},
                             cassandra::Cells::FromText(insert.set()));
    late->If(cassandra::Cells::FromText(insert.if_cells()));
    return true;
  };
  const MessageTrap insert = story.sim.Drop({.label = "add inserts index", .where = keep_copy});
  story.Begin(MakeOp(Op::ADD_INDEX));
  EXPECT_TRUE(story.RunUntilCaught(insert));
  EXPECT_TRUE(story.Do(MakeOp(Op::ADD_INDEX)).ok());
  if (late->mutation().if_cells().empty()) {
    late->At(cassandra::ToTimestamp(story.sim.WallNow()));
  }
  EXPECT_TRUE(story.sim.RunUntil([&] { return story.index().active; }));
  story.sim.node("client").Spawn("late", [&](Env& env) {
    cassandra::Client(env, "cassandra").Execute("late insert", *late).IgnoreError();
  });
  story.sim.RunFor(minutes(2));
  return story.Ending();
}

TEST(Races, ALateInsertMergesWithItsActiveNamesake) {
  EXPECT_EQ(AnInsertLandsOnItsActiveNamesake(kUpstream), "active-is-complete");
  EXPECT_EQ(AnInsertLandsOnItsActiveNamesake({.guard_index_rows = false}), "replies-truthful");
  EXPECT_EQ(AnInsertLandsOnItsActiveNamesake({}), "none");
}

}  // namespace
}  // namespace detsim::backfill
