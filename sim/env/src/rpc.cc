// On the wire, a header and then a protobuf body or an error's text:
//
//   request   8 bytes call id (0 for a one-way message), 8 bytes hash of the method's name
//   reply     8 bytes call id, 8 bytes status code
//
// Numbers are little-endian.

#include "detsim/rpc.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <google/protobuf/message.h>

#include <bit>
#include <cstring>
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

}  // namespace

RpcClient::RpcClient(Env& env, std::string_view host, std::uint16_t port)
    : env_(&env), server_(env.Resolve(host, port)) {}

absl::Status RpcClient::Exchange(const Label& method, const Message& request, Message& reply,
                                 const CallOptions& options, Location where) const {
  if (!server_.ok()) return server_.status();
  DETSIM_RETURN_IF_ERROR(env_->Interruption());
  DETSIM_ASSIGN_OR_RETURN(Socket socket, env_->Bind());
  const SendOptions send = SendOptionsFor(method, request, options);
  // Tells this call's reply from a late one to an earlier user of the port.
  const std::uint64_t call = env_->Random(send.label) | 1;
  const Instant deadline = After(env_->Now(), options.timeout);
  DETSIM_RETURN_IF_ERROR(
      socket.Send(*server_, EncodeMessage({call, method.hash()}, request), send, where));
  for (Duration left = options.timeout;; left = deadline - env_->Now()) {
    const absl::Status status = socket.Receive(incoming_reply, left, send.label, where);
    if (!status.ok()) return {status.code(), Concat("no reply to ", send.label.text())};
    const std::optional<RpcHeader> header = HeaderOf(incoming_reply);
    if (!header || header->call != call) continue;
    if (header->method_or_code == 0) return ParseBody(incoming_reply, reply);
    return {static_cast<absl::StatusCode>(header->method_or_code), BodyOf(incoming_reply)};
  }
}

absl::Status RpcClient::Post(const Label& method, const Message& body, const CallOptions& options,
                             Location where) const {
  if (!server_.ok()) return server_.status();
  DETSIM_ASSIGN_OR_RETURN(Socket socket, env_->Bind());
  return socket.Send(*server_, EncodeMessage({0, method.hash()}, body),
                     SendOptionsFor(method, body, options), where);
}

RpcServer::RpcServer(Env& env, std::uint16_t port) : env_(env), socket_(env.Bind(port)) {}

void RpcServer::AddRoute(const Label& method, Route route) {
  for (const auto& [hash, unused] : routes_) {
    if (hash == method.hash()) {
      throw std::logic_error(Concat("method '", method.text(), "' already has a handler"));
    }
  }
  routes_.emplace_back(method.hash(), std::move(route));
}

absl::Status RpcServer::Run(Location where) {
  if (!socket_.ok()) return socket_.status();
  return socket_->Serve([&](Datagram& datagram) { Dispatch(datagram, where); }, where);
}

void RpcServer::Dispatch(Datagram& datagram, Location where) {
  const std::optional<RpcHeader> header = HeaderOf(datagram);
  if (!header) return;
  for (const auto& [hash, route] : routes_) {
    if (hash == header->method_or_code) return route(datagram);
  }
  Answer(datagram, absl::UnimplementedError("the server has no such method"), nullptr, where);
}

absl::Status RpcServer::Decode(const Datagram& datagram, Message& body) {
  absl::Status status = ParseBody(datagram, body);
  if (!status.ok()) env_.Log(Severity::kWarning, status);
  return status;
}

void RpcServer::Answer(Datagram& request, const absl::Status& status, const Message* reply,
                       Location where) {
  const std::uint64_t call = HeaderOf(request)->call;
  if (call == 0) return;
  // A reply that is too large becomes an error, which the caller would otherwise wait for in vain.
  const absl::Status error = status.ok() ? socket_->Reply(request, EncodeMessage({call, 0}, *reply),
                                                          {.body = reply}, where)
                                         : status;
  if (error.ok()) return;
  socket_->Reply(request, EncodeError(call, error), {.error = &error}, where).IgnoreError();
}

}  // namespace detsim
