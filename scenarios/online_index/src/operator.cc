#include "operator.h"

#include <algorithm>

#include "detsim/scenarios/perform.h"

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

}  // namespace

void PerformWorkload(Env& env, Checks& checks, const Workload& run) {
  PerformInTasks<workload::Op>(
      env, run, [&](const Operation& operation) { Perform(env, checks, operation).IgnoreError(); });
}

}  // namespace detsim::online_index
