// How writes to one row combine.

#include <algorithm>
#include <chrono>
#include <stdexcept>
#include <thread>
#include <vector>

#include "harness.h"

namespace detsim::cassandra {
namespace {

using std::chrono::days;
using std::chrono::seconds;

constexpr WallTime kStart(days(20'000));

// Every order of `writes` must leave the same row, which this returns.
std::string MergedInAnyOrder(const std::vector<Write>& writes) {
  std::vector<std::size_t> order;
  order.reserve(writes.size());
  while (order.size() < writes.size()) order.push_back(order.size());
  std::optional<std::string> first;
  do {
    Storage storage;
    storage.CreateTable(kTable);
    for (const std::size_t i : order) storage.Load(writes[i], kStart);
    const std::string row = Show(storage.Find(kRow));
    if (!first) first = row;
    EXPECT_EQ(row, *first);
  } while (std::next_permutation(order.begin(), order.end()));
  return *first;
}

TEST(Cells, TheHighestTimestampWinsCellByCell) {
  EXPECT_EQ(MergedInAnyOrder({Update(kRow, Cells().Set("a", 1).Set("b", 1)).At(10),
                              Update(kRow, Cells().Set("a", 2)).At(30),
                              Update(kRow, Cells().Set("a", 3).Set("b", 3)).At(20)}),
            "a=2 b=3");
}

TEST(Cells, ATombstoneWinsATie) {
  EXPECT_EQ(MergedInAnyOrder({Insert(kRow, Value(1)).At(10), Delete(kRow).At(10)}), "none");
  EXPECT_EQ(
      MergedInAnyOrder({Update(kRow, Value(1)).At(10), Update(kRow, Cells().SetNull("v")).At(10)}),
      "none");
}

TEST(Cells, TheGreaterValueWinsATie) {
  EXPECT_EQ(MergedInAnyOrder({Update(kRow, Value(1)).At(10), Update(kRow, Value(2)).At(10)}),
            "v=2");
}

TEST(Cells, InATieExpiryCountsBeforeTheValue) {
  const auto write = [](int value) { return Write(Update(kRow, Value(value)).At(10)); };
  EXPECT_EQ(MergedInAnyOrder({write(1).Ttl(seconds(5)), write(2)}), "v=1");
  EXPECT_EQ(MergedInAnyOrder({write(1).Ttl(seconds(9)), write(2).Ttl(seconds(5)), write(3)}),
            "v=1");
  EXPECT_EQ(MergedInAnyOrder({write(1).Ttl(seconds(5)), write(2).Ttl(seconds(5))}), "v=2");
  EXPECT_EQ(MergedInAnyOrder({write(1).Ttl(seconds(5)), Update(kRow, Cells().SetNull("v")).At(10)}),
            "none");
}

TEST(Cells, ATombstoneStillHidesOlderWritesOnceScansSkipIt) {
  RunWithoutFaults([](Env&, const Client& db, Storage& storage) {
    ASSERT_TRUE(db.Execute("write", Insert(kRow, Value(1)).At(10)).ok());
    ASSERT_TRUE(db.Execute("delete", Delete(kRow).At(20)).ok());
    for (int i = 0; i < 40; ++i)
      ASSERT_TRUE(db.Execute("write", Insert({kTable, "q"}, Value(i))).ok());
    ASSERT_TRUE(db.Execute("write", Insert(kRow, Value(2)).At(15)).ok());
    EXPECT_EQ(Show(storage.Find(kRow)), "none");
    ASSERT_TRUE(db.Execute("write", Insert(kRow, Value(3)).At(25)).ok());
    EXPECT_EQ(Show(storage.Find(kRow)), "v=3");
  });
}

TEST(Cells, ARowTombstoneHidesOnlyOlderCells) {
  EXPECT_EQ(MergedInAnyOrder({Insert(kRow, Cells().Set("a", 1)).At(10), Delete(kRow).At(20),
                              Update(kRow, Cells().Set("b", 2)).At(30)}),
            "b=2");
}

TEST(Cells, AnInsertedRowExistsWithoutCells) {
  EXPECT_EQ(
      MergedInAnyOrder({Insert(kRow, Value(1)).At(10), Update(kRow, Cells().SetNull("v")).At(20)}),
      "");
}

TEST(Cells, AnExpiredCellIsATombstoneForTenDays) {
  Storage storage;
  storage.CreateTable(kTable);
  storage.Load(Insert(kRow, Value(2)).At(20).Ttl(seconds(60)), kStart);
  EXPECT_EQ(Show(storage.Find(kRow, kStart + seconds(59))), "v=2");
  EXPECT_EQ(Show(storage.Find(kRow, kStart + seconds(60))), "none");
  storage.Load(Update(kRow, Value(1)).At(10), kStart + days(10));
  EXPECT_EQ(Show(storage.Find(kRow)), "none");
  storage.Load(Update(kRow, Value(1)).At(10), kStart + days(10) + seconds(60));
  EXPECT_EQ(Show(storage.Find(kRow)), "v=1");
}

TEST(Cells, EachCellHasItsOwnTtl) {
  Storage storage;
  storage.CreateTable(kTable);
  storage.Load(Update(kRow, Cells().Set("a", 1)).Ttl(seconds(5)), kStart);
  storage.Load(Update(kRow, Cells().Set("b", 2)), kStart);
  EXPECT_EQ(Show(storage.Find(kRow, kStart + seconds(5))), "b=2");
}

TEST(Cells, ReadTheirValuesByType) {
  const Cells cells = Cells().Set("n", -7).Set("name", "7x").SetNull("gone").Set("empty", "");
  EXPECT_EQ(cells.text(), "n=-7 name=7x gone=<null> empty=");
  EXPECT_EQ(cells.Int("n"), -7);
  EXPECT_EQ(cells.Int("name"), std::nullopt);
  EXPECT_EQ(cells.Text("empty"), "");
  EXPECT_FALSE(cells.Has("gone"));
  EXPECT_FALSE(cells.Has("na"));
}

TEST(Cells, AreFoundWhereverTheyStandAmongLookalikes) {
  for (std::size_t padding = 0; padding < 70; ++padding) {
    const std::string filler(padding, 'k');
    const Cells cells = Cells()
                            .Set("akey", Concat("key=1 key=2", filler))
                            .Set("kez", 3)
                            .Set("key", 4)
                            .Set("k y", "<null>")
                            .Set("", filler);
    SCOPED_TRACE(cells.text());
    EXPECT_EQ(cells.Int("key"), 4);
    EXPECT_EQ(cells.Text(""), filler);
    EXPECT_TRUE(cells.Is("akey", Concat("key=1 key=2", filler)));
    EXPECT_TRUE(cells.Is("k y", "<null>"));
    EXPECT_FALSE(cells.Is("ke", "<null>"));
    EXPECT_FALSE(cells.Has("k%20y"));
    EXPECT_FALSE(cells.Has("ey"));
  }
}

TEST(Storage, ObserversSeeEachRowBeforeAndAfter) {
  Storage storage;
  storage.CreateTable(kTable);
  std::vector<std::string> seen;
  storage.OnRowChange([&](const RowChange& change) {
    const auto text = [](const Row* row) { return row ? row->cells.text() : "none"; };
    seen.push_back(Concat(text(change.before), " to ", text(change.after),
                          ", rows: ", storage.CountRows(change.table)));
  });
  storage.Load(Update(kRow, Value(1)));
  storage.Load(Update(kRow, Value(2)));
  storage.Load(Delete(kRow));
  EXPECT_THAT(seen, testing::ElementsAre("none to v=1, rows: 1", "v=1 to v=2, rows: 1",
                                         "v=2 to none, rows: 0"));
}

TEST(Storage, LosesNoWriteAmongThreads) {
  Storage storage;
  storage.CreateTable(kTable);
  std::size_t changes = 0;
  storage.OnRowChange([&](const RowChange&) { ++changes; });
  const auto write_partition = [&](std::string_view partition) {
    for (int i = 0; i < 2'000; ++i) storage.Load(Insert({kTable, partition, SortableKey(i)}));
  };
  std::thread other(write_partition, "a");
  write_partition("b");
  other.join();
  EXPECT_EQ(storage.CountRows(kTable), 4'000);
  EXPECT_EQ(changes, 4'000);
}

TEST(Storage, RefusesToLoadWhatAClientCouldNotWrite) {
  Storage storage;
  EXPECT_THROW(storage.Load(Update(kRow, Value(1))), std::logic_error);
  storage.CreateTable(kTable);
  EXPECT_THROW(storage.CreateTable(kTable), std::logic_error);
  EXPECT_THROW(storage.Load(Update(kRow, Value(1)).Ttl(seconds(1))), std::logic_error);
}

}  // namespace
}  // namespace detsim::cassandra
