#include "operator.h"

#include <algorithm>
#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <utility>

#include "detsim/scenarios/perform.h"
#include "detsim/status_macros.h"
#include "stored.h"

namespace detsim::backfill {
namespace {

constexpr CallOptions kPatient{.timeout = std::chrono::seconds(30)};

// One operation's requests to its server.
class Session {
 public:
  Session(Env& env, Replies* replies, std::uint32_t id, const Op& op)
      : server_(env, ServerName(op.server()), kPort), replies_(replies), id_(id), op_(op) {}

  absl::Status Write() const {
    auto request = ItemRequest<WriteItem>();
    if (op_.kind() == Op::PUT_ITEM) request.set_attributes(Concat(*item().attributes, ",op=", id_));
    return Ask(kWriteItem, request);
  }

  absl::Status Get() const { return Ask(kGetItem, ItemRequest<GetItem>()); }

  absl::Status Add() const { return Ask(kAddIndex, AddRequest()); }

  absl::Status Delete() const { return Ask(kDeleteIndex, IndexRequest<DeleteIndex>()); }

  absl::Status Query() const {
    auto request = IndexRequest<ReadIndex>();
    if (const std::string key = KeyToQuery(op_); !key.empty()) request.set_key(key);
    return Ask(kReadIndex, request);
  }

  absl::Status Ttl() const {
    auto request = TableRequest<EnableTtl>();
    request.set_attribute("expires");
    return Ask(kEnableTtl, request);
  }

  absl::Status Malformed() const {
    if (op_.flaw() == Op::NO_TTL_ATTRIBUTE) return AskInVain(kEnableTtl, TableRequest<EnableTtl>());
    if (op_.flaw() >= Op::EMPTY_PARTITION) {
      auto write = ItemRequest<WriteItem>();
      write.set_partition(op_.flaw() == Op::EMPTY_PARTITION ? "" : "p:0");
      write.set_attributes(*item().attributes);
      return AskInVain(kWriteItem, write);
    }
    AddIndex add = AddRequest();
    if (op_.flaw() == Op::NAMELESS_INDEX) add.clear_name();
    if (op_.flaw() == Op::KEYLESS_INDEX) add.clear_attribute();
    if (op_.flaw() == Op::EMPTY_INDEX_ID) add.clear_id();
    if (op_.flaw() == Op::ODD_INDEX_ID) add.set_id("1_e1");
    return AskInVain(kAddIndex, add);
  }

  absl::Status Stop() const { return Command(kStopWorker, StopWorker(), std::nullopt); }

  absl::Status Start() const {
    StartWorker request;
    if (op_.scoped()) request.set_scope(AccountName(op_.account()));
    return Command(kStartWorker, request, request.scope());
  }

 private:
  Item item() const { return NumberedItem(op_.item(), op_.colour()); }

  template <class Request>
  Request TableRequest() const {
    Request request;
    request.set_account(AccountName(op_.has_intruder() ? op_.intruder() : op_.account()));
    request.set_table(TableName(op_.account()));
    return request;
  }

  template <class Request>
  Request ItemRequest() const {
    auto request = TableRequest<Request>();
    request.set_partition(item().partition);
    request.set_sort(item().sort);
    return request;
  }

  template <class Request>
  Request IndexRequest() const {
    auto request = TableRequest<Request>();
    request.set_name(IndexName(AttributeOf(op_)));
    return request;
  }

  AddIndex AddRequest() const {
    auto request = IndexRequest<AddIndex>();
    request.set_attribute(std::string(AttributeOf(op_)));
    request.set_id(Concat(id_));
    return request;
  }

  template <class Request>
  absl::Status AskInVain(const Method<Request, Done>& method, const Request& request) const {
    absl::Status status = server_.Call(method, request, kPatient).status();
    if (replies_) replies_->JudgeMalformed(Op::Flaw_Name(op_.flaw()), status);
    return status;
  }

  template <class Request, class Reply>
  absl::Status Ask(const Method<Request, Reply>& method, const Request& request) const {
    const Replies::Judge<Reply> judge = replies_ ? replies_->Expect(request) : nullptr;
    const absl::StatusOr<Reply> answer = server_.Call(method, request, kPatient);
    if (judge) judge(answer);
    return answer.status();
  }

