// Forges the faults that no variant has, to show that the checks would notice them.

#include "detsim/scenarios/steps.h"
#include "story.h"

namespace detsim::online_index {
namespace {

TEST(OnlineIndexChecks, AnInvalidKeyMustNotBeAcceptedWhileItsIndexIsActive) {
  Story story({.table = CreateTableRequest(/*global_index=*/true, false)});
  workload::Op put;
  put.mutable_values()->set_colour(workload::ONE);
  story.checks->Expect(WriteRequest(1, put))(Done());
  EXPECT_EQ(story.Ending(), "type-follows-index");
}

TEST(OnlineIndexChecks, AnIndexRowMustBeAVersionOfItsItem) {
  Story story({.items = ItemsOf({workload::RED})});
  story.Build();
  const Index index = StoredSchema(story.storage).indexes(0);
  const Item forged = ItemsOf({workload::BLUE}).front();
  story.storage.Load(InsertViewRow(index, ViewKeyOf(index, forged), forged));
  EXPECT_EQ(story.Ending(), "only-eligible");
}

TEST(OnlineIndexChecks, ACreatingIndexMustBeBackfilling) {
  Story story;
  story.sim.PauseAt({.point = "before reading a page"});
  story.Build();
  story.sim.AddNode(NodeName(2), [](Env& env) {
    RpcServer server(env, kPort);
    server.Handle(kDescribeTable, [](const DescribeTable&, TableDescription& reply) {
      reply.add_global_indexes()->set_id(1);
      return absl::OkStatus();
    });
    server.Run().IgnoreError();
  });
  story.StatusOn(2);
  EXPECT_EQ(story.Ending(), "honest-status");
}

// The invariant that breaks if a node gives `answer` without doing anything. The table has one
// item, and one index that has been built.
template <class Request, class Answer>
std::string Answering(const Request& request, const Answer& answer) {
  Story story({.items = ItemsOf({workload::RED})});
  story.Build();
  story.checks->Expect(request)(answer);
  return story.Ending();
}

TEST(OnlineIndexChecks, WhatIsAcknowledgedMustHaveHappened) {
  workload::Op op;
  EXPECT_EQ(Answering(WriteRequest(1, op), Done()), kRepliesTruthful);
  op.set_flaw(workload::Op::EMPTY_ITEM_KEY);
  EXPECT_EQ(Answering(MalformedWrite(1, op), Done()), kRepliesTruthful);
  op.set_kind(workload::Op::DELETE_ITEM);
  EXPECT_EQ(Answering(WriteRequest(1, op), Done()), kRepliesTruthful);
  op.set_item(1);
  EXPECT_EQ(Answering(WriteRequest(1, op), Done()), "none");
  EXPECT_EQ(Answering(CreateIndexRequest(1, workload::SIZE), TableChanged()), kRepliesTruthful);
  EXPECT_EQ(Answering(DeleteIndexRequest(0), TableChanged()), kRepliesTruthful);
}

TEST(OnlineIndexChecks, ARefusalMustBeTheOneThatDynamoDbWouldGive) {
  const absl::Status invalid = absl::InvalidArgumentError("");
  EXPECT_EQ(Answering(CreateIndexRequest(0, workload::SIZE), invalid), "none");
  EXPECT_EQ(Answering(CreateIndexRequest(1, workload::SIZE), invalid), kRepliesTruthful);
  EXPECT_EQ(Answering(DeleteIndexRequest(1), invalid), kRepliesTruthful);
  EXPECT_EQ(Answering(QueryRequest({}), invalid), kRepliesTruthful);
}

TEST(OnlineIndexChecks, ATableIsCreatedOnceAndWithinTheLimits) {
  using workload::Op;
  const absl::Status exists = absl::AlreadyExistsError("");
  EXPECT_EQ(Answering(CreateTableRequest(Op::GLOBAL_INDEXES_20), exists), "none");
  EXPECT_EQ(Answering(CreateTableRequest(Op::GLOBAL_INDEXES_21), exists), kRepliesTruthful);
  EXPECT_EQ(Answering(CreateTable(), TableChanged()), kRepliesTruthful);
}

TEST(OnlineIndexChecks, WritesCollideOnlyAcrossARestart) {
  EXPECT_EQ(Answering(WriteRequest(1, {}), absl::AbortedError("")), kRepliesTruthful);
}

TEST(OnlineIndexSteps, ALapseFailsBeforeItHasDoneAnyHarm) {
  for (const std::string_view variant :
       {"fixed", "fresh-timestamps", "lost-view-update", "success-shadowed"}) {
    Story story({.variant = variant, .items = ItemsOf({workload::RED})});
    CheckSteps(story.sim, story.storage, story.config.nodes.size());
    story.Create().IgnoreError();
    story.Put(1, workload::BLUE).IgnoreError();
    EXPECT_EQ(story.Ending(), variant == "fixed" ? "none" : kStepsFollowed) << variant;
  }
}

TEST(OnlineIndexSteps, ALogRecordStaysUntilItsWorkIsDone) {
  for (const char* point : {"before base write", "before view update"}) {
    Story story({.table = CreateTableRequest(/*global_index=*/true, false)});
    CheckSteps(story.sim, story.storage, story.config.nodes.size());
    const TaskTrap trap = story.sim.PauseAt({.point = point});
    story.BeginWrite(workload::Op::PUT_ITEM, 0, workload::RED);
    ASSERT_TRUE(story.RunUntilCaught(trap));
    const cassandra::Row record = story.storage.Read({.table = kLogTable}).at(0);
    story.storage.Load(cassandra::Delete({kLogTable, record.partition, record.clustering}));
    EXPECT_EQ(story.Ending(), kStepsFollowed) << point;
  }
}

TEST(OnlineIndexChecks, AReadMustGiveWhatIsStored) {
  EXPECT_EQ(Answering(NumberedKey(0), Items()), kRepliesTruthful);
  EXPECT_EQ(Answering(NumberedKey(1), Items()), "none");
  EXPECT_EQ(Answering(QueryRequest({}), Items()), kRepliesTruthful);
  TableDescription table;
  EXPECT_EQ(Answering(DescribeTable(), table), kRepliesTruthful);
  table.add_global_indexes()->set_id(1);
  EXPECT_EQ(Answering(DescribeTable(), table), kHonestStatus);
}

}  // namespace
}  // namespace detsim::online_index
