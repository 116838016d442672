// What a client of the reference sees.

#include <google/protobuf/text_format.h>

#include "absl/strings/match.h"
#include "story.h"

namespace detsim::online_index {
namespace {

using ::testing::HasSubstr;
using enum workload::Value;

MATCHER_P(IsRefusal, start, "") { return absl::StartsWith(arg.message(), start); }

template <class Message>
Message Parsed(const std::string& text) {
  Message message;
  EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(text, &message)) << text;
  return message;
}

TEST(OnlineIndexApi, OfThirtyItemsOnlyTheTenWithStringKeysAreIndexed) {
  Story story({.items = ItemsOf({RED, ABSENT, ONE}, 10)});
  story.Build();
  EXPECT_EQ(story.StatusOn(), "ACTIVE");
  EXPECT_EQ(story.IndexRows(), 10);
  EXPECT_EQ(story.Ending(), "none");
}

TEST(OnlineIndexApi, ThreeOfFourLongValuesFitAPartitionKeyAndOneASortKey) {
  Story story({.items = ItemsOf({LONG_1024, LONG_1025, LONG_2048, LONG_2049})});
  story.Build(0, workload::COLOUR);
  story.Build(1, workload::SIZE_THEN_COLOUR);
  EXPECT_EQ(story.IndexRows("gsi-1"), 3);
  EXPECT_EQ(story.IndexRows("gsi-2"), 1);
}

TEST(OnlineIndexApi, SkippedItemsReadAsBeforeAndCanStillBeUpdated) {
  Story story({.items = ItemsOf({EMPTY, BYTES, LONG_66500})});
  story.Build();
  EXPECT_EQ(story.IndexRows(), 0);
  EXPECT_EQ(ItemText(story.Call(kGetItem, NumberedKey(2))->items(0)),
            "{colour: 66500 bytes, size: 1}");
  EXPECT_TRUE(story.Await(story.BeginWrite(workload::Op::UPDATE_COLOUR, 2, RED)).ok());
  EXPECT_EQ(story.Ending(), "none");
  EXPECT_EQ(story.storage.CountRows(ViewTable(1)), 1);
}

TEST(OnlineIndexApi, AQueryReturnsTheItemsOfOneKey) {
  Story story({.items = ItemsOf({RED, BLUE, RED})});
  story.Build();
  const Items found = *story.Call(kReadIndex, Parsed<ReadIndex>("name: 'gsi-1' partition: 'blue'"));
  ASSERT_EQ(found.items_size(), 1);
  EXPECT_EQ(KeyText(found.items(0).key()), "p1/2");
  EXPECT_EQ(ItemText(found.items(0)), R"({colour: "blue", size: 1})");
}

TEST(OnlineIndexApi, WhileOneBuilderIsPausedEveryNodeReportsBackfilling) {
  Story story({.items = ItemsOf({RED}, 30)});
  TaskTrap builder = story.sim.PauseAt({.point = "before reading a page", .node = "node-2"});
  story.Build();
  EXPECT_EQ(story.StatusOn(0), "CREATING, backfilling");
  EXPECT_EQ(story.StatusOn(1), "CREATING, backfilling");
  EXPECT_THAT(story.Scan().status().ToString(), HasSubstr("gsi-1 is still backfilling"));
  EXPECT_TRUE(story.Put(30, BLUE).ok());
  builder.Resume();
  story.sim.RunFor(seconds(1));
  EXPECT_EQ(story.StatusOn(), "ACTIVE");
  EXPECT_EQ(story.IndexRows(), 31);
}

TEST(OnlineIndexApi, ANodeThatIsDownKeepsTheIndexCreatingUntilItReturns) {
  Story story({.items = ItemsOf({RED}, 30)});
  story.sim.node("node-2").Crash();
  EXPECT_THAT(story.Create().ToString(), HasSubstr("node-2 has not confirmed it"));
  story.sim.RunFor(minutes(5));
  EXPECT_EQ(story.StatusOn(), "CREATING, backfilling");
  story.sim.node("node-2").Restart();
  story.sim.RunFor(seconds(5));
  EXPECT_EQ(story.IndexRows(), 30);
}

TEST(OnlineIndexApi, AnIndexRefusesInvalidKeysButNotAbsentOnes) {
  Story story;
  story.Build();
  for (const workload::Value colour : {ONE, BYTES, EMPTY, LONG_2049}) {
    EXPECT_THAT(story.Put(0, colour), IsRefusal("ValidationException: Item: colour")) << colour;
  }
  EXPECT_TRUE(story.Put(0, ABSENT).ok());
  EXPECT_TRUE(story.Put(0, LONG_2048).ok());
}

TEST(OnlineIndexApi, AfterDeletionQueriesFailAndTheAttributeTakesANumber) {
  Story story({.items = ItemsOf({RED}, 4)});
  story.Build();
  ASSERT_TRUE(story.Delete().ok());
  EXPECT_THAT(story.Scan().status(), IsRefusal("ValidationException: IndexName"));
  EXPECT_TRUE(story.Put(0, ONE).ok());
  EXPECT_EQ(story.Ending(), "none");
  EXPECT_FALSE(story.storage.HasTable(ViewTable(1)));
  for (const auto table : {kStatusTable, kProgressTable, kLogTable}) {
    EXPECT_EQ(story.storage.CountRows(table), 0) << table;
  }
}

TEST(OnlineIndexApi, AnAttributeStaysTypedUntilItsLastIndexGoes) {
  Story story;
  story.Build(0, workload::COLOUR);
  story.Build(1, workload::SIZE_THEN_COLOUR);
  ASSERT_TRUE(story.Delete(0).ok());
  EXPECT_THAT(story.Put(0, ONE).ToString(), HasSubstr("index gsi-2 needs a STRING"));
  ASSERT_TRUE(story.Delete(1).ok());
  EXPECT_TRUE(story.Put(0, ONE).ok());
}

TEST(OnlineIndexApi, ADeletedNameCanBeReusedWithAnotherType) {
  Story story({.items = ItemsOf({RED, RED, ONE})});
  story.Build(0, workload::COLOUR);
  ASSERT_TRUE(story.Delete().ok());
  story.Build(0, workload::COLOUR_AS_NUMBER);
  EXPECT_EQ(story.IndexRows(), 1);
}

TEST(OnlineIndexApi, DeletingAnIndexThatCreateTableDeclaredFreesItsType) {
  Story story({.table = std::nullopt});
  ASSERT_TRUE(story.Call(kCreateTable, CreateTableRequest(/*global_index=*/true, false)).ok());
  EXPECT_EQ(story.StatusOn(1), "ACTIVE");
  EXPECT_TRUE(story.Put(0, RED).ok());
  EXPECT_THAT(story.Put(1, ONE), IsRefusal("ValidationException"));
  EXPECT_EQ(story.IndexRows(), 1);
  ASSERT_TRUE(story.Delete().ok());
  EXPECT_TRUE(story.Put(1, ONE).ok());
  EXPECT_EQ(story.Ending(), "none");
}

TEST(OnlineIndexApi, ALocalIndexKeepsItsKeyTyped) {
  Story story({.table = CreateTableRequest(false, /*local_index=*/true), .items = ItemsOf({RED})});
  story.Build(0, workload::SIZE);
  EXPECT_EQ(story.IndexRows("gsi-1"), 1);
  ASSERT_TRUE(story.Delete().ok());
  EXPECT_THAT(story.Put(1, RED, /*size=*/RED).ToString(), HasSubstr("index lsi needs a NUMBER"));
  EXPECT_EQ(story.IndexRows("lsi"), 1);
}

TEST(OnlineIndexApi, EachRefusalOfUpdateTableNamesTheParameterAtFault) {
  const auto create = [](const std::string& name, const std::string& key = "x") {
    return Concat("index_updates { create { name: '", name, "' partition_key: '", key, "' } }");
  };
  const std::string x = "attribute_definitions { name: 'x' }";
  const std::string remove = "index_updates { remove: 'gsi-1' }";
  const std::vector<std::pair<std::string, std::string>> refusals = {
      {"", "ValidationException: GlobalSecondaryIndexUpdates: the request changes nothing"},
      {x + create("gsi-1"), "ValidationException: IndexName: a global index is already named"},
      {x + create("lsi"), "ValidationException: IndexName: a local index is already named"},
      {x + create("a b"), "ValidationException: IndexName: needs 3 to 255"},
      {create("new", ""), "ValidationException: KeySchema"},
      {create("new"), "ValidationException: AttributeDefinitions: the key attribute x is not"},
      {"attribute_definitions { name: 'colour' type: NUMBER }" + create("new", "colour"),
       "ValidationException: AttributeDefinitions: colour is already a STRING in index gsi-1"},
      {"attribute_definitions { name: 'size' }" + create("new", "size"),
       "ValidationException: AttributeDefinitions: size is already a NUMBER in index lsi"},
      {x + x + create("new"), "ValidationException: AttributeDefinitions: x is defined twice"},
      {x + "attribute_definitions { name: 'y' }" + create("new"),
       "ValidationException: AttributeDefinitions: y is no key"},
      {x + "index_updates { create { name: 'new' partition_key: 'x' } remove: 'gsi-1' }",
       "ValidationException: GlobalSecondaryIndexUpdates: an entry needs exactly one"},
      {x + create("new") + "stream_enabled: true", "ValidationException: StreamSpecification"},
      {x + create("one") + create("two"), "LimitExceededException: GlobalSecondaryIndexUpdates"},
      {remove + remove, "LimitExceededException: GlobalSecondaryIndexUpdates"},
      {"index_updates { remove: 'unknown' }", "ResourceNotFoundException: IndexName"},
      {"index_updates { remove: 'lsi' }", "ResourceNotFoundException: IndexName"},
  };
  Story story({.table = CreateTableRequest(/*global_index=*/true, /*local_index=*/true)});
  for (const auto& [request, refusal] : refusals) {
    EXPECT_THAT(story.Update(Parsed<UpdateTable>(request)), IsRefusal(refusal)) << request;
  }
  EXPECT_EQ(StoredSchema(story.storage).version(), 1);
}

TEST(OnlineIndexApi, ATableHasAtMostTwentyGlobalIndexes) {
  Story story;
  for (std::uint32_t index = 0; index < 20; ++index) ASSERT_TRUE(story.Create(index).ok());
  EXPECT_THAT(story.Create(20), IsRefusal("LimitExceededException: GlobalSecondaryIndexUpdates"));
}

TEST(OnlineIndexApi, TheTableMustBeCreatedOnceAndItemsNeedAKey) {
  Story story({.table = std::nullopt});
  EXPECT_THAT(story.Create(), IsRefusal("ResourceNotFoundException: TableName"));
  EXPECT_THAT(story.Put(0, RED), IsRefusal("ResourceNotFoundException: TableName"));
  EXPECT_TRUE(story.Call(kCreateTable, {}).ok());
  EXPECT_THAT(story.Call(kCreateTable, {}).status(),
              IsRefusal("ResourceInUseException: TableName"));
  EXPECT_THAT(story.Call(kWriteItem, {}).status(), IsRefusal("ValidationException: Key"));
}

}  // namespace
}  // namespace detsim::online_index
