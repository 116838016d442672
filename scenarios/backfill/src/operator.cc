#include "operator.h"

#include <chrono>
#include <string>

#include "detsim/scenarios/perform.h"

namespace detsim::backfill {
namespace {

constexpr CallOptions kPatient{.timeout = std::chrono::seconds(30)};

absl::Status PerformWrite(const RpcClient& server, std::uint32_t id, const Op& op) {
  const Item item = NumberedItem(op.item(), op.colour());
  WriteItem request;
  request.set_account(AccountName(op.account()));
  request.set_table(TableName(op.account()));
  request.set_partition(item.partition);
  request.set_sort(item.sort);
  if (op.kind() == Op::PUT_ITEM) request.set_attributes(Concat(*item.attributes, ",op=", id));
  return server.Call(kWriteItem, request, kPatient).status();
}

template <class Request>
Request IndexRequest(const Op& op) {
  Request request;
  request.set_account(AccountName(op.account()));
  request.set_table(TableName(op.account()));
  request.set_name(IndexName(AttributeOf(op)));
  return request;
}

}  // namespace

absl::Status Perform(Env& env, std::uint32_t id, const Op& op) {
  const RpcClient server(env, ServerName(op.server()), kPort);
  switch (op.kind()) {
    case Op::REBUILD_INDEX:
      server.Call(kDeleteIndex, IndexRequest<DeleteIndex>(op), kPatient).IgnoreError();
      [[fallthrough]];
    case Op::ADD_INDEX: {
      auto request = IndexRequest<AddIndex>(op);
      request.set_attribute(std::string(AttributeOf(op)));
      request.set_id(Concat(id));
      return server.Call(kAddIndex, request, kPatient).status();
    }
    case Op::DELETE_INDEX:
      return server.Call(kDeleteIndex, IndexRequest<DeleteIndex>(op), kPatient).status();
    case Op::STOP_WORKER:
      return server.Call(kStopWorker, {}, kPatient).status();
    case Op::START_WORKER: {
      StartWorker request;
      if (op.scoped()) request.set_scope(AccountName(op.account()));
      return server.Call(kStartWorker, request, kPatient).status();
    }
    default:
      return PerformWrite(server, id, op);
  }
}

void PerformWorkload(Env& env, const Workload& workload) {
  PerformInTasks<Op>(env, workload, [&env](const Operation& operation) {
    Perform(env, operation.id, operation.As<Op>()).IgnoreError();
  });
}

void StartUnscopedWorker(Env& env) {
  Op start;
  start.set_kind(Op::START_WORKER);
  while (!Perform(env, 0, start).ok()) {
  }
}

}  // namespace detsim::backfill
