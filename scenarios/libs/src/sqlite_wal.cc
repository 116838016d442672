// SQLite in WAL mode with a writer, a reader and checkpoints, under kills and power loss.

#include <string>
#include <thread>

#include "detsim/scenario.h"
#include "recovering_node.h"
#include "sqlite_connection.h"

namespace detsim::sqlite_wal_scenario {
namespace {

constexpr int kCommits = 8;
constexpr int kReads = 4;

class Ledger {
 public:
  Ledger(Sim& sim, std::string_view synchronous) : sim_(sim), synchronous_(synchronous) {}

  // One life of the process.
  void Run() {
    SqliteConnection writer(sim_, synchronous_);
    if (writer.Execute("PRAGMA journal_mode = WAL") != "wal")
      sim_.Fail("database-is-intact", "no WAL");
    writer.Execute(
        "PRAGMA wal_autocheckpoint = 10; BEGIN; CREATE TABLE IF NOT EXISTS debit(amount);"
        "CREATE TABLE IF NOT EXISTS credit(amount, notes); COMMIT");
    sim_.Sometimes("recovered acknowledged commits", acknowledged_ > 0);
    Audit(writer);
    {
      const std::jthread reading([&] {
        SqliteConnection reader(sim_, synchronous_);
        for (int i = 0; i < kReads; ++i) Audit(reader);
      });
      for (; acknowledged_ < kCommits; ++acknowledged_) {
        writer.Execute(Concat("BEGIN IMMEDIATE; INSERT INTO debit VALUES(", acknowledged_,
                              "); INSERT INTO credit VALUES(", acknowledged_,
                              ", zeroblob(3000)); COMMIT"));
      }
    }
    const std::string integrity = writer.Execute("PRAGMA integrity_check");
    if (integrity != "ok") sim_.Fail("database-is-intact", integrity);
  }

 private:
  void Audit(SqliteConnection& connection) {
    const int expected = acknowledged_;
    connection.Execute("BEGIN");
    const std::string debits = connection.Execute("SELECT count(DISTINCT amount) FROM debit");
    const std::string credits = connection.Execute("SELECT count(DISTINCT amount) FROM credit");
    connection.Execute("COMMIT");
    if (debits != credits) {
      sim_.Fail("commits-are-atomic", Concat(debits, " debits go with ", credits, " credits"));
    }
    if (std::stoi(debits) < expected) {
      sim_.Fail("acknowledged-commits-survive", Concat(debits, " of ", expected, " are there"));
    }
  }

  Sim& sim_;
  const std::string_view synchronous_;
  int acknowledged_ = 0;  // As the writer's client would remember it.
};

void Build(Sim& sim, const RunInput& input) {
  Ledger& ledger = sim.Make<Ledger>(sim, input.variant == "sync-normal" ? "NORMAL" : "FULL");
  AddRecoveringNode(sim, "ledger", "commits-finish", [&ledger] { ledger.Run(); });
  sim.Allow((PowerLosses() | Crashes() | Stalls()).UpTo(std::chrono::seconds(1)));
}

const RegisterScenario kScenario({
    .name = "sqlite-wal",
    .summary = "SQLite in WAL mode with a writer, a reader and checkpoints, under power loss",
    .variants =
        {{"fixed", "reference", {}, "synchronous=FULL"},
         {"sync-normal", "constructed", {"acknowledged-commits-survive"}, "synchronous=NORMAL"}},
    .build = Build,
});

}  // namespace
}  // namespace detsim::sqlite_wal_scenario
