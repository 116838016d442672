// What a client can see under a search. Each test gathers the outcomes of many seeds, and so shows
// both that the allowed ones happen and that no others do.

#include <chrono>
#include <cstdint>
#include <set>
#include <vector>

#include "detsim/scenario.h"
#include "harness.h"

namespace detsim::cassandra {
namespace {

using testing::IsSupersetOf;
using testing::UnorderedElementsAre;

constexpr std::uint64_t kSeeds = 3'000;
constexpr Duration kPastEveryLateWrite = std::chrono::minutes(6);

using Probe = std::function<std::string(Env&, const Client&, Storage&)>;

std::set<std::string> OutcomesOf(const Probe& probe, const Faults& faults = {},
                                 Retries retries = Retries::kNone) {
  std::set<std::string> outcomes;
  for (std::uint64_t seed = 1; seed <= kSeeds; ++seed) {
    const Verdict verdict = RunSeed(seed, [&](Sim& sim) {
      AddSession(
          sim,
          [&](Env& env, const Client& db, Storage& storage) {
            outcomes.insert(probe(env, db, storage));
          },
          retries);
      sim.Allow(faults);
    });
    EXPECT_FALSE(verdict.failure) << verdict.failure->message;
  }
  return outcomes;
}

// "STATUS: what `look` gave at once, then in the end"
std::string Aftermath(Env& env, const absl::Status& status, const Storage& storage,
                      const std::function<std::string()>& look) {
  const std::string at_once = look();
  env.Sleep(kPastEveryLateWrite).IgnoreError();
  EXPECT_TRUE(storage.settled());
  return Concat(absl::StatusCodeToString(status.code()), ": ", at_once, " then ", look());
}

TEST(Faults, AWriteThatTimesOutIsAppliedNowLaterOrNever) {
  for (const Write& write : {Insert(kRow, Value(1)), Write(Insert(kRow, Value(1)).IfNotExists())}) {
    const auto outcomes = OutcomesOf([&](Env& env, const Client& db, Storage& storage) {
      return Aftermath(env, db.Execute("write", write), storage,
                       [&] { return Show(storage.Find(kRow)); });
    });
    EXPECT_THAT(outcomes, UnorderedElementsAre("OK: v=1 then v=1", "UNAVAILABLE: none then none",
                                               "DEADLINE_EXCEEDED: v=1 then v=1",
                                               "DEADLINE_EXCEEDED: none then v=1",
                                               "DEADLINE_EXCEEDED: none then none"));
  }
}

// Writes 1 once, and after `gap` writes 2 until that is acknowledged.
std::set<std::string> ValuesAfterTwoWrites(Duration gap, const Write& first, const Write& second) {
  return OutcomesOf([&](Env& env, const Client& db, Storage& storage) {
    storage.Load(Update(kRow, Value(0)));
    const bool acknowledged = db.Execute("first", first).ok();
    // A conditional write gets its timestamp when it lands.
    const bool may_land_later = !acknowledged && first.mutation().if_row() != Mutation::ANY;
    env.Sleep(may_land_later ? kPastEveryLateWrite : gap).IgnoreError();
    while (!db.Execute("second", second).ok()) {
    }
    env.Sleep(kPastEveryLateWrite).IgnoreError();
    return Show(storage.Find(kRow));
  });
}

TEST(Faults, ALaterWriteLosesOnlyWithinTheSkewOfTheCoordinators) {
  const Write one = Update(kRow, Value(1));
  const Write two = Update(kRow, Value(2));
  EXPECT_THAT(ValuesAfterTwoWrites({}, one, two), UnorderedElementsAre("v=1", "v=2"));
  EXPECT_THAT(ValuesAfterTwoWrites(2 * kMaxCoordinatorSkew, one, two), UnorderedElementsAre("v=2"));
}

TEST(Faults, ConditionalWritesKeepTheirOrderOnlyAmongThemselves) {
  const Write one = Update(kRow, Value(1));
  const Write two = Update(kRow, Value(2)).IfExists();
  EXPECT_THAT(ValuesAfterTwoWrites({}, Write(one).IfExists(), two), UnorderedElementsAre("v=2"));
  EXPECT_THAT(ValuesAfterTwoWrites({}, one, two), UnorderedElementsAre("v=1", "v=2"));
}

TEST(Faults, ADriversRetryIsRefusedByItsOwnFirstTry) {
  const Probe insert = [](Env&, const Client& db, Storage& storage) {
    const absl::Status status = db.Execute("insert", Insert(kRow, Value(1)).IfNotExists());
    return absl::IsFailedPrecondition(status) ? "refused, " + Show(storage.Find(kRow)) : "other";
  };
  EXPECT_THAT(OutcomesOf(insert, {}, Retries::kOfAnyWrite),
              UnorderedElementsAre("refused, v=1", "other"));
}

TEST(Faults, ANewTableIsUnknownToSomeCoordinatorsOnlyForAWhile) {
  const auto outcomes = OutcomesOf([](Env& env, const Client& db, Storage& storage) {
    while (!storage.HasTable("ks.new")) db.CreateTable("create", "ks.new").IgnoreError();
    const auto look = [&](const Label& label) {
      const bool missing = absl::IsNotFound(db.Execute(label, Insert({"ks.new", "p"})));
      const auto tables = db.ListTables(label, "ks");
      return missing ? "missing" : tables.ok() && tables->size() == 1 ? "unlisted" : "there";
    };
    const std::string at_once = look("at once");
    env.Sleep(ServerOptions().max_schema_lag).IgnoreError();
    return Concat(at_once, " then ", look("later"));
  });
  EXPECT_THAT(outcomes, UnorderedElementsAre("there then there", "missing then there",
                                             "unlisted then there"));
}

TEST(Faults, ALateWriteNeverReachesAnotherTableOfTheSameName) {
  const auto outcomes = OutcomesOf([](Env& env, const Client& db, Storage& storage) {
    db.Execute("write", Insert(kRow, Value(1))).IgnoreError();
    while (storage.HasTable(kTable)) db.DropTable("drop", kTable).IgnoreError();
    storage.CreateTable(kTable);
    const bool late = !storage.settled();
    env.Sleep(kPastEveryLateWrite).IgnoreError();
    return Concat(late ? "late, " : "", Show(storage.Find(kRow)));
  });
  EXPECT_THAT(outcomes, UnorderedElementsAre("none", "late, none"));
}

TEST(Faults, ALateDropTakesTheTableThatHasTheNameThen) {
  const auto outcomes = OutcomesOf([](Env& env, const Client& db, Storage& storage) {
    const absl::Status first = db.DropTable("drop", kTable);
    while (!db.DropTable("drop again", kTable).ok()) {
    }
    while (!storage.HasTable(kTable)) db.CreateTable("create", kTable).IgnoreError();
    return Aftermath(env, first, storage,
                     [&] { return storage.HasTable(kTable) ? "there" : "gone"; });
  });
  EXPECT_THAT(outcomes,
              IsSupersetOf({"OK: there then there", "DEADLINE_EXCEEDED: there then gone"}));
}

TEST(Faults, ALoggedBatchIsSeenInPartButEndsWholeOrAbsentDespiteCrashes) {
  const std::vector<Write> batch = {Insert({kTable, "a"}), Insert({kTable, "b"})};
  bool seen_in_part = false;
  const auto outcomes = OutcomesOf(
      [&](Env& env, const Client& db, Storage& storage) {
        Task watcher = env.Spawn("watcher", [&] {
          if (env.Sleep(std::chrono::milliseconds(50)).ok()) {
            seen_in_part |= storage.CountRows(kTable) == 1;
          }
        });
        if (db.ExecuteBatch("batch", batch).ok()) {
          EXPECT_EQ(storage.CountRows(kTable), 2);
        }
        while (env.Sleep(kPastEveryLateWrite).ok() && !storage.settled()) {
        }
        return Concat(storage.CountRows(kTable));
      },
      Crashes("cassandra"));
  EXPECT_TRUE(seen_in_part);
  EXPECT_THAT(outcomes, UnorderedElementsAre("0", "2"));
}

TEST(Faults, CompareAndSetHasOneWinnerPerValue) {
  const auto outcomes = OutcomesOf(
      [](Env& env, const Client& db, Storage& storage) {
        storage.Load(Update(kRow, Value(0)));
        bool in_sequence = true;
        storage.OnRowChange([&](const RowChange& change) {
          in_sequence &= change.after->cells.Int("v") == *change.before->cells.Int("v") + 1;
        });
        TaskGroup rivals(env);
        for (const char* name : {"a", "b", "c"}) {
          rivals.Spawn(name, [&] {
            for (int v = 0; v < 2; ++v) {
              db.Execute("increment", Update(kRow, Value(v + 1)).If(Value(v))).IgnoreError();
            }
          });
        }
        rivals.Join().IgnoreError();
        env.Sleep(kPastEveryLateWrite).IgnoreError();
        return in_sequence ? "in sequence" : "out of sequence";
      },
      Delays() | ClockJumps("cassandra"));
  EXPECT_THAT(outcomes, UnorderedElementsAre("in sequence"));
}

// Writes 1 and then 2 over 0, waits, and reads.
std::set<std::string> ReadsAfter(Duration wait, Consistency consistency) {
  return OutcomesOf([&](Env& env, const Client& db, Storage& storage) -> std::string {
    storage.Load(Update(kRow, Value(0)));
    for (const int v : {1, 2}) {
      if (!db.Execute("write", Update(kRow, Value(v)).At(10 + v)).ok()) return "error";
    }
    env.Sleep(wait).IgnoreError();
    const auto row = db.Get("read", kRow, consistency);
    return row.ok() ? Show(*row) : "error";
  });
}

TEST(Faults, OnlyASingleReplicaReadIsStaleAndOnlyForAWhile) {
  EXPECT_THAT(ReadsAfter({}, Consistency::kOne),
              UnorderedElementsAre("v=0", "v=1", "v=2", "error"));
  EXPECT_THAT(ReadsAfter({}, Consistency::kQuorum), UnorderedElementsAre("v=2", "error"));
  EXPECT_THAT(ReadsAfter(kPastEveryLateWrite, Consistency::kOne),
              UnorderedElementsAre("v=2", "error"));
}

}  // namespace
}  // namespace detsim::cassandra
