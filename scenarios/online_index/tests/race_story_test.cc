// Each story runs one course of events on `fixed` and on the variant that it defeats.

#include "story.h"

namespace detsim::online_index {
namespace {

using workload::Op;
using enum workload::Value;

Plot OneItem(std::string_view variant, workload::Value colour = RED) {
  return {.variant = variant, .nodes = 1, .shards = 1, .items = ItemsOf({colour})};
}

// Counts the requests with this label from now on.
const int& CountRequests(Sim& sim, std::string_view label) {
  int& count = sim.Make<int>(0);
  sim.OnSend([&count, label](const SentMessage& message) {
    if (!message.is_reply && message.label == label) ++count;
  });
  return count;
}

TEST(OnlineIndexRace, ABuilderResumesFromItsSavedTokenAfterACrash) {
  Story story({.nodes = 1, .shards = 1, .items = ItemsOf({RED}, 600)});
  const TaskTrap fourth_page = story.sim.PauseAt({.point = "before saving progress", .skip = 3});
  ASSERT_TRUE(story.Create().ok());
  ASSERT_TRUE(story.RunUntilCaught(fourth_page));
  EXPECT_EQ(story.storage.CountRows(ViewTable(1)), 512);
  const int& partitions_copied = CountRequests(story.sim, "copy rows");
  story.sim.node("node-1").Restart();
  story.sim.RunFor(seconds(20));
  EXPECT_EQ(partitions_copied, 108) << "the 216 items after the third page";
  EXPECT_EQ(story.IndexRows(), 600);
}

TEST(OnlineIndexRace, AnIndexAddedInMidScanJoinsItAndWrapsRound) {
  Story story({.nodes = 1, .shards = 1, .items = ItemsOf({RED}, 300)});
  TaskTrap first_page = story.sim.PauseAt({.point = "before saving progress"});
  const int& pages = CountRequests(story.sim, "read page");
  ASSERT_TRUE(story.Create(0).ok());
  ASSERT_TRUE(story.RunUntilCaught(first_page));
  ASSERT_TRUE(story.Create(1, workload::SIZE).ok());
  first_page.Resume();
  story.sim.RunFor(seconds(20));
  EXPECT_EQ(pages, 4);
  EXPECT_EQ(story.IndexRows("gsi-1"), 300);
  EXPECT_EQ(story.IndexRows("gsi-2"), 300);
}

TEST(OnlineIndexRace, AFailingStepBacksOffFromOneSecondToSixty) {
  Story story(OneItem("oversize-stall", LONG_66500));
  std::vector<std::int64_t> attempts;
  story.sim.OnSend([&](const SentMessage& message) {
    if (message.is_reply || message.label != "copy rows") return;
    attempts.push_back(story.sim.Now() / seconds(1));
  });
  ASSERT_TRUE(story.Create().ok());
  story.sim.RunFor(seconds(200));
  EXPECT_THAT(attempts, testing::ElementsAre(1, 2, 4, 8, 16, 32, 64, 124, 184));
  EXPECT_EQ(story.StatusOn(), "CREATING, backfilling");
  EXPECT_EQ(story.Ending(), "build-terminates");
}

TEST(OnlineIndexRace, ALateStartedRecordDoesNotUndoSuccess) {
  Story story(OneItem("fixed"));
  MessageTrap started = story.sim.Hold({.label = "record STARTED"});
  story.Build();
  ASSERT_EQ(story.StatusOn(), "ACTIVE");
  started.Release();
  story.sim.RunFor(seconds(1));
  EXPECT_EQ(story.StatusOn(), "ACTIVE");
}

TEST(OnlineIndexRace, EachUnskippedKindOfKeyLeavesABogusRow) {
  const std::vector<std::pair<std::string_view, workload::Value>> cases = {
      {"no-type-skip", ONE}, {"empty-key-indexed", EMPTY}, {"key-limit-ignored", LONG_2049}};
  for (const auto& [variant, colour] : cases) {
    Story story(OneItem(variant, colour));
    story.Build();
    EXPECT_EQ(story.Ending(), "only-eligible") << variant;
  }
}

TEST(OnlineIndexRace, ATypedColumnMissesTheValuesInTheMap) {
  Story story(OneItem("typed-key-column"));
  story.Build();
  EXPECT_EQ(story.Ending(), "active-is-complete");
}

TEST(OnlineIndexRace, ATypedColumnOutlivesTheIndexThatCreateTableDeclared) {
  Story story({.variant = "typed-key-column", .table = CreateTableRequest(true, false)});
  ASSERT_TRUE(story.Delete().ok());
  story.Put(0, ONE).IgnoreError();
  EXPECT_EQ(story.Ending(), "type-follows-index");
}

std::string WriteBetweenReadAndCopy(std::string_view variant, Op::Kind kind) {
  Story story(OneItem(variant));
  TaskTrap builder = story.sim.PauseAt({.point = "before copying rows"});
  story.Build();
  EXPECT_TRUE(story.Await(story.BeginWrite(kind, 0, BLUE)).ok());
  story.sim.RunFor(seconds(1));
  builder.Resume();
  return story.Ending();
}

TEST(OnlineIndexRace, MovingAKeyToAColumnLosesAConcurrentUpdate) {
  EXPECT_EQ(WriteBetweenReadAndCopy("move-to-column", Op::UPDATE_COLOUR), "base-untouched");
  EXPECT_EQ(WriteBetweenReadAndCopy("fixed", Op::UPDATE_COLOUR), "none");
}

TEST(OnlineIndexRace, AFreshTimestampBringsADeletedItemBack) {
  EXPECT_EQ(WriteBetweenReadAndCopy("fresh-timestamps", Op::DELETE_ITEM), "index-converges");
  EXPECT_EQ(WriteBetweenReadAndCopy("fixed", Op::DELETE_ITEM), "none");
}

std::string AskWhileAnotherNodeIsPaused(std::string_view variant, const std::string& point) {
  Story story({.variant = variant, .shards = 1, .items = ItemsOf({RED}, 30)});
  TaskTrap builder = story.sim.PauseAt({.point = point, .node = "node-2"});
  story.Build();
  story.StatusOn(0);
  builder.Resume();
  return story.Ending();
}

TEST(OnlineIndexRace, ANodeThatAsksOnlyItselfReportsActiveTooEarly) {
  EXPECT_EQ(AskWhileAnotherNodeIsPaused("active-too-early", "before reading a page"),
            "active-is-complete");
  EXPECT_EQ(AskWhileAnotherNodeIsPaused("active-too-early", "before recording SUCCESS"),
            "honest-status");
  EXPECT_EQ(AskWhileAnotherNodeIsPaused("fixed", "before reading a page"), "none");
}

// The write begins before the index exists, and reaches Cassandra long after.
std::string LandBehindTheScan(std::string_view variant, bool restart) {
  Story story(OneItem(variant));
  MessageTrap write = story.sim.Hold({.label = "write base row", .times = kEveryTime});
  story.BeginWrite(Op::PUT_ITEM, 1, BLUE);
  EXPECT_TRUE(story.RunUntilCaught(write));
  if (restart) {
    story.sim.node("node-1").Restart();
    story.sim.RunFor(seconds(1));
  }
  story.Build();
  write.Release();
  return story.Ending();
}

TEST(OnlineIndexRace, WithoutTheDrainAnOlderWriteLandsBehindTheScan) {
  EXPECT_EQ(LandBehindTheScan("no-write-drain", /*restart=*/false), "index-converges");
  EXPECT_EQ(LandBehindTheScan("fixed", /*restart=*/false), "none");
}

TEST(OnlineIndexRace, WithoutTheLogAWriteFromBeforeARestartEscapesTheDrain) {
  EXPECT_EQ(LandBehindTheScan("lost-view-update", /*restart=*/true), "index-converges");
  EXPECT_EQ(LandBehindTheScan("fixed", /*restart=*/true), "none");
}

std::string CrashBeforeTheViewUpdate(std::string_view variant) {
  Story story(OneItem(variant));
  story.Build();
  const TaskTrap update = story.sim.PauseAt({.point = "before view update"});
  EXPECT_TRUE(story.Put(0, BLUE).ok());
  EXPECT_TRUE(story.RunUntilCaught(update));
  story.sim.node("node-1").Restart();
  return story.Ending();
}

TEST(OnlineIndexRace, WithoutTheLogACrashLosesAViewUpdate) {
  EXPECT_EQ(CrashBeforeTheViewUpdate("lost-view-update"), "index-converges");
  EXPECT_EQ(CrashBeforeTheViewUpdate("fixed"), "none");
}

}  // namespace
}  // namespace detsim::online_index
