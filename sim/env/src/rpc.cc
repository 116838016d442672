// On the wire, a header and then a protobuf body or an error's text:
//
//   request   8 bytes call id (0 for a one-way message), 8 bytes hash of the method's name
//   reply     8 bytes call id, 8 bytes status code
//
// On a stream, 4 bytes of length come before each. Numbers are little-endian.

#include "detsim/rpc.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <google/protobuf/message.h>

#include <bit>
#include <cstring>
#include <mutex>
#include <optional>
#include <stdexcept>

#include "detsim/status_macros.h"

namespace detsim {
namespace {

using google::protobuf::Message;

static_assert(std::endian::native == std::endian::little);

struct RpcHeader {
  std::uint64_t call = 0;
  std::uint64_t method_or_code = 0;
};

// No task blocks between filling one of these and using it, so the tasks of a thread share them.
thread_local std::string outgoing_bytes;
thread_local Datagram incoming_reply;

char* StartPayload(RpcHeader header, std::size_t body_size) {
  outgoing_bytes.resize(sizeof header + body_size);
  std::memcpy(outgoing_bytes.data(), &header, sizeof header);
  return outgoing_bytes.data() + sizeof header;
}

std::string_view EncodeMessage(RpcHeader header, const Message& body) {
  const std::size_t size = body.ByteSizeLong();
  // The order of a map's entries otherwise differs from process to process.
  std::uint8_t* const start = reinterpret_cast<std::uint8_t*>(StartPayload(header, size));
  google::protobuf::io::ArrayOutputStream array(start, static_cast<int>(size));
  google::protobuf::io::CodedOutputStream stream(&array);
  stream.SetSerializationDeterministic(true);
  body.SerializeWithCachedSizes(&stream);
  return outgoing_bytes;
}

std::string_view EncodeError(std::uint64_t call, const absl::Status& error) {
  const absl::string_view text = error.message();
  text.copy(StartPayload({call, static_cast<std::uint64_t>(error.code())}, text.size()),
            text.size());
  return outgoing_bytes;
}

std::optional<RpcHeader> HeaderOf(const Datagram& datagram) {
  RpcHeader header;
  if (datagram.payload.size() < sizeof header) return std::nullopt;
  std::memcpy(&header, datagram.payload.data(), sizeof header);
  return header;
}

absl::string_view BodyOf(const Datagram& datagram) {
  return absl::string_view(datagram.payload).substr(sizeof(RpcHeader));
}

absl::Status ParseBody(const Datagram& datagram, Message& body) {
  const absl::string_view bytes = BodyOf(datagram);
  if (body.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) return absl::OkStatus();
  return absl::DataLossError(
      Concat("the message from ", datagram.from.ToString(), " is not a ", body.GetTypeName()));
}

SendOptions SendOptionsFor(const Label& method, const Message& body, const CallOptions& options) {
  return {.label = options.label.text().empty() ? method : options.label,
          .object = options.object,
          .writes = options.writes,
          .meaning = {.body = &body}};
}

absl::Status CheckFrameSize(std::size_t size) {
  if (size <= kMaxDatagramBytes) return absl::OkStatus();
  return absl::InvalidArgumentError(
      Concat("a message of ", size, " bytes is past the limit of ", kMaxDatagramBytes));
}

// Copies `payload` before it blocks.
absl::Status WriteFrame(Stream& stream, std::string_view payload, const SendOptions& options,
                        Location where) {
  DETSIM_RETURN_IF_ERROR(CheckFrameSize(payload.size()));
  const auto size = static_cast<std::uint32_t>(payload.size());
  std::string frame(reinterpret_cast<const char*>(&size), sizeof size);
  return stream.Write(frame += payload, kForever, options, where);
}

absl::Status ReadFrame(Stream& stream, Datagram& out, const Label& label, Location where) {
  std::uint32_t size = 0;
  out.from = stream.peer();
  out.payload.clear();
  DETSIM_RETURN_IF_ERROR(stream.ReadExactly(out.payload, sizeof size, kForever, label, where));
  std::memcpy(&size, out.payload.data(), sizeof size);
  DETSIM_RETURN_IF_ERROR(CheckFrameSize(size));
  out.payload.clear();
  return stream.ReadExactly(out.payload, size, kForever, label, where);
}

absl::Status ResultOf(const Datagram& answer, RpcHeader header, Message& reply) {
  if (header.method_or_code == 0) return ParseBody(answer, reply);
  return {static_cast<absl::StatusCode>(header.method_or_code), BodyOf(answer)};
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
    return ResultOf(answer, *header, reply);
  }

 private:
  static constexpr std::size_t kMostIdle = 16;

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
    if (idle_.size() < kMostIdle) idle_.push_back(std::move(stream));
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
    if (header && header->call == call) return ResultOf(incoming_reply, *header, reply);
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

void RpcServer::AddRoute(const Label& method, Route route) {
  for (const auto& [hash, unused] : routes_) {
    if (hash == method.hash()) {
      throw std::logic_error(Concat("method '", method.text(), "' already has a handler"));
    }
  }
  routes_.emplace_back(method.hash(), std::move(route));
}

absl::Status RpcServer::Run(Location where) {
  if (!status_.ok()) return status_;
  if (transport_ == Transport::kStreams) {
    return listener_.Serve([&](Stream& stream) { ServeConnection(stream, where); }, where);
  }
  return socket_.Serve([&](Datagram& datagram) { Dispatch({datagram, nullptr}, where); }, where);
}

void RpcServer::ServeConnection(Stream& stream, Location where) {
  for (Datagram request; ReadFrame(stream, request, "request", where).ok();) {
    internal::Cause::Of(request) = stream.Adopt();
    Dispatch({request, &stream}, where);
  }
}

void RpcServer::Dispatch(Incoming call, Location where) {
  const std::optional<RpcHeader> header = HeaderOf(call.datagram);
  if (!header) return;
  for (const auto& [hash, route] : routes_) {
    if (hash == header->method_or_code) return route(call);
  }
  Answer(call, absl::UnimplementedError("the server has no such method"), nullptr, where);
}

absl::Status RpcServer::Decode(const Datagram& datagram, Message& body) {
  absl::Status status = ParseBody(datagram, body);
  if (!status.ok()) env_.Log(Severity::kWarning, status);
  return status;
}

void RpcServer::Answer(Incoming call, const absl::Status& status, const Message* reply,
                       Location where) {
  const std::uint64_t id = HeaderOf(call.datagram)->call;
  if (id == 0) return;
  const auto send = [&](std::string_view payload, Meaning meaning) {
    if (call.stream == nullptr) return socket_.Reply(call.datagram, payload, meaning, where);
    const internal::Cause& cause = internal::Cause::Of(call.datagram);
    return WriteFrame(*call.stream, payload,
                      {cause.label, cause.object, cause.writes, meaning, /*is_reply=*/true}, where);
  };
  // A reply that is too large becomes an error, which the caller would otherwise wait for in vain.
  const absl::Status error =
      status.ok() ? send(EncodeMessage({id, 0}, *reply), {.body = reply}) : status;
  if (!error.ok()) send(EncodeError(id, error), {.error = &error}).IgnoreError();
}

}  // namespace detsim
