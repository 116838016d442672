// Typed protobuf calls and one-way messages over Env's datagrams or streams.
//
//   inline constexpr Method<AddRequest, AddReply> kAdd{"Counter.Add"};
//
//   RpcServer server(env, kPort);
//   server.Handle(kAdd, [&](const AddRequest& request, AddReply& reply) { ... });
//   absl::Status stopped = server.Run();
//
//   RpcClient client(env, "server", kPort);
//   absl::StatusOr<AddReply> reply = client.Call(kAdd, request, {.timeout = 2s});
//
// Nothing is retried or deduplicated. A call that timed out or was cancelled may have taken
// effect, or may do so later; where the network duplicates datagrams, a handler can run twice.

#ifndef DETSIM_RPC_H_
#define DETSIM_RPC_H_

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "detsim/env.h"

namespace detsim {

// A call that takes a `Request` and answers with a `Reply`, both protobuf messages.
template <class Request, class Reply>
struct Method {
  Label name;
};

// A message that gets no answer.
template <class Body>
struct OneWay {
  Label name;
};

// A client and its server must use the same.
enum class Transport {
  kDatagrams,
  // No handler runs twice, a lost packet only delays a call, and a dead server is noticed at once.
  kStreams,
};

struct CallOptions {
  Duration timeout = std::chrono::seconds(10);  // Unused by one-way datagrams.
  Label label = "";     // What this call is for. If empty, the method's name.
  ObjectId object = 0;  // As in SendOptions.
  bool writes = true;
};

// Talks to one server. Any number of tasks may use it at once. Over streams, each call in progress
// has a connection of its own, and idle ones are kept for later calls of this client or its copies.
class RpcClient {
 public:
  RpcClient(Env& env, std::string_view host, std::uint16_t port,
            Transport transport = Transport::kDatagrams);
  RpcClient(Env& env, Address server, Transport transport = Transport::kDatagrams);

  // Blocks until the reply arrives. Fails with the handler's status, with UNIMPLEMENTED for a
  // method that the server lacks, NOT_FOUND for an unknown host, DEADLINE_EXCEEDED or CANCELLED.
  // Over streams, UNAVAILABLE means a refused or broken connection; the call may have taken effect.
  template <class Request, class Reply>
  absl::StatusOr<Reply> Call(const Method<Request, Reply>& method, const Request& request,
                             const CallOptions& options = {},
                             Location where = Location::current()) const {
    absl::StatusOr<Reply> reply;
    absl::Status status = CallInto(reply.emplace(), method, request, options, where);
    if (!status.ok()) reply = std::move(status);
    return reply;
  }

  // As Call, but a `reply` that is used again keeps its memory. After an error it means nothing.
  template <class Request, class Reply>
  absl::Status CallInto(Reply& reply, const Method<Request, Reply>& method, const Request& request,
                        const CallOptions& options = {},
                        Location where = Location::current()) const {
    return Exchange(method.name, request, reply, options, where);
  }

  // Success says nothing about delivery. Blocks only over streams, to connect and write.
  template <class Body>
  absl::Status Send(const OneWay<Body>& message, const Body& body, const CallOptions& options = {},
                    Location where = Location::current()) const {
    return Post(message.name, body, options, where);
  }

 private:
  class Connections;

  absl::Status Exchange(const Label& method, const google::protobuf::Message& request,
                        google::protobuf::Message& reply, const CallOptions& options,
                        Location where) const;
  absl::Status Post(const Label& method, const google::protobuf::Message& body,
                    const CallOptions& options, Location where) const;

  Env* env_;
  absl::StatusOr<Address> server_;
  std::shared_ptr<Connections> connections_;  // Null over datagrams.
};

// Answers on one port. Each request runs in its own task, so a handler may block.
class RpcServer {
 public:
  // Binds at once; requests queue until Run. Port 0 picks a free one.
  RpcServer(Env& env, std::uint16_t port, Transport transport = Transport::kDatagrams);
  RpcServer(const RpcServer&) = delete;
  RpcServer& operator=(const RpcServer&) = delete;
  ~RpcServer();

  // Whether binding worked, and to what.
  const absl::Status& status() const { return status_; }
  Address address() const { return address_; }

  // `handler` is `absl::Status(const Request&, Reply&)`. Add all handlers before Run.
  template <class Request, class Reply, class Handler>
  void Handle(const Method<Request, Reply>& method, Handler handler,
              Location where = Location::current()) {
    auto serve = [handler = std::move(handler)](const Message& request,
                                                Message* reply) mutable -> absl::Status {
      return handler(static_cast<const Request&>(request), static_cast<Reply&>(*reply));
    };
    AddRoute(method.name, Request::default_instance(), &Reply::default_instance(), std::move(serve),
             where);
  }

  // `handler` is `void(const Body&)`.
  template <class Body, class Handler>
  void Handle(const OneWay<Body>& message, Handler handler, Location where = Location::current()) {
    auto serve = [handler = std::move(handler)](const Message& body, Message*) mutable {
      handler(static_cast<const Body&>(body));
      return absl::OkStatus();
    };
    AddRoute(message.name, Body::default_instance(), nullptr, std::move(serve), where);
  }

  // Serves until the calling task is interrupted, then cancels running handlers and waits for
  // them. Returns why it stopped, which is status() if binding failed.
  absl::Status Run(Location where = Location::current());

 private:
  using Message = google::protobuf::Message;
  using AnyHandler = std::function<absl::Status(const Message& request, Message* reply)>;
  struct Incoming;
  struct Route;

  // `request` and `reply` give the types. A one-way message has no reply.
  void AddRoute(const Label& method, const Message& request, const Message* reply,
                AnyHandler handler, Location where);
  void ServeConnection(Stream& stream, Location where);
  void Dispatch(Datagram& request, Stream* stream, Location where);
  void Follow(Route& route, const Incoming& call);
  void Answer(const Incoming& call, const absl::Status& status, const Message* reply,
              Location where);

  Env& env_;
  const Transport transport_;
  absl::Status status_;
  Address address_;
  Socket socket_;
  Listener listener_;
  std::vector<std::unique_ptr<Route>> routes_;
};

}  // namespace detsim

#endif  // DETSIM_RPC_H_
