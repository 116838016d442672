// The results that upstream's tests and reports give.

#include <algorithm>
#include <iostream>

#include "story.h"

namespace detsim::backfill {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr std::uint32_t kStopTestItems = 20'000;

// One item to each partition, all with the index's key.
void LoadRedItems(Story& story, std::uint32_t count) {
  for (std::uint32_t i = 0; i < count; ++i) {
    LoadItem(story.storage, 0, NumberedItem(3 * i, Op::RED));
  }
}

// As in upstream's tests: a recovery worker for one account, and no propagation.
Config WorkerFor(std::uint32_t account, Duration pass_interval = seconds(60)) {
  return {
      .worker_scope = AccountName(account), .pass_interval = pass_interval, .propagates = false};
}

// Adds an index, stops the first server's worker at the first heartbeat, and waits two seconds.
void StopAtFirstHeartbeat(Story& story, const std::function<void()>& meanwhile = [] {}) {
  ASSERT_TRUE(story.Do(MakeOp(Op::ADD_INDEX)).ok());
  meanwhile();
  ASSERT_TRUE(story.sim.RunUntil([&] { return story.index().heartbeat.has_value(); }));
  // The request times out unless the worker returns within 30 s.
  ASSERT_TRUE(story.Do(MakeOp(Op::STOP_WORKER)).ok());
  story.sim.RunFor(seconds(2));
}

TEST(StopTest, AStoppedBuildOfFortyPagesStaysCreatingAndStopsGrowing) {
  Story story;
  LoadRedItems(story, kStopTestItems);
  story.AddServer(kUpstream, WorkerFor(0));
  StopAtFirstHeartbeat(story);
  const std::size_t rows = story.index_rows();
  EXPECT_GE(rows, 500);
  EXPECT_LT(rows, kStopTestItems);
  story.sim.RunFor(seconds(2));
  EXPECT_FALSE(story.index().active);
  EXPECT_EQ(story.index_rows(), rows);
  EXPECT_EQ(story.storage.CountRows("account1.holds"), 1);
}

TEST(StopTest, BothStopMutantsFinishTheIndex) {
  for (const bool awaits : {true, false}) {
    Behaviour mutant = kUpstream;
    mutant.cancel_backfills = false;
    mutant.await_backfills = awaits;
    Story story;
    LoadRedItems(story, kStopTestItems);
    story.AddServer(mutant, WorkerFor(0));
    bool active_on_return = false;
    story.sim.OnLog(Severity::kInfo, [&](const LogLine& line) {
      if (line.text == kLogWorkerReturned) active_on_return = story.index().active;
    });
    StopAtFirstHeartbeat(story);
    EXPECT_EQ(active_on_return, awaits);
    EXPECT_TRUE(story.index().active);
    EXPECT_EQ(story.index_rows(), kStopTestItems);
  }
}

// The stop test, forty pages of one item, beside another test's worker that passes every second.
bool StopTestEndsActive(const Behaviour& behaviour, std::uint64_t seed, Duration first_page_takes) {
  Story story(2, seed);
  LoadRedItems(story, 40);
  Config own = WorkerFor(0);
  Config other = WorkerFor(1, seconds(1));
  own.page_size = other.page_size = 1;
  story.AddServer(behaviour, own);
  story.AddServer(behaviour, other);
  // The seeds cover the phases of the other worker's timer evenly.
  story.sim.RunFor(milliseconds(seed * 617 % 1000));
  MessageTrap first_page = story.sim.Hold({.from = "server-1", .label = "backfill writes page"});
  StopAtFirstHeartbeat(story, [&] {
    story.sim.RunUntil([&] { return story.index().heartbeat.has_value(); }, first_page_takes);
    first_page.Release();
  });
  return story.index().active;
}

TEST(StopTest, AnotherAccountsWorkerFinishesASlowBuildOnlyBeforeUpstreamsFix) {
  for (std::uint64_t seed = 1; seed <= 3; ++seed) {
    EXPECT_TRUE(StopTestEndsActive(BeforeUpstreamsFix(), seed, seconds(2)));
    EXPECT_FALSE(StopTestEndsActive(kUpstream, seed, seconds(2)));
  }
}

TEST(StopTest, IsFlakyOnlyBeforeUpstreamsFix) {
  constexpr int kSeeds = 1'000;
  int before = 0;
  int after = 0;
  for (int seed = 1; seed <= kSeeds; ++seed) {
    before += StopTestEndsActive(BeforeUpstreamsFix(), seed, {}) ? 1 : 0;
    after += StopTestEndsActive(kUpstream, seed, {}) ? 1 : 0;
  }
  std::cout << "Of " << kSeeds << " seeds, " << before << " fail before the fix and " << after
            << " after it.\n";
  EXPECT_GT(before, 0);
  EXPECT_LT(before, kSeeds);
  EXPECT_EQ(after, 0);
}

// How many data tables one pass over eight keyspaces leaves, if it visits the owner's `nth`.
std::size_t DataTablesAfterOnePass(const Behaviour& behaviour, std::size_t nth) {
  std::vector<std::uint32_t> accounts = {0, 1, 2, 3, 4, 5, 6, 7};
  std::ranges::sort(accounts, {}, [](std::uint32_t account) {
    return cassandra::TokenOf(AccountKeyspace(AccountName(account)));
  });
  Story story(8);
  LoadItems(story.storage, accounts[nth - 1], 1);
  story.AddServer(behaviour, {.propagates = false});
  EXPECT_TRUE(story.Do(MakeOp(Op::ADD_INDEX, {.account = accounts[nth - 1]})).ok());
  story.sim.RunFor(seconds(5));
  EXPECT_TRUE(story.index().active);
  return story.DataTables().size();
}

TEST(ForeignPass, SpreadsAnIndexOverKeyspacesUntilTheOwnersFirstHeartbeat) {
  EXPECT_EQ(DataTablesAfterOnePass(BeforeUpstreamsFix(), 2), 3);  // As upstream saw.
  for (std::size_t nth = 1; nth <= 8; ++nth) {
    EXPECT_EQ(DataTablesAfterOnePass(BeforeUpstreamsFix(), nth), std::min<std::size_t>(nth + 1, 8));
    EXPECT_EQ(DataTablesAfterOnePass(kUpstream, nth), 1);
  }
}

TEST(ForeignPass, ChangesNothingAndLeavesTheBuildToTheOwner) {
  Story story(2);
  LoadItems(story.storage, 0, 1);
  story.AddServer(kUpstream, WorkerFor(1, seconds(1)));
  ASSERT_TRUE(story.Do(MakeOp(Op::ADD_INDEX)).ok());
  int changes = 0;
  story.storage.OnRowChange([&](const cassandra::RowChange&) { ++changes; });
  story.storage.OnSchemaChange([&](const cassandra::SchemaChange&) { ++changes; });
  story.sim.RunFor(seconds(3));
  EXPECT_EQ(changes, 0);
  EXPECT_FALSE(story.index().active);
  EXPECT_FALSE(story.index().heartbeat);
  EXPECT_THAT(story.DataTables(), ElementsAre("account1.idx_1"));

  story.AddServer(kUpstream, WorkerFor(0, seconds(1)));
  story.sim.RunFor(seconds(2));
  EXPECT_TRUE(story.index().active);
  EXPECT_EQ(story.index_rows(), 1);
}

TEST(ForeignPass, NeverParsesAMalformedDefinition) {
  const auto warnings_of_worker_for = [](std::uint32_t account) {
    Story story(2);
    story.storage.Load(cassandra::Insert(
        {kIndexCatalog, "table1", "broken"},
        cassandra::Cells().Set("id", 1).Set("definition", "{").Set("status", "CREATING")));
    std::vector<std::string> warnings;
    story.sim.OnLog(Severity::kWarning,
                    [&](const LogLine& line) { warnings.emplace_back(line.text); });
    story.AddServer(kUpstream, WorkerFor(account));
    story.sim.RunFor(seconds(61));
    return warnings;
  };
  EXPECT_THAT(warnings_of_worker_for(1), IsEmpty());
  EXPECT_THAT(warnings_of_worker_for(0), ElementsAre(HasSubstr("malformed index definition")));
}

TEST(PartitionTail, SkippingItCopies500Of602Rows) {
  for (const bool finishes : {false, true}) {
    Story story;
    for (int i = 0; i < 602; ++i) LoadItem(story.storage, 0, {"p", Concat(i), "colour=red", 1});
    Behaviour behaviour = kUpstream;
    behaviour.finish_partitions = finishes;
    story.AddServer(behaviour);
    ASSERT_TRUE(story.Do(MakeOp(Op::ADD_INDEX)).ok());
    story.sim.RunFor(seconds(1));
    EXPECT_TRUE(story.index().active);
    EXPECT_EQ(story.index_rows(), finishes ? 602 : 500);
  }
}

TEST(OrphansRemain, AfterUpstreamsFixButNotAfterOurs) {
  for (const bool sweeps : {false, true}) {
    Story story(2);
    Node old_server = story.AddServer(BeforeUpstreamsFix());
    ASSERT_TRUE(story.Do(MakeOp(Op::ADD_INDEX)).ok());
    ASSERT_TRUE(story.Do(MakeOp(Op::ADD_INDEX, {.account = 1})).ok());
    story.sim.RunFor(seconds(1));
    old_server.Crash();
    const std::size_t tables = story.DataTables().size();
    ASSERT_GT(tables, 2);
    story.AddServer(sweeps ? Behaviour() : kUpstream);
    story.sim.RunFor(minutes(3));
    EXPECT_EQ(story.DataTables().size(), sweeps ? 2 : tables);
  }
}

TEST(CatalogRescan, APassReadsTheWholeCatalogOncePerKeyspace) {
  for (const std::uint32_t keyspaces : {2, 8}) {
    Story story(keyspaces);
    std::uint32_t reads = 0;
    story.sim.OnSend([&](const SentMessage& message) {
      const auto* select = message.As<cassandra::Select>();
      if (select && select->table() == kIndexCatalog && !select->has_partition()) ++reads;
    });
    story.AddServer(kUpstream, {.propagates = false});
    story.sim.RunFor(seconds(59));
    EXPECT_EQ(reads, 0);
    story.sim.RunFor(seconds(2));
    EXPECT_EQ(reads, keyspaces);
  }
}

TEST(SharedQueueDrain, AnAccountsQueueDrainsThoughItStartedNoWorker) {
  Story story(2);
  LoadActiveIndex(story.storage, 0);
  story.AddServer(kUpstream, {.worker_scope = std::nullopt, .propagates = false});
  ASSERT_TRUE(story.Do(MakeOp(Op::PUT_ITEM)).ok());
  story.sim.RunFor(seconds(3));
  EXPECT_EQ(story.storage.CountRows("account1.queue"), 1);
  story.AddServer(kUpstream, {.worker_scope = AccountName(1)});
  story.sim.RunFor(seconds(1));
  EXPECT_EQ(story.storage.CountRows("account1.queue"), 0);
  EXPECT_EQ(story.index_rows(), 1);
}

absl::Status EnableTtlWith(milliseconds propagation_delay, bool indexed) {
  Story story;
  if (indexed) LoadActiveIndex(story.storage, 0);
  story.AddServer(kUpstream, {.propagation_delay = propagation_delay});
  EnableTtl request;
  request.set_account(AccountName(0));
  request.set_table(TableName(0));
  request.set_attribute("expires");
  absl::Status answer;
  story.sim.AddClient("user", [&](Env& env) {
    answer = RpcClient(env, ServerName(0), kPort).Call(kEnableTtl, request).status();
  });
  story.sim.Run();
  EXPECT_EQ(story.storage.Find({kTableCatalog, TableName(0)})->cells.Has("ttl_attribute"),
            answer.ok());
  return answer;
}

TEST(Ttl, IsRefusedOnlyBesideAnAsynchronousIndexWhichTheErrorNames) {
  const absl::Status refusal = EnableTtlWith(milliseconds(250), /*indexed=*/true);
  EXPECT_TRUE(absl::IsInvalidArgument(refusal));
  EXPECT_THAT(refusal.ToString(),
              testing::AllOf(HasSubstr("table1"), HasSubstr("by_colour"), HasSubstr("250 ms")));
  EXPECT_EQ(EnableTtlWith(milliseconds(0), /*indexed=*/true), absl::OkStatus());
  EXPECT_EQ(EnableTtlWith(milliseconds(250), /*indexed=*/false), absl::OkStatus());
}

}  // namespace
}  // namespace detsim::backfill
