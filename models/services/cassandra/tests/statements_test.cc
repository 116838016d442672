// What each statement does when nothing fails.

#include <algorithm>
#include <chrono>
#include <vector>

#include "detsim/cassandra/decoder.h"
#include "harness.h"

namespace detsim::cassandra {
namespace {

using testing::ElementsAre;
using testing::UnorderedElementsAre;

std::vector<std::string> KeysOf(const absl::StatusOr<std::vector<Row>>& rows) {
  std::vector<std::string> keys;
  for (const Row& row : rows.value()) keys.push_back(row.partition + row.clustering);
  return keys;
}

// Partitions a to f, each with the rows 1 to 3. Returns their keys in scan order.
std::vector<std::string> LoadGrid(Storage& storage) {
  std::vector<std::string> partitions = {"a", "b", "c", "d", "e", "f"};
  std::ranges::sort(partitions, {}, TokenOf);
  std::vector<std::string> keys;
  for (const std::string& partition : partitions) {
    for (const char* clustering : {"1", "2", "3"}) {
      storage.Load(Insert({kTable, partition, clustering}));
      keys.push_back(partition + clustering);
    }
  }
  return keys;
}

TEST(Statements, APlainUpdateCreatesAMissingRowAtTheServersTime) {
  RunWithoutFaults([](Env&, const Client& db, Storage&) {
    const Timestamp before = db.Now("clock").value();
    ASSERT_TRUE(db.Execute("write", Update(kRow, Cells().SetNow("at"))).ok());
    const Row row = db.Read("read", {.table = kTable, .write_times = true}).value().at(0);
    EXPECT_GT(row.write_time, before);
    EXPECT_LT(row.write_time, db.Now("clock").value());
    EXPECT_EQ(row.cells.Int("at"), row.write_time);
  });
}

TEST(Statements, AnyBytesSurviveInKeysNamesAndValues) {
  RunWithoutFaults([](Env&, const Client& db, Storage&) {
    std::string bytes = "<null> | a=b/c@1 %41";
    for (int byte = 0; byte < 256; ++byte) bytes += static_cast<char>(byte);
    for (const std::string_view clustering : {std::string_view(bytes), std::string_view()}) {
      const Cells cells = Cells().Set(bytes, bytes).Set("v", "<null>");
      ASSERT_TRUE(db.Execute("write", Insert({kTable, bytes, clustering}, cells)).ok());
    }
    const std::vector<Row> rows = db.Read("read", {.table = kTable}).value();
    ASSERT_EQ(rows.size(), 2);
    EXPECT_EQ(rows[0].clustering, "");
    EXPECT_EQ(rows[1].clustering, bytes);
    for (const Row& row : rows) {
      EXPECT_EQ(row.partition, bytes);
      EXPECT_EQ(row.cells.Text(bytes), bytes);
      EXPECT_EQ(row.cells.Text("v"), "<null>");
    }
  });
}

TEST(Statements, ADecoderFollowsEveryChange) {
  RunWithoutFaults([](Env&, const Client& db, Storage&) {
    const Decoder<std::string> decoder([](const Row& row) { return Show(row); });
    ASSERT_TRUE(db.Execute("write", Insert({kTable, "p", "d"}, Value(0))).ok());
    // More values than are kept, and each comes round again.
    for (int i = 0; i < 40; ++i) {
      const int value = i * i % 19;
      ASSERT_TRUE(db.Execute("write", Update(kRow, Value(value))).ok());
      EXPECT_THAT(decoder.Decode(db.Fetch("read", {.table = kTable}).value()),
                  ElementsAre(Concat("v=", value), "v=0"));
    }
  });
}

TEST(Statements, ARefusedCompareAndSetChangesNothingAndShowsTheRow) {
  RunWithoutFaults([](Env&, const Client& db, Storage& storage) {
    EXPECT_FALSE(db.CompareAndSet("cas", Update(kRow, Value(1)).IfExists())->applied);
    EXPECT_TRUE(db.CompareAndSet("cas", Insert(kRow, Value(1)).IfNotExists())->applied);
    const Outcome refused = db.CompareAndSet("cas", Insert(kRow, Value(2)).IfNotExists()).value();
    EXPECT_FALSE(refused.applied);
    EXPECT_EQ(refused.current->Int("v"), 1);
    EXPECT_TRUE(absl::IsFailedPrecondition(db.Execute("cas", Delete(kRow).If(Value(2)))));
    EXPECT_EQ(Show(storage.Find(kRow)), "v=1");
    EXPECT_TRUE(db.Execute("cas", Delete(kRow).If(Value(1).SetNull("other"))).ok());
    EXPECT_EQ(Show(storage.Find(kRow)), "none");
  });
}

TEST(Statements, ARefusedConditionShowsOnlyTheCellsThatItNames) {
  RunWithoutFaults([](Env&, const Client& db, Storage& storage) {
    storage.Load(Update(kRow, Value(1).Set("other", 2)));
    const Write write = Update(kRow, Value(3)).If(Value(2).SetNull("unset"));
    EXPECT_EQ(db.CompareAndSet("cas", write)->current->text(), "v=1 unset=<null>");
    EXPECT_EQ(db.CompareAndSet("cas", Insert(kRow).IfNotExists())->current->text(), "v=1 other=2");
  });
}

TEST(Statements, ALeaseCanBeTakenAgainOnceItsTtlHasRunOut) {
  RunWithoutFaults([](Env& env, const Client& db, Storage&) {
    const Write take = Insert(kRow, Value(1)).Ttl(std::chrono::seconds(600)).IfNotExists();
    ASSERT_TRUE(db.CompareAndSet("take", take)->applied);
    ASSERT_TRUE(env.Sleep(std::chrono::seconds(599)).ok());
    EXPECT_FALSE(db.CompareAndSet("take", take)->applied);
    ASSERT_TRUE(env.Sleep(std::chrono::seconds(1)).ok());
    EXPECT_TRUE(db.CompareAndSet("take", take)->applied);
  });
}

TEST(Statements, AConditionalBatchAppliesOnlyIfEveryConditionHolds) {
  RunWithoutFaults([](Env&, const Client& db, Storage& storage) {
    const std::vector<Write> batch = {Insert({kTable, "p", "other"}),
                                      Update(kRow, Value(2)).If(Value(1))};
    EXPECT_FALSE(db.CompareAndSetBatch("batch", batch)->applied);
    EXPECT_EQ(storage.CountRows(kTable), 0);
    storage.Load(Update(kRow, Value(1)));
    EXPECT_TRUE(db.CompareAndSetBatch("batch", batch)->applied);
    EXPECT_EQ(storage.CountRows(kTable), 2);
  });
}

TEST(Statements, WhatCassandraWouldRejectWritesNothing) {
  RunWithoutFaults([](Env&, const Client& db, Storage& storage) {
    const auto batch = [&](const Write& second) {
      return db.ExecuteBatch("batch", std::vector{Insert(kRow), second});
    };
    EXPECT_TRUE(absl::IsNotFound(batch(Insert({"ks.missing", "p"}))));
    EXPECT_TRUE(absl::IsInvalidArgument(batch(Insert({kTable, "q"}).IfNotExists())));
    EXPECT_TRUE(absl::IsInvalidArgument(batch(Insert(kRow).IfNotExists().At(5))));
    EXPECT_TRUE(absl::IsInvalidArgument(batch(Insert({kTable, ""}))));
    EXPECT_TRUE(absl::IsInvalidArgument(batch(Insert({kTable, std::string(65'536, 'k')}))));
    EXPECT_EQ(storage.CountRows(kTable), 0);
  });
}

TEST(Statements, APartitionIsReadInClusteringOrderWithinItsBounds) {
  RunWithoutFaults([](Env&, const Client& db, Storage& storage) {
    LoadGrid(storage);
    const auto read = [&](const Query& query) { return KeysOf(db.Read("read", query)); };
    EXPECT_THAT(read({.table = kTable, .partition = "c"}), ElementsAre("c1", "c2", "c3"));
    EXPECT_THAT(read({.table = kTable, .partition = "c", .after = "1", .until = "2"}),
                ElementsAre("c2"));
    EXPECT_THAT(read({.table = kTable, .partition = "c", .limit = 2}), ElementsAre("c1", "c2"));
    EXPECT_EQ(db.Get("get", {kTable, "c", "2"}).value()->clustering, "2");
    EXPECT_FALSE(db.Get("get", {kTable, "c", "0"}).value());
    EXPECT_LT(SortableKey(9), SortableKey(10));
  });
}

TEST(Statements, ResumedPagesCoverATableInTokenOrder) {
  RunWithoutFaults([](Env&, const Client& db, Storage& storage) {
    const std::vector<std::string> expected = LoadGrid(storage);
    std::vector<std::string> scanned;
    Query query{.table = kTable, .limit = 4};
    for (std::vector<Row> page; !(page = db.Read("page", query).value()).empty();) {
      for (const Row& row : page) scanned.push_back(row.partition + row.clustering);
      query.after_token = TokenOf(page.back().partition);
      query.after = page.back().clustering;
    }
    EXPECT_EQ(scanned, expected);
  });
}

TEST(Statements, ATokenRangeHoldsWholePartitionsAsTheyAreNow) {
  RunWithoutFaults([](Env&, const Client& db, Storage& storage) {
    const std::vector<std::string> keys = LoadGrid(storage);
    const std::string second = keys[3].substr(0, 1);
    const Query query{.table = kTable,
                      .after_token = TokenOf(keys[0].substr(0, 1)),
                      .until_token = TokenOf(second)};
    EXPECT_THAT(KeysOf(db.Read("page", query)), ElementsAre(keys[3], keys[4], keys[5]));
    ASSERT_TRUE(db.Execute("delete", Delete({kTable, second, "2"})).ok());
    EXPECT_THAT(KeysOf(db.Read("page", query)), ElementsAre(keys[3], keys[5]));
  });
}

TEST(Statements, ADroppedTableLosesItsRowsAndItsNameReachesTheNextOne) {
  RunWithoutFaults([](Env&, const Client& db, Storage& storage) {
    storage.Load(Update(kRow, Value(1)).At(100));
    EXPECT_TRUE(absl::IsAlreadyExists(db.CreateTable("create", kTable)));
    ASSERT_TRUE(db.DropTable("drop", kTable).ok());
    EXPECT_TRUE(db.DropTable("drop", kTable).ok());
    EXPECT_TRUE(absl::IsNotFound(db.Get("get", kRow).status()));
    EXPECT_TRUE(absl::IsNotFound(db.Execute("write", Insert(kRow))));
    ASSERT_TRUE(db.CreateTable("create", kTable).ok());
    EXPECT_EQ(Show(db.Get("get", kRow).value()), "none");
    ASSERT_TRUE(db.Execute("write", Update(kRow, Value(2)).At(5)).ok());
    EXPECT_EQ(Show(db.Get("get", kRow).value()), "v=2");
  });
}

TEST(Statements, KeyspacesHoldTables) {
  RunWithoutFaults([](Env&, const Client& db, Storage& storage) {
    EXPECT_TRUE(absl::IsNotFound(db.CreateTable("create", "ks2.t")));
    ASSERT_TRUE(db.CreateKeyspace("create", "ks2").ok());
    ASSERT_TRUE(db.CreateTable("create", "ks2.t").ok());
    EXPECT_THAT(db.ListKeyspaces("list").value(), UnorderedElementsAre("ks", "ks2"));
    EXPECT_THAT(db.ListTables("list", "ks").value(), ElementsAre("ks.t"));
    ASSERT_TRUE(db.DropKeyspace("drop", "ks").ok());
    EXPECT_THAT(storage.Tables(), ElementsAre("ks2.t"));
    EXPECT_TRUE(absl::IsNotFound(db.ListTables("list", "ks").status()));
  });
}

}  // namespace
}  // namespace detsim::cassandra
