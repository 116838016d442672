#ifndef DETSIM_ONLINE_INDEX_TESTS_STORY_H_
#define DETSIM_ONLINE_INDEX_TESTS_STORY_H_

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "checks.h"
#include "cluster.h"
#include "detsim/online_index/items.h"
#include "detsim/sim.h"
#include "operator.h"
#include "stored.h"
#include "variants.h"

namespace detsim::online_index {

using std::chrono::minutes;
using std::chrono::seconds;

// `count` items of each of the colours, all of size 1.
inline std::vector<Item> ItemsOf(const std::vector<workload::Value>& colours, int count = 1) {
  std::vector<Item> items;
  workload::Values values;
  values.set_size(workload::ONE);
  for (const workload::Value colour : colours) {
    values.set_colour(colour);
    for (int i = 0; i < count; ++i) items.push_back(NumberedItem(items.size(), values));
  }
  return items;
}

struct Plot {
  std::string_view variant = "fixed";
  std::uint32_t nodes = 2;
  std::uint32_t shards = 2;
  std::uint32_t page_size = Config().page_size;
  std::optional<CreateTable> table = CreateTable();
  std::vector<Item> items;
};

// A cluster with upstream's sizes and timers, driven step by step under the safety checks.
struct Story {
  explicit Story(const Plot& plot = {})
      : storage(AddCassandra(sim)),
        config{.nodes = NodeNames(plot.nodes), .shards = plot.shards, .page_size = plot.page_size} {
    const Behaviour behaviour = BehaviourIn(Variants(), plot.variant);
    if (plot.table) LoadTable(storage, *plot.table, plot.items, behaviour);
    for (std::uint32_t i = 0; i < plot.nodes; ++i) AddServer(sim, i, config, behaviour);
    checks = &sim.Make<Checks>(sim, storage, config.nodes);
    sim.AddNode("client", [](Env&) {});
    sim.RunFor(seconds(1));
  }

  template <class Request, class Reply>
  absl::StatusOr<Reply> Call(const Method<Request, Reply>& method, const Request& request,
                             std::uint32_t node = 0) {
    auto& answer = sim.Make<std::optional<absl::StatusOr<Reply>>>();
    sim.node("client").Spawn("call", [&, method, request, node](Env& env) {
      if constexpr (requires { checks->Expect(request); }) {
        if (StoredSchema(storage).version() > 0) {
          answer = Ask(env, *checks, node, method, request);
          return;
        }
      }
      answer = Ask(env, node, method, request);
    });
    sim.RunUntil([&] { return answer.has_value(); }, minutes(1));
    return answer.value_or(absl::AbortedError("the run has failed"));
  }

  // Sends a write, and returns where its answer will be.
  const std::optional<absl::Status>& BeginWrite(workload::Op::Kind kind, std::uint32_t item,
                                                workload::Value colour = workload::ABSENT,
                                                workload::Value size = workload::ABSENT) {
    workload::Op op;
    op.set_kind(kind);
    op.set_item(item);
    op.mutable_values()->set_colour(colour);
    op.mutable_values()->set_size(size);
    auto& answer = sim.Make<std::optional<absl::Status>>();
    sim.node("client").Spawn("write", [this, &answer,
                                       write = WriteRequest(++writes, op)](Env& env) {
      const bool exists = StoredSchema(storage).version() > 0;
      answer = (exists ? Ask(env, *checks, 0, kWriteItem, write) : Ask(env, 0, kWriteItem, write))
                   .status();
    });
    return answer;
  }

  absl::Status Await(const std::optional<absl::Status>& answer) {
    sim.RunUntil([&] { return answer.has_value(); }, minutes(1));
    return answer.value_or(absl::AbortedError("the run has failed"));
  }

  absl::Status Put(std::uint32_t item, workload::Value colour,
                   workload::Value size = workload::ABSENT) {
    return Await(BeginWrite(workload::Op::PUT_ITEM, item, colour, size));
  }
  absl::Status Update(const UpdateTable& request) { return Call(kUpdateTable, request).status(); }
  absl::Status Create(std::uint32_t index = 0, workload::Keys keys = workload::COLOUR) {
    return Update(CreateIndexRequest(index, keys));
  }
  absl::Status Delete(std::uint32_t index = 0) { return Update(DeleteIndexRequest(index)); }

  // Creates the index, and leaves time for its build.
  void Build(std::uint32_t index = 0, workload::Keys keys = workload::COLOUR) {
    EXPECT_EQ(Create(index, keys), absl::OkStatus());
    sim.RunFor(seconds(20));
  }

  // Of the first global index: "ACTIVE", or "CREATING, backfilling".
  std::string StatusOn(std::uint32_t node = 0) {
    const absl::StatusOr<TableDescription> table = Call(kDescribeTable, {}, node);
    if (!table.ok()) return table.status().ToString();
    if (table->global_indexes().empty()) return "no index";
    const TableDescription::GlobalIndex& index = table->global_indexes(0);
    return Concat(TableDescription::Status_Name(index.status()),
                  index.backfilling() ? ", backfilling" : "");
  }

  absl::StatusOr<Items> Scan(const std::string& index = IndexName(0)) {
    ReadIndex request;
    request.set_name(index);
    return Call(kReadIndex, request);
  }
  int IndexRows(const std::string& index = IndexName(0)) {
    return Scan(index).value().items_size();
  }

  template <class Trap>
  [[nodiscard]] bool RunUntilCaught(const Trap& trap) {
    return sim.RunUntil([&] { return trap.caught() > 0; }, minutes(2));
  }

  // Lets the cluster settle, and returns the invariant that fails, or "none".
  std::string Ending() {
    sim.RunFor(seconds(5));
    RequireGoals(sim, LivenessGoals(storage, config.nodes));
    return sim.Run().failure.value_or(Failure{.invariant = "none"}).invariant;
  }

  Sim sim;
  cassandra::Storage& storage;
  Config config;
  Checks* checks = nullptr;
  std::uint32_t writes = 0;
};

}  // namespace detsim::online_index

#endif  // DETSIM_ONLINE_INDEX_TESTS_STORY_H_
