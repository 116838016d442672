#include "detsim/linearizability.h"

#include "detsim/scenario.h"
#include "harness.h"

namespace detsim::cassandra {
namespace {

using Register = RegisterModel<std::string>;

// Reads the row, and tries to replace what it saw.
void RaceForRow(Env& env, History<Register>& history, Consistency reads) {
  const Client client(env, "cassandra", kTimeout, Retries::kNone);
  for (int round = 0; round < 4; ++round) {
    const std::size_t read = history.Call(env.node_name(), Register::Read());
    const absl::StatusOr<std::optional<Row>> row = client.Get("read", kRow, reads);
    if (!row.ok()) continue;
    Register::State seen;
    if (*row)
      (*row)->cells.ForEach([&](std::string_view, std::string_view value) { seen = value; });
    history.Return(read, {seen});

    const std::string mine = Concat(env.node_name(), "-", round);
    const Cells cells = Cells().Set("v", mine);
    const Write write =
        seen ? Update(kRow, cells).If(Cells().Set("v", *seen)) : Insert(kRow, cells).IfNotExists();
    const std::size_t set = history.Call(env.node_name(), Register::CompareAndSet(seen, mine));
    const absl::StatusOr<Outcome> outcome = client.CompareAndSet("set", write);
    if (outcome.ok()) history.Return(set, {.applied = outcome->applied});
    if (absl::IsUnavailable(outcome.status())) history.Discard(set);
  }
}

int SeedsNotLinearizable(Consistency reads) {
  int failed = 0;
  for (std::uint64_t seed = 1; seed <= 200; ++seed) {
    History<Register> history;
    const Verdict verdict = RunSeed(seed, [&](Sim& sim) {
      AddSession(sim, [&](Env& env, const Client&, Storage&) { RaceForRow(env, history, reads); });
      for (const char* name : {"rival-1", "rival-2"}) {
        sim.AddClient(name, [&](Env& env) { RaceForRow(env, history, reads); });
      }
      sim.Allow(MessageLoss() | Delays() | Partitions() | Stalls() | Crashes() | ClockJumps());
    });
    EXPECT_FALSE(verdict.failure);
    failed += history.Check().answer == Linearizability::kYes ? 0 : 1;
  }
  return failed;
}

TEST(CassandraLinearizability, HoldsForCompareAndSetWithQuorumReads) {
  EXPECT_EQ(SeedsNotLinearizable(Consistency::kQuorum), 0);
}

TEST(CassandraLinearizability, FailsWithSingleReplicaReads) {
  EXPECT_GT(SeedsNotLinearizable(Consistency::kOne), 0);
}

}  // namespace
}  // namespace detsim::cassandra