  template <class Request>
  absl::Status Command(const Method<Request, Done>& method, const Request& request,
                       std::optional<std::string> scope) const {
    std::function<void()> acknowledged = [] {};
    if (replies_)
      acknowledged = replies_->workers().Command(ServerName(op_.server()), std::move(scope));
    DETSIM_RETURN_IF_ERROR(server_.Call(method, request, kPatient).status());
    acknowledged();
    return absl::OkStatus();
  }

  const RpcClient server_;
  Replies* const replies_;
  const std::uint32_t id_;
  const Op& op_;
};

}  // namespace

absl::Status Perform(Env& env, Replies* replies, std::uint32_t id, const Op& op) {
  const Session session(env, replies, id, op);
  switch (op.kind()) {
    case Op::REBUILD_INDEX:
      session.Delete().IgnoreError();
      return session.Add();
    case Op::ADD_INDEX:
      return session.Add();
    case Op::DELETE_INDEX:
      return session.Delete();
    case Op::STOP_WORKER:
      return session.Stop();
    case Op::START_WORKER:
      return session.Start();
    case Op::ENABLE_TTL:
      return session.Ttl();
    case Op::MALFORMED:
      return session.Malformed();
    case Op::GET_ITEM:
      return session.Get();
    case Op::QUERY_INDEX:
      return session.Query();
    default:
      return session.Write();
  }
}

void PerformWorkload(Env& env, Replies& replies, const Workload& workload) {
  PerformInTasks<Op>(env, workload, [&](const Operation& operation) {
    Perform(env, &replies, operation.id, operation.As<Op>()).IgnoreError();
  });
}

void Audit(Sim& sim, Env& env, Replies& replies, const cassandra::Storage& storage,
           const Goals& goals) {
  Op op;
  const auto require = [&](Op::Kind kind, std::string_view what) {
    op.set_kind(kind);
    RequireServed(sim, env, kMaxFaultLength, what, [&] {
      // `replies` has judged a refusal. A deletion that timed out can still be at work.
      const absl::Status status = Perform(env, &replies, 0, op);
      return IsRefusal(status) ? absl::OkStatus() : status;
    });
  };
  require(Op::START_WORKER, "starting a recovery worker");
  AwaitGoals(sim, env, goals);

  op.set_colour(Op::NO_COLOUR);
  for (const Index& index : StoredIndexes(storage)) {
    op.set_account(AccountNumber(OwnerOf(storage, index.table)));
    op.set_by_size(index.name == IndexName("size"));
    require(Op::QUERY_INDEX, "reading " + Describe(index));
  }
  require(Op::PUT_ITEM, "writing an item");
  require(Op::GET_ITEM, "reading an item");
}

void AuditIndexChanges(Sim& sim, Env& env, Replies& replies, const Workload& workload,
                       const Goals& goals) {
  std::uint32_t id = 0;
  bool changes_indexes = false;
  for (const Operation& operation : workload.operations) {
    id = std::max(id, operation.id);
    const Op::Kind kind = operation.As<Op>().kind();
    changes_indexes |=
        kind == Op::ADD_INDEX || kind == Op::DELETE_INDEX || kind == Op::REBUILD_INDEX;
  }
  if (!changes_indexes) return;
  const auto require = [&](Op::Kind kind, std::string_view what) {
    Op op;
    op.set_kind(kind);
    RequireServed(sim, env, kMaxFaultLength, what, [&] {
      // `replies` has judged NOT_FOUND, which a deletion that timed out can have caused.
      const absl::Status status = Perform(env, &replies, ++id, op);
      return absl::IsNotFound(status) ? absl::OkStatus() : status;
    });
  };
  require(Op::REBUILD_INDEX, "adding an index");
  AwaitGoals(sim, env, goals);
  require(Op::QUERY_INDEX, "reading a new index");
  require(Op::DELETE_INDEX, "deleting an index");
}

}  // namespace detsim::backfill
