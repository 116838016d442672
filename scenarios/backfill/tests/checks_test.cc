// Breaches that no variant reaches first, and requests that a server must refuse.

#include "detsim/cassandra/client.h"
#include "detsim/scenarios/steps.h"
#include "story.h"

namespace detsim::backfill {
namespace {

TEST(Checks, AnIndexThatNoWorkerServesIsNotEventuallyActive) {
  Story story(2);
  story.AddServer({}, {.worker_scope = AccountName(1), .propagates = false});
  ASSERT_TRUE(story.Do(MakeOp(Op::ADD_INDEX)).ok());
  EXPECT_EQ(story.Ending(), "eventually-active");
}

// Adds the safety checks to two accounts, one with an index, and makes `write` behind their backs.
std::string EndingAfter(const cassandra::Write& write) {
  Story story(2);
  LoadItems(story.storage, 0, 1);
  LoadActiveIndex(story.storage, 0);
  story.AddChecks();
  story.sim.AddClient("vandal", [&](Env&) { story.storage.Load(write); });
  return story.Ending();
}

TEST(Checks, AHoldInAForeignKeyspaceBreaksTenantIsolation) {
  EXPECT_EQ(EndingAfter(cassandra::Insert({"account2.holds", "table1", "old1"})),
            "tenant-isolation");
}

TEST(Checks, ARowLostFromAnActiveIndexMakesItIncomplete) {
  EXPECT_EQ(EndingAfter(cassandra::Delete({"account1.idx_old1", "red", "p0:s0"})),
            "active-is-complete");
}

TEST(Checks, AnExtraRowKeepsAnIndexFromConverging) {
  EXPECT_EQ(EndingAfter(cassandra::Insert({"account1.idx_old1", "blue", "p0:s0"})),
            "index-converges");
}

// Two accounts under the checks, the first with an item and an index, and no server.
struct Forgery : Story {
  Forgery() : Story(2) {
    LoadItems(storage, 0, 1);
    LoadActiveIndex(storage, 0);
    AddChecks();
  }

