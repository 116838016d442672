#include <mutex>
#include <optional>

#include "detsim/rpc.h"
#include "detsim/status_macros.h"
#include "rpc_wire.h"

namespace detsim {

using google::protobuf::Message;
using internal::EncodeMessage;
using internal::HeaderOf;
using internal::ReadFrame;
using internal::RpcHeader;
using internal::WriteFrame;

namespace {

// No task blocks between receiving into this and parsing it, so the tasks of a thread share it.
thread_local Datagram incoming_reply;

SendOptions SendOptionsFor(const Label& method, const Message& body, const CallOptions& options) {
  return {.label = options.label.text().empty() ? method : options.label,
          .object = options.object,
          .writes = options.writes,
          .meaning = {.body = &body}};
}

}  // namespace

// A client's side of the stream transport.
class RpcClient::Connections {
 public:
  absl::Status Exchange(Env& env, Address server, const Label& method, const SendOptions& send,
                        Message& reply, Location where) {
    constexpr std::uint64_t kCall = 1;  // A connection carries one at a time.
    DETSIM_ASSIGN_OR_RETURN(Stream stream, Take(env, server, where));
    DETSIM_RETURN_IF_ERROR(
        WriteFrame(stream, EncodeMessage({kCall, method.hash()}, *send.meaning.body), send, where));
    Datagram answer;
    if (const absl::Status status = ReadFrame(stream, answer, send.label, where); !status.ok()) {
      return {absl::IsOutOfRange(status) ? absl::StatusCode::kUnavailable : status.code(),
              Concat("no reply to ", send.label.text(), ": ", status.message())};
    }
    const std::optional<RpcHeader> header = HeaderOf(answer);
    if (!header || header->call != kCall) {
      return absl::DataLossError(Concat(server.ToString(), " is not an RPC server"));
    }
    Keep(std::move(stream));
    return ParseAnswer(answer, *header, reply);
  }

 private:
  static constexpr std::size_t kMaxIdle = 16;

  absl::StatusOr<Stream> Take(Env& env, Address server, Location where) {
    while (std::optional<Stream> stream = TakeIdle()) {
      // An idle connection has something to read only if the server has closed or reset it.
      char byte = 0;
      const auto read = stream->ReadSome({&byte, 1}, Duration::zero(), "check connection", where);
      if (absl::IsDeadlineExceeded(read.status())) return *std::move(stream);
    }
    return env.Connect(server, kForever, "connect", where);
  }

  std::optional<Stream> TakeIdle() {
    const std::lock_guard lock(mutex_);
    if (idle_.empty()) return std::nullopt;
    std::optional<Stream> stream = std::move(idle_.back());
    idle_.pop_back();
    return stream;
  }

  void Keep(Stream stream) {
    const std::lock_guard lock(mutex_);
    if (idle_.size() < kMaxIdle) idle_.push_back(std::move(stream));
  }

  std::mutex mutex_;  // Never held across a blocking call.
  std::vector<Stream> idle_;
};

RpcClient::RpcClient(Env& env, std::string_view host, std::uint16_t port, Transport transport)
    : RpcClient(env, Address{}, transport) {
  server_ = env.Resolve(host, port);
}

RpcClient::RpcClient(Env& env, Address server, Transport transport) : env_(&env), server_(server) {
  if (transport == Transport::kStreams) connections_ = std::make_shared<Connections>();
}

absl::Status RpcClient::Exchange(const Label& method, const Message& request, Message& reply,
                                 const CallOptions& options, Location where) const {
  if (!server_.ok()) return server_.status();
  DETSIM_RETURN_IF_ERROR(env_->Interruption());
  const SendOptions send = SendOptionsFor(method, request, options);
  if (connections_ != nullptr) {
    return env_->WithTimeout(options.timeout, [&] {
      return connections_->Exchange(*env_, *server_, method, send, reply, where);
    });
  }
  DETSIM_ASSIGN_OR_RETURN(Socket socket, env_->Bind());
  // Tells this call's reply from a late one to an earlier user of the port.
  const std::uint64_t call = env_->Random(send.label) | 1;
  const Instant deadline = After(env_->Now(), options.timeout);
  DETSIM_RETURN_IF_ERROR(
      socket.Send(*server_, EncodeMessage({call, method.hash()}, request), send, where));
  for (Duration left = options.timeout;; left = deadline - env_->Now()) {
    const absl::Status status = socket.Receive(incoming_reply, left, send.label, where);
    if (!status.ok()) return {status.code(), Concat("no reply to ", send.label.text())};
    const std::optional<RpcHeader> header = HeaderOf(incoming_reply);
    if (header && header->call == call) return ParseAnswer(incoming_reply, *header, reply);
  }
}

absl::Status RpcClient::Post(const Label& method, const Message& body, const CallOptions& options,
                             Location where) const {
  if (!server_.ok()) return server_.status();
  const SendOptions send = SendOptionsFor(method, body, options);
  if (connections_ != nullptr) {
    // On a shared connection, a slow handler would hold up the next call.
    return env_->WithTimeout(options.timeout, [&]() -> absl::Status {
      DETSIM_ASSIGN_OR_RETURN(Stream stream, env_->Connect(*server_, kForever, "connect", where));
      return WriteFrame(stream, EncodeMessage({0, method.hash()}, body), send, where);
    });
  }
  DETSIM_ASSIGN_OR_RETURN(Socket socket, env_->Bind());
  return socket.Send(*server_, EncodeMessage({0, method.hash()}, body), send, where);
}

}  // namespace detsim
