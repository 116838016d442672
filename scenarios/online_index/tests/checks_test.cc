// Forges the faults that no variant has, to show that the checks would notice them.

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