  // The invariant that breaks if a server gives `answer` to `op` without doing anything.
  template <class Request, class Reply>
  std::string Answering(const Op& op, const Method<Request, Reply>& method,
                        const absl::Status& status, const Reply& reply = {}) {
    sim.AddNode(ServerName(0), [=](Env& env) {
      RpcServer server(env, kPort);
      server.Handle(method, [&](const Request&, Reply& out) {
        out = reply;
        return status;
      });
      server.Run().IgnoreError();
    });
    Do(op).IgnoreError();
    return Ending();
  }
};

TEST(Checks, WhatIsAcknowledgedMustHaveHappened) {
  const absl::Status ok;
  EXPECT_EQ(Forgery().Answering(MakeOp(Op::PUT_ITEM), kWriteItem, ok), kRepliesTruthful);
  EXPECT_EQ(Forgery().Answering(MakeOp(Op::DELETE_ITEM), kWriteItem, ok), kRepliesTruthful);
  EXPECT_EQ(Forgery().Answering(MakeOp(Op::DELETE_ITEM, {.item = 1}), kWriteItem, ok), "none");
  EXPECT_EQ(Forgery().Answering(MakeOp(Op::ADD_INDEX, {.by_size = true}), kAddIndex, ok),
            kRepliesTruthful);
  EXPECT_EQ(Forgery().Answering(MakeOp(Op::DELETE_INDEX), kDeleteIndex, ok), kRepliesTruthful);
  EXPECT_EQ(Forgery().Answering(MakeOp(Op::START_WORKER), kStartWorker, ok), kScopeRespected);
}

TEST(Checks, ARefusalMustBeTrue) {
  const absl::Status taken = absl::AlreadyExistsError("");
  EXPECT_EQ(Forgery().Answering(MakeOp(Op::ADD_INDEX), kAddIndex, taken), "none");
  EXPECT_EQ(Forgery().Answering(MakeOp(Op::ADD_INDEX, {.by_size = true}), kAddIndex, taken),
            kRepliesTruthful);
  EXPECT_EQ(Forgery().Answering(MakeOp(Op::DELETE_INDEX), kDeleteIndex, absl::NotFoundError("")),
            kRepliesTruthful);
  EXPECT_EQ(
      Forgery().Answering(MakeOp(Op::QUERY_INDEX), kReadIndex, absl::FailedPreconditionError("")),
      kRepliesTruthful);
}

TEST(Checks, AReadMustGiveWhatIsStored) {
  Items invented;
  invented.add_items()->set_key("p0:s0");
  EXPECT_EQ(Forgery().Answering(MakeOp(Op::GET_ITEM), kGetItem, {}), kRepliesTruthful);
  EXPECT_EQ(Forgery().Answering(MakeOp(Op::QUERY_INDEX), kReadIndex, {}), kRepliesTruthful);
  EXPECT_EQ(Forgery().Answering(MakeOp(Op::QUERY_INDEX), kReadIndex, {}, invented),
            kRepliesTruthful);
  EXPECT_EQ(Forgery().Answering(MakeOp(Op::QUERY_INDEX, {.colour = Op::BLUE}), kReadIndex, {}),
            "none");
}

TEST(Checks, TtlMustBeRefusedExactlyBesideAnIndex) {
  const absl::Status invalid = absl::InvalidArgumentError("");
  EXPECT_EQ(Forgery().Answering(MakeOp(Op::ENABLE_TTL), kEnableTtl, invalid), "none");
  EXPECT_EQ(Forgery().Answering(MakeOp(Op::ENABLE_TTL), kEnableTtl, {}), kRepliesTruthful);
  EXPECT_EQ(Forgery().Answering(MakeOp(Op::ENABLE_TTL, {.account = 1}), kEnableTtl, invalid),
            kRepliesTruthful);
}

TEST(Checks, TheTableOfALaterEpochMustNotBeDropped) {
  Story story;
  story.AddChecks();
  story.AddServer({}, {.worker_scope = std::nullopt});
  ASSERT_TRUE(story.Do(MakeOp(Op::ADD_INDEX)).ok());
  story.sim.AddClient("vandal", [](Env& env) {
    cassandra::Client(env, "cassandra").DropTable("drop", "account1.idx_1_e1").IgnoreError();
  });
  EXPECT_EQ(story.Ending(), kSingleBuilder);
}

TEST(Checks, AnIntruderMustBeRefused) {
  Op get = MakeOp(Op::GET_ITEM);
  get.set_intruder(1);
  EXPECT_EQ(Forgery().Answering(get, kGetItem, {}), kTenantIsolation);
}

TEST(Checks, NothingComesOrGoesUnasked) {
  EXPECT_EQ(EndingAfter(cassandra::Delete({kIndexCatalog, "table1", "by_colour"})),
            kRepliesTruthful);
  EXPECT_EQ(EndingAfter(cassandra::Delete({"account1.table1", "p0", "s0"})), kRepliesTruthful);
}

TEST(Checks, AStatementWithAnUnknownLabelCountsAsRecoverys) {
  Forgery story;
  story.sim.AddClient(ServerName(0), [](Env& env) {
    cassandra::Client(env, "cassandra").ListKeyspaces("renamed").IgnoreError();
  });
  EXPECT_EQ(story.Ending(), kStopIsFinal);
}

TEST(Checks, AHealedClusterMustServeRequests) {
  Forgery story;
  story.sim.AddFinalClient("operator", [&](Env& env) {
    Audit(story.sim, env, *story.replies, story.storage, LivenessGoals(story.storage));
  });
  story.sim.AddNode(ServerName(0), [](Env&) {});
  EXPECT_EQ(story.Ending(), kRequestsServed);
}

TEST(Checks, AMalformedRequestMustBeRefused) {
  EXPECT_EQ(Forgery().Answering(MakeOp(Op::MALFORMED), kAddIndex, {}), kRepliesTruthful);
}

// What breaks if a server adds an index, and then puts and deletes an item, without any fault.
std::string EndingOfSteps(const Behaviour& behaviour) {
  Story story;
  LoadItems(story.storage, 0, 1);
  CheckSteps(story.sim, story.storage);
  story.AddServer(behaviour);
  for (const Op::Kind kind : {Op::ADD_INDEX, Op::PUT_ITEM, Op::DELETE_ITEM}) {
    story.Do(MakeOp(kind)).IgnoreError();
    story.sim.RunFor(seconds(1));
  }
  return story.Ending();
}

TEST(Steps, ALapseFailsBeforeItHasDoneAnyHarm) {
  EXPECT_EQ(EndingOfSteps({}), "none");
  for (const Behaviour& lapse : {Behaviour{.stamp_copies = false},
                                 {.claim = Claim::kFenced},
                                 {.fence_backfills = false},
                                 {.guard_index_rows = false},
                                 {.read_catalog_at_quorum = false},
                                 {.record_intents = false},
                                 {.keep_deleted_versions = false}}) {
    EXPECT_EQ(EndingOfSteps(lapse), kStepsFollowed);
  }
}

// What breaks if a put is held up at `point`, and its entries are taken from the queue.
std::string EndingWithoutEntriesAt(const char* point) {
  Story story;
  LoadActiveIndex(story.storage, 0);
  CheckSteps(story.sim, story.storage);
  story.AddServer({});
  const TaskTrap trap = story.sim.PauseAt({.point = point});
  story.Begin(MakeOp(Op::PUT_ITEM));
  EXPECT_TRUE(story.RunUntilCaught(trap));
  for (const cassandra::Row& row : story.storage.Read({.table = "account1.queue"})) {
    story.storage.Load(
        cassandra::Delete({"account1.queue", row.partition, row.clustering}).At(row.write_time));
  }
  return story.Ending();
}

TEST(Steps, AnEntryStaysUntilItsWorkIsDone) {
  EXPECT_EQ(EndingWithoutEntriesAt("before commit"), kStepsFollowed);
  EXPECT_EQ(EndingWithoutEntriesAt("before propagation"), kStepsFollowed);
}

// What breaks in a run that is taken to have no fault, if one task stands still at `point`.
std::string EndingAfterPause(const char* point, Duration time, const Op& op) {
  Story story;
  LoadActiveIndex(story.storage, 0);
  CheckTiming(story.sim, story.storage);
  story.AddServer({});
  TaskTrap trap = story.sim.PauseAt({.point = point});
  EXPECT_TRUE(story.Do(op).ok());
  story.sim.RunFor(time);
  trap.Resume();
  return story.Ending();
}

TEST(Steps, OnlyAFaultCanMakeWorkLate) {
  const Op put = MakeOp(Op::PUT_ITEM);
  EXPECT_EQ(EndingAfterPause("before propagation", milliseconds(100), put), "none");
  EXPECT_EQ(EndingAfterPause("before propagation", seconds(2), put), kStepsFollowed);
  const Op add = MakeOp(Op::ADD_INDEX, {.by_size = true});
  EXPECT_EQ(EndingAfterPause("before claim", seconds(2), add), "none");
  EXPECT_EQ(EndingAfterPause("before claim", seconds(30), add), kStepsFollowed);
}

TEST(Requests, ANameIsRefusedWhileTakenAndUnknownOnceDeleted) {
  Story story;
  story.AddServer({});
  EXPECT_TRUE(story.Do(MakeOp(Op::ADD_INDEX)).ok());
  EXPECT_TRUE(absl::IsAlreadyExists(story.Do(MakeOp(Op::ADD_INDEX))));
  story.sim.RunFor(seconds(1));
  EXPECT_TRUE(story.Do(MakeOp(Op::DELETE_INDEX)).ok());
  EXPECT_TRUE(absl::IsNotFound(story.Do(MakeOp(Op::DELETE_INDEX))));
  EXPECT_TRUE(absl::IsNotFound(story.Do(MakeOp(Op::ADD_INDEX, {.account = 1}))));
  EXPECT_THAT(story.DataTables(), testing::IsEmpty());
}

}  // namespace
}  // namespace detsim::backfill
