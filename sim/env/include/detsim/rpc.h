// Typed protobuf calls and one-way messages over Env's datagrams.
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

struct CallOptions {
  Duration timeout = std::chrono::seconds(10);  // Unused by one-way messages.
  Label label = "";     // What this call is for. If empty, the method's name.
  ObjectId object = 0;  // As in SendOptions.
  bool writes = true;
};

// Talks to one server. It holds no connection, and any number of tasks may use it at once.
class RpcClient {
 public:
  RpcClient(Env& env, std::string_view host, std::uint16_t port);
  RpcClient(Env& env, Address server) : env_(&env), server_(server) {}

  // Blocks until the reply arrives. Fails with the handler's status, with UNIMPLEMENTED for a
  // method that the server lacks, NOT_FOUND for an unknown host, DEADLINE_EXCEEDED or CANCELLED.
  template <class Request, class Reply>
  absl::StatusOr<Reply> Call(const Method<Request, Reply>& method, const Request& request,
                             const CallOptions& options = {},
                             Location where = Location::current()) const {
    absl::StatusOr<Reply> reply(absl::in_place);
    absl::Status status = Exchange(method.name, request, *reply, options, where);
    if (!status.ok()) reply = std::move(status);
    return reply;
  }

  // Does not block, and success says nothing about delivery.
  template <class Body>
  absl::Status Send(const OneWay<Body>& message, const Body& body, const CallOptions& options = {},
                    Location where = Location::current()) const {
    return Post(message.name, body, options, where);
  }

 private:
  absl::Status Exchange(const Label& method, const google::protobuf::Message& request,
                        google::protobuf::Message& reply, const CallOptions& options,
                        Location where) const;
  absl::Status Post(const Label& method, const google::protobuf::Message& body,
                    const CallOptions& options, Location where) const;

  Env* env_;
  absl::StatusOr<Address> server_;
};

// Answers on one port. Each request runs in its own task, so a handler may block.
class RpcServer {
 public:
  // Binds at once; requests queue until Run. Port 0 picks a free one.
  RpcServer(Env& env, std::uint16_t port);
  RpcServer(const RpcServer&) = delete;
  RpcServer& operator=(const RpcServer&) = delete;

  // Whether binding worked, and to what.
  const absl::Status& status() const { return socket_.status(); }
  Address address() const { return socket_.ok() ? socket_->address() : Address{}; }

  // `handler` is `absl::Status(const Request&, Reply&)`. Add all handlers before Run.
  template <class Request, class Reply, class Handler>
  void Handle(const Method<Request, Reply>& method, Handler handler,
              Location where = Location::current()) {
    AddRoute(method.name, [this, handler = std::move(handler), where](Datagram& datagram) mutable {
      Request request;
      Reply reply;
      absl::Status status = Decode(datagram, request);
      if (status.ok()) status = handler(std::as_const(request), reply);
      Answer(datagram, status, &reply, where);
    });
  }

  // `handler` is `void(const Body&)`.
  template <class Body, class Handler>
  void Handle(const OneWay<Body>& message, Handler handler) {
    AddRoute(message.name, [this, handler = std::move(handler)](Datagram& datagram) mutable {
      Body body;
      if (Decode(datagram, body).ok()) handler(std::as_const(body));
    });
  }

  // Serves until the calling task is interrupted, then cancels running handlers and waits for
  // them. Returns why it stopped, which is status() if binding failed.
  absl::Status Run(Location where = Location::current());

 private:
  using Route = std::function<void(Datagram&)>;

  void AddRoute(const Label& method, Route route);
  void Dispatch(Datagram& datagram, Location where);
  absl::Status Decode(const Datagram& datagram, google::protobuf::Message& body);
  void Answer(Datagram& request, const absl::Status& status, const google::protobuf::Message* reply,
              Location where);

  Env& env_;
  absl::StatusOr<Socket> socket_;
  std::vector<std::pair<std::uint64_t, Route>> routes_;
};

}  // namespace detsim

#endif  // DETSIM_RPC_H_
