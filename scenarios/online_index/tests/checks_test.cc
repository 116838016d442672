// Forges the faults that no variant has, to show that the checks would notice them.

#include "story.h"

namespace detsim::online_index {
namespace {

TEST(OnlineIndexChecks, AnInvalidKeyMustNotBeAcceptedWhileItsIndexIsActive) {
  Story story({.table = CreateTableRequest(/*global_index=*/true, false)});
  workload::Op put;
  put.mutable_values()->set_colour(workload::ONE);
  story.checks->WatchWrite(WriteRequest(1, put), absl::OkStatus).IgnoreError();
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

}  // namespace
}  // namespace detsim::online_index
