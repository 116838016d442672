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

struct Connection::Subscription {
  Subscription(Env& env, std::uint32_t connection, Listener listener)
      : inbox(env), server(env, /*port=*/0) {
    server.Handle(kNotify, [this, connection](const Notification& notification) {
      // The port may have belonged to an earlier connection.
      if (notification.connection() == connection) inbox.Put(notification);
    });
    fetching = env.Spawn("fetcher", [this] { server.Run().IgnoreError(); });
    listening = env.Spawn("listener", [this, &env, listener = std::move(listener)] {
      while (env.Interruption().ok()) {
        if (const absl::StatusOr<Notification> next = inbox.Take(); next.ok()) listener(*next);
      }
    });
  }

  Inbox inbox;
  RpcServer server;
  Task fetching;
  Task listening;
};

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
  return rpc_.Call(method, request, {.timeout = kCallTimeout, .writes = writes});
}

absl::Status Connection::Subscribe(Listener listener) {
  subscription_ = std::make_unique<Subscription>(env_, id_, std::move(listener));
  DETSIM_RETURN_IF_ERROR(subscription_->server.status());
  jmx::Subscribe request;
  request.set_host(std::string(env_.node_name()));
  request.set_port(subscription_->server.address().port);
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
