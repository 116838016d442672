#include "detsim/online_index/scenario.h"
#include "detsim/scenarios/perform.h"

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <vector>

#include "checks.h"
#include "cluster.h"
#include "variants.h"
#include "workload.h"

namespace detsim::online_index {
namespace {

constexpr Duration kStatusPoll = std::chrono::milliseconds(20);

// As the waiter of an SDK would.
void AwaitActive(Env& env, const workload::Op& op) {
  const auto is_ready = [&](const TableDescription::GlobalIndex& index) {
    return index.name() == IndexName(op.index()) && index.status() == TableDescription::ACTIVE;
  };
  for (std::uint32_t poll = 0; poll < op.polls(); ++poll) {
    env.Sleep(kStatusPoll, "next status poll").IgnoreError();
    const absl::StatusOr<TableDescription> table = Ask(env, op.node(), kDescribeTable, {});
    if (table.ok() &&
        std::any_of(table->global_indexes().begin(), table->global_indexes().end(), is_ready)) {
      return;
    }
  }
}

absl::Status Perform(Env& env, Checks& checks, const Operation& operation) {
  const auto& op = operation.As<workload::Op>();
  switch (op.kind()) {
    case workload::Op::CREATE_INDEX: {
      const UpdateTable request = CreateIndexRequest(op.index(), op.keys());
      absl::Status status = Ask(env, op.node(), kUpdateTable, request).status();
      if (status.ok()) AwaitActive(env, op);
      return status;
    }
    case workload::Op::DELETE_INDEX:
      return Ask(env, op.node(), kUpdateTable, DeleteIndexRequest(op.index())).status();
    case workload::Op::DESCRIBE_TABLE:
      return Ask(env, op.node(), kDescribeTable, {}).status();
    default: {
      const WriteItem request = WriteRequest(operation.id, op);
      return checks.WatchWrite(request,
                               [&] { return Ask(env, op.node(), kWriteItem, request).status(); });
    }
  }
}

void PerformWorkload(Env& env, Checks& checks, const Workload& run) {
  PerformInTasks<workload::Op>(
      env, run, [&](const Operation& operation) { Perform(env, checks, operation).IgnoreError(); });
}

void BuildRun(Sim& sim, const RunInput& input) {
  const auto& setup = input.workload.SetupAs<workload::Setup>();
  const Behaviour behaviour = BehaviourIn(Variants(), input.variant);
  cassandra::Storage& storage = AddCassandra(sim);
  LoadTable(storage, CreateTableRequest(setup.global_index(), setup.local_index()),
            FirstItems(setup), behaviour);
  Config config{.nodes = NodeNames(setup.nodes_size()),
                .shards = setup.extra_shards() + 1,
                .page_size = setup.extra_page_size() + 1};
  for (int node = 0; node < setup.nodes_size(); ++node) {
    config.uptime = std::chrono::milliseconds(setup.nodes(node).uptime_ms());
    AddServer(sim, node, config, behaviour);
  }
  auto& checks = sim.Make<Checks>(sim, storage, config.nodes);
  AddLivenessChecks(sim, storage, config.nodes);
  sim.AddClient("client",
                [&checks, &run = input.workload](Env& env) { PerformWorkload(env, checks, run); });

  // No duplicates: every connection here is TCP.
  sim.Allow((MessageLoss() | Delays() | Partitions() | OneWayPartitions() | Crashes("node-*") |
             Crashes("cassandra") | Pauses("node-*") | Stalls("node-*") | ClockOffsets() |
             ClockJumps() | ClockDrift())
                .UpTo(kLongestFault));
}

}  // namespace

Scenario OnlineIndexScenario() {
  return {
      .name = "online-index",
      .summary = "ScyllaDB Alternator adds and deletes global indexes on a table that is in use",
      .variants = VariantsIn(Variants()),
      .parameters = WorkloadParameters(),
      .sometimes = {"an abandoned build is resumed", "an item is written during a scan",
                    "a build waits for a write in flight", "a build skips an ineligible item",
                    "a scan wraps round its shard", "an index is deleted in mid-build",
                    "an index's name is reused", "two schema changes race",
                    "a base write that timed out has landed", "a restart finishes a logged write",
                    "a restart fences a logged write", "an invalid key is refused",
                    "a deleted index's key takes another type",
                    "a client sees an index backfilling", "a client sees a new index ACTIVE"},
      .workload = OnlineIndexWorkload(),
      .build = BuildRun};
}

}  // namespace detsim::online_index
