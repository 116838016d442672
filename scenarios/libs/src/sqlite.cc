// SQLite with two connections that move money between accounts, under power loss.

#include <array>
#include <string>
#include <thread>

#include "detsim/scenario.h"
#include "recovering_node.h"
#include "sqlite_connection.h"

namespace detsim::sqlite_scenario {
namespace {

constexpr int kAccounts = 6;
constexpr int kOpeningBalance = 100;
constexpr int kTransfersEach = 3;

class Bank {
 public:
  Bank(Sim& sim, std::string_view synchronous) : sim_(sim), synchronous_(synchronous) {}

  // One life of the process.
  void Run() {
    SqliteConnection connection(sim_, synchronous_);
    if (connection.Execute("SELECT count(*) FROM sqlite_schema") == "0") OpenAccounts(connection);
    sim_.Sometimes("recovered after transfers", made_[0] + made_[1] > 0);
    Audit(connection);
    {
      const std::jthread first([&] { Transfer(0); });
      const std::jthread second([&] { Transfer(1); });
    }
    Audit(connection);
  }

 private:
  // The notes give each account a page, so that a transfer changes two.
  static void OpenAccounts(SqliteConnection& connection) {
    std::string sql = "BEGIN; CREATE TABLE account(id INTEGER PRIMARY KEY, balance, notes);";
    for (int id = 0; id < kAccounts; ++id) {
      sql += Concat("INSERT INTO account VALUES(", id, ", ", kOpeningBalance, ", zeroblob(3000));");
    }
    connection.Execute(sql + "COMMIT");
  }

  void Transfer(int teller) {
    SqliteConnection connection(sim_, synchronous_);
    for (int& number = made_[teller]; number < kTransfersEach; ++number) {
      const int from = (2 * number + teller) % kAccounts;
      const int to = (from + 1 + number) % kAccounts;
      const int amount = 1 + from;
      connection.Execute(Concat("BEGIN IMMEDIATE; UPDATE account SET balance = balance - ", amount,
                                " WHERE id = ", from, "; UPDATE account SET balance = balance + ",
                                amount, " WHERE id = ", to, "; COMMIT"));
    }
  }

  void Audit(SqliteConnection& connection) {
    const std::string integrity = connection.Execute("PRAGMA integrity_check");
    if (integrity != "ok") sim_.Fail("database-is-intact", integrity);
    const std::string total = connection.Execute("SELECT sum(balance) FROM account");
    if (total == Concat(kAccounts * kOpeningBalance)) return;
    sim_.Fail("total-is-constant",
              Concat("the accounts hold ", total, ", not ", kAccounts * kOpeningBalance));
  }

  Sim& sim_;
  const std::string_view synchronous_;
  std::array<int, 2> made_ = {};
};

void Build(Sim& sim, const RunInput& input) {
  Bank& bank = sim.Make<Bank>(sim, input.variant == "sync-off" ? "OFF" : "FULL");
  AddRecoveringNode(sim, "bank", "transfers-finish", [&bank] { bank.Run(); });
  sim.Allow((PowerLosses() | Stalls()).UpTo(std::chrono::seconds(1)));
}

const RegisterScenario kScenario({
    .name = "sqlite",
    .summary = "SQLite with two connections that move money between accounts, under power loss",
    .variants = {{"fixed", "reference", {}, "synchronous=FULL"},
                 {"sync-off",
                  "constructed",
                  {"database-is-intact", "total-is-constant"},
                  "synchronous=OFF"}},
    .build = Build,
});

}  // namespace
}  // namespace detsim::sqlite_scenario
