#include <atomic>
#include <memory>
#include <optional>
#include <stdexcept>

#include "detsim/rpc.h"
#include "rpc_wire.h"

namespace detsim {

struct RpcServer::Incoming {
  Datagram& datagram;
  Stream* stream;  // Where to answer. Null over datagrams.
  std::uint64_t id;
};

struct RpcServer::Route {
  struct Messages {
    std::unique_ptr<Message> request;
    std::unique_ptr<Message> reply;
  };

  ~Route() { Keep(nullptr); }

  // Those of an earlier request if they are free, since their fields have memory already.
  std::unique_ptr<Messages> Take() {
    if (Messages* const kept = spare.exchange(nullptr)) return std::unique_ptr<Messages>(kept);
    auto fresh = std::make_unique<Messages>();
    fresh->request.reset(request_type.New());
    if (reply_type != nullptr) fresh->reply.reset(reply_type->New());
    return fresh;
  }
  void Keep(std::unique_ptr<Messages> messages) {
    messages.reset(spare.exchange(messages.release()));
  }

  std::uint64_t method;
  const Message& request_type;
  const Message* reply_type;
  AnyHandler handler;
  Location where;
  std::atomic<Messages*> spare = nullptr;
};

RpcServer::RpcServer(Env& env, std::uint16_t port, Transport transport)
    : env_(env), transport_(transport) {
  const auto keep = [this](auto opened, auto& kept) {
    status_ = opened.status();
    if (opened.ok()) kept = *std::move(opened);
    address_ = kept.address();
  };
  if (transport == Transport::kStreams) {
    keep(env.Listen(port), listener_);
  } else {
    keep(env.Bind(port), socket_);
  }
}

RpcServer::~RpcServer() = default;

void RpcServer::AddRoute(const Label& method, const Message& request, const Message* reply,
                         AnyHandler handler, Location where) {
  for (const auto& route : routes_) {
    if (route->method == method.hash()) {
      throw std::logic_error(Concat("method '", method.text(), "' already has a handler"));
    }
  }
  routes_.emplace_back(new Route{method.hash(), request, reply, std::move(handler), where});
}

absl::Status RpcServer::Run(Location where) {
  if (!status_.ok()) return status_;
  if (transport_ == Transport::kStreams) {
    return listener_.Serve([&](Stream& stream) { ServeConnection(stream, where); }, where);
  }
  return socket_.Serve([&](Datagram& datagram) { Dispatch(datagram, nullptr, where); }, where);
}

void RpcServer::ServeConnection(Stream& stream, Location where) {
  for (Datagram request; internal::ReadFrame(stream, request, "request", where).ok();) {
    internal::Cause::Of(request) = stream.Adopt();
    Dispatch(request, &stream, where);
  }
}

void RpcServer::Dispatch(Datagram& request, Stream* stream, Location where) {
  const std::optional<internal::RpcHeader> header = internal::HeaderOf(request);
  if (!header) return;
  const Incoming call{request, stream, header->call};
  for (const auto& route : routes_) {
    if (route->method == header->method_or_code) return Follow(*route, call);
  }
  Answer(call, absl::UnimplementedError("the server has no such method"), nullptr, where);
}

void RpcServer::Follow(Route& route, const Incoming& call) {
  std::unique_ptr<Route::Messages> messages = route.Take();
  Message* const reply = messages->reply.get();
  absl::Status status = internal::ParseBody(call.datagram, *messages->request);
  if (status.ok()) {
    status = route.handler(*messages->request, reply);
  } else {
    env_.Log(Severity::kWarning, status);
  }
  if (reply != nullptr) {
    Answer(call, status, reply, route.where);
    reply->Clear();
  }
  route.Keep(std::move(messages));
}

void RpcServer::Answer(const Incoming& call, const absl::Status& status, const Message* reply,
                       Location where) {
  if (call.id == 0) return;
  const auto send = [&](std::string_view payload, Meaning meaning) {
    if (call.stream == nullptr) return socket_.Reply(call.datagram, payload, meaning, where);
    const internal::Cause& cause = internal::Cause::Of(call.datagram);
    return internal::WriteFrame(
        *call.stream, payload,
        {cause.label, cause.object, cause.writes, meaning, /*is_reply=*/true}, where);
  };
  // A reply that is too large becomes an error, which the caller would otherwise wait for in vain.
  const absl::Status error =
      status.ok() ? send(internal::EncodeMessage({call.id, 0}, *reply), {.body = reply}) : status;
  if (!error.ok()) send(internal::EncodeError(call.id, error), {.error = &error}).IgnoreError();
}

}  // namespace detsim
