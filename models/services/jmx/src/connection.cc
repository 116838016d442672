#include "detsim/jmx/connection.h"

#include <chrono>
#include <utility>

#include "detsim/status_macros.h"
#include "inbox.h"
#include "methods.h"

namespace detsim::jmx {
namespace {

constexpr Duration kCallTimeout = std::chrono::minutes(1);

}  // namespace

Event EventOf(const Notification& notification) {
  switch (notification.kind()) {
    case Notification::START:
    case Notification::STARTED:
      return Event::kStart;
    case Notification::SUCCESS:
    case Notification::SESSION_SUCCESS:
      return Event::kSuccess;
    case Notification::ERROR:
    case Notification::ABORT:
    case Notification::SESSION_FAILED:
      return Event::kFailure;
    case Notification::COMPLETE:
    case Notification::FINISHED:
      return Event::kComplete;
    default:
      return Event::kOther;
  }
}

absl::StatusOr<std::unique_ptr<Connection>> Connection::Open(Env& env, std::string_view host,
                                                             Duration timeout) {
  const RpcClient rpc(env, host, kPort);
  DETSIM_ASSIGN_OR_RETURN(const Connected connected,
                          rpc.Call(kConnect, Connect(), {.timeout = timeout, .writes = false}));
  return std::make_unique<Connection>(env, host, rpc, connected.connection());
}

Connection::Connection(Env& env, std::string_view host, const RpcClient& rpc, std::uint32_t id)
    : env_(env), host_(host), rpc_(rpc), id_(id) {}

Connection::~Connection() {
  Disconnect disconnect;
  disconnect.set_connection(id_);
  rpc_.Send(kDisconnect, disconnect, {.writes = false}).IgnoreError();
}

template <class Request, class Reply>
absl::StatusOr<Reply> Connection::Invoke(const Method<Request, Reply>& method, Request request,
                                         bool writes) {
  request.mutable_call()->set_connection(id_);
  request.mutable_call()->set_number(++calls_);
  absl::StatusOr<Reply> reply =
      rpc_.Call(method, request, {.timeout = kCallTimeout, .writes = writes});
  if (!reply.ok()) env_.Log(Severity::kDebug, kLogCallFailed, method.name.text());
  return reply;
}

absl::Status Connection::Subscribe(Listener listener) {
  DETSIM_ASSIGN_OR_RETURN(Socket socket, env_.Bind());
  jmx::Subscribe request;
  request.set_host(std::string(env_.node_name()));
  request.set_port(socket.address().port);
  listening_ = env_.Spawn("listener", [this, inbox = Inbox(env_, std::move(socket), id_),
                                       listener = std::move(listener)]() mutable {
    for (auto next = inbox.Take(); next.ok(); next = inbox.Take()) {
      listener(*next);
      if (EventOf(*next) != Event::kSuccess) continue;
      env_.Log(Severity::kDebug, kLogSuccessDelivered, id_, " ", next->command(),
               env_.Interruption().ok() ? "" : kLogDisconnected);
    }
  });
  return Invoke(kSubscribe, std::move(request), /*writes=*/false).status();
}

absl::StatusOr<std::uint32_t> Connection::TriggerRepair(std::uint32_t segment) {
  jmx::TriggerRepair request;
  request.set_segment(segment);
  DETSIM_ASSIGN_OR_RETURN(const Triggered reply,
                          Invoke(kTriggerRepair, std::move(request), /*writes=*/true));
  return reply.command();
}

absl::StatusOr<Activity> Connection::Inspect() {
  return Invoke(kInspect, jmx::Inspect(), /*writes=*/false);
}

absl::Status Connection::CancelRepairs() {
  return Invoke(kCancelRepairs, jmx::CancelRepairs(), /*writes=*/true).status();
}

}  // namespace detsim::jmx
