// Breaches that no variant reaches first, and requests that a server must refuse.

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
  AddSafetyChecks(story.sim, story.storage);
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
