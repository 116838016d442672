#ifndef DETSIM_BACKFILL_TESTS_STORY_H_
#define DETSIM_BACKFILL_TESTS_STORY_H_

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "checks.h"
#include "cluster.h"
#include "detsim/sim.h"
#include "operator.h"
#include "stored.h"
#include "variants.h"

namespace detsim::backfill {

using std::chrono::milliseconds;
using std::chrono::minutes;
using std::chrono::seconds;

// A cluster with upstream's sizes and timers, driven step by step.
struct Story {
  explicit Story(std::uint32_t accounts = 1, std::optional<std::uint64_t> noise = std::nullopt)
      : sim(noise ? Sim(*noise) : Sim()), storage(AddCassandra(sim)) {
    for (std::uint32_t account = 0; account < accounts; ++account) LoadAccount(storage, account);
    sim.AddNode("client", [](Env&) {});
  }

  void AddChecks() { replies = &AddSafetyChecks(sim, storage); }

  // Servers are numbered in the order they are added.
  Node AddServer(const Behaviour& behaviour, const Config& config = {}) {
    return backfill::AddServer(sim, servers++, config, behaviour);
  }

  // Sends `op`, and returns where its answer will be.
  const std::optional<absl::Status>& Begin(const Op& op) {
    auto& answer = sim.Make<std::optional<absl::Status>>();
    sim.RunFor(milliseconds(1));
    const std::uint32_t id = ++operations;
    sim.node("client").Spawn(
        "op", [this, &answer, id, op](Env& env) { answer = Perform(env, replies, id, op); });
    return answer;
  }

  absl::Status Do(const Op& op) {
    const std::optional<absl::Status>& answer = Begin(op);
    sim.RunUntil([&] { return answer.has_value(); });
    return answer.value_or(absl::AbortedError("the run has failed"));
  }

  template <class Trap>
  [[nodiscard]] bool RunUntilCaught(const Trap& trap) {
    return sim.RunUntil([&] { return trap.caught() > 0; }, minutes(10));
  }

  // Of the only index.
  Index index() const { return StoredIndexes(storage).at(0); }
  std::size_t index_rows() const { return storage.CountRows(DataTableOf(storage, index())); }

  std::vector<std::string> DataTables() const {
    std::vector<std::string> tables = storage.Tables();
    std::erase_if(tables, [](auto& table) { return !DataTableName::Parse(LocalName(table)); });
    return tables;
  }

  // Lets the cluster settle, and returns the invariant that fails, or "none".
  std::string Ending() {
    RequireGoals(sim, LivenessGoals(storage));
    const Verdict& verdict = sim.Run();
    return verdict.failure ? verdict.failure->invariant : "none";
  }

  Sim sim;
  cassandra::Storage& storage;
  Replies* replies = nullptr;
  std::uint32_t servers = 0;
  std::uint32_t operations = 0;
};

struct Target {
  std::uint32_t server = 0;
  std::uint32_t account = 0;
  std::uint32_t item = 0;
  Op::Colour colour = Op::RED;
  bool by_size = false;
};

inline Op MakeOp(Op::Kind kind, const Target& target = {}) {
  Op op;
  op.set_kind(kind);
  op.set_server(target.server);
  op.set_account(target.account);
  op.set_item(target.item);
  op.set_colour(target.colour);
  op.set_by_size(target.by_size);
  return op;
}

}  // namespace detsim::backfill

#endif  // DETSIM_BACKFILL_TESTS_STORY_H_
