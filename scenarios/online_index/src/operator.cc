#include "operator.h"

#include <algorithm>

#include "detsim/scenarios/perform.h"
#include "detsim/status_macros.h"
#include "stored.h"

namespace detsim::online_index {
namespace {

constexpr Duration kStatusPoll = std::chrono::milliseconds(20);

// As the waiter of an SDK would.
void AwaitActive(Env& env, Checks& checks, const workload::Op& op) {
  const auto is_ready = [&](const TableDescription::GlobalIndex& index) {
    return index.name() == IndexName(op.index()) && index.status() == TableDescription::ACTIVE;
  };
  for (std::uint32_t poll = 0; poll < op.polls(); ++poll) {
    env.Sleep(kStatusPoll, "next status poll").IgnoreError();
    const absl::StatusOr<TableDescription> table = Ask(env, checks, op.node(), kDescribeTable, {});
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
      absl::Status status = Ask(env, checks, op.node(), kUpdateTable, request).status();
      if (status.ok()) AwaitActive(env, checks, op);
      return status;
    }
    case workload::Op::DELETE_INDEX:
      return Ask(env, checks, op.node(), kUpdateTable, DeleteIndexRequest(op.index())).status();
    case workload::Op::DESCRIBE_TABLE:
      return Ask(env, checks, op.node(), kDescribeTable, {}).status();
    case workload::Op::GET_ITEM:
      return Ask(env, checks, op.node(), kGetItem, KeyOf(op)).status();
    case workload::Op::QUERY_INDEX:
      return Ask(env, checks, op.node(), kReadIndex, QueryRequest(op)).status();
    case workload::Op::CREATE_TABLE:
      return Ask(env, checks, op.node(), kCreateTable, CreateTableRequest(op.extent())).status();
    case workload::Op::MALFORMED:
      if (op.flaw() < workload::Op::EMPTY_ITEM_KEY || op.flaw() > workload::Op::LARGE_ITEM)
        return Ask(env, checks, op.node(), kUpdateTable, MalformedUpdate(op)).status();
      return Ask(env, checks, op.node(), kWriteItem, MalformedWrite(operation.id, op)).status();
    default:
      return Ask(env, checks, op.node(), kWriteItem, WriteRequest(operation.id, op)).status();
  }
}

}  // namespace

absl::Status EnsureTable(Env& env, Checks& checks, const workload::Setup& setup, Duration limit) {
  if (!setup.client_creates_table()) return absl::OkStatus();
  const CreateTable request = CreateTableRequest(setup.global_index(), setup.local_index());
  return RetryFor(env, limit, [&] {
    absl::Status created = Ask(env, checks, 0, kCreateTable, request).status();
    if (!absl::IsAlreadyExists(created)) return created;
    // No answer has said that every node knows of it.
    for (int node = 0; node < setup.nodes_size(); ++node) {
      DETSIM_RETURN_IF_ERROR(Ask(env, node, kDescribeTable, {}).status());
    }
    return absl::OkStatus();
  });
}

void PerformWorkload(Env& env, Checks& checks, const Workload& run) {
  PerformInTasks<workload::Op>(
      env, run, [&](const Operation& operation) { Perform(env, checks, operation).IgnoreError(); });
}

void Audit(Sim& sim, Env& env, Checks& checks, const cassandra::Storage& storage,
           const Goals& goals, std::uint32_t node) {
  AwaitGoals(sim, env, goals);
  const auto require = [&](std::string_view what, const auto& method, const auto& request) {
    RequireServed(sim, env, goals.within, what, [&] {
      // The checks have judged a refusal. A deletion that timed out can still be at work.
      const absl::Status status = Ask(env, checks, node, method, request).status();
      return IsDefiniteRefusal(status) ? absl::OkStatus() : status;
    });
  };
  require("DescribeTable", kDescribeTable, DescribeTable());
  const Schema schema = StoredSchema(storage);
  for (const Index& index : schema.indexes()) {
    ReadIndex scan;
    scan.set_name(index.name());
    require("reading index " + index.name(), kReadIndex, scan);
  }
  require("writing an item", kWriteItem, WriteRequest(0, {}));
  require("reading an item", kGetItem, NumberedKey(0));
}

void AuditIndexChanges(Sim& sim, Env& env, Checks& checks, const Workload& run,
                       const Goals& goals) {
  const auto changes_indexes = [](const Operation& operation) {
    const workload::Op::Kind kind = operation.As<workload::Op>().kind();
    return kind == workload::Op::CREATE_INDEX || kind == workload::Op::DELETE_INDEX;
  };
  if (std::ranges::none_of(run.operations, changes_indexes)) return;
  // A change whose outcome was unknown may have been made, and is then rightly refused.
  const auto require_change = [&](std::string_view what, const UpdateTable& request) {
    bool may_be_made = false;
    RequireServed(sim, env, goals.within, what, [&] {
      absl::Status status = Ask(env, checks, 0, kUpdateTable, request).status();
      // It has lost a race, perhaps to an earlier try that will lose in turn.
      if (absl::IsAlreadyExists(status)) return status;
      may_be_made = may_be_made || !IsDefiniteRefusal(status);
      return may_be_made && IsDefiniteRefusal(status) ? absl::OkStatus() : status;
    });
  };
  // No operation has this name, and size is a number in every index.
  ReadIndex scan;
  scan.set_name("last");
  UpdateTable change = CreateIndexRequest(0, workload::SIZE);
  change.mutable_index_updates(0)->mutable_create()->set_name(scan.name());
  require_change("creating an index", change);
  AwaitGoals(sim, env, goals);
  RequireServed(sim, env, goals.within, "reading a new index",
                [&] { return Ask(env, checks, 0, kReadIndex, scan).status(); });
  change.Clear();
  change.add_index_updates()->set_remove(scan.name());
  require_change("deleting an index", change);
}

}  // namespace detsim::online_index
