#include "detsim/socket.h"

#include "detsim/env.h"
#include "detsim/internal/io.h"
#include "detsim/status_macros.h"

namespace detsim {
namespace {

absl::Status SocketClosed() { return absl::FailedPreconditionError("the socket is closed"); }

internal::SocketBackend& BackendOf(const internal::Descriptor& socket) {
  return static_cast<internal::SocketBackend&>(*socket.backend());
}

absl::Status DatagramTooLarge(std::size_t size) {
  return absl::InvalidArgumentError(
      Concat("a datagram of ", size, " bytes is past the limit of ", kMaxDatagramBytes));
}

}  // namespace

std::string Address::ToString() const {
  return Concat(ip >> 24, ".", ip >> 16 & 255, ".", ip >> 8 & 255, ".", ip & 255, ":", port);
}

absl::StatusOr<Socket> Env::Bind(std::uint16_t port) {
  Socket socket;
  DETSIM_ASSIGN_OR_RETURN(const internal::IoId id, OpenSocket(port, socket.address_));
  socket.descriptor_ = {socket_backend(), id};
  return socket;
}

absl::Status Socket::Send(Address to, std::string_view payload, const SendOptions& options,
                          Location where) {
  if (descriptor_.backend() == nullptr) return SocketClosed();
  if (payload.size() > kMaxDatagramBytes) return DatagramTooLarge(payload.size());
  return BackendOf(descriptor_).Send(descriptor_.id(), to, payload, options, where);
}

absl::Status Socket::Reply(Datagram& request, std::string_view payload, Meaning meaning,
                           Location where) {
  if (descriptor_.backend() == nullptr) return SocketClosed();
  if (payload.size() > kMaxDatagramBytes) return DatagramTooLarge(payload.size());
  return BackendOf(descriptor_).Reply(descriptor_.id(), request, payload, meaning, where);
}

absl::Status Socket::Receive(Datagram& out, Duration timeout, const Label& label, Location where) {
  if (descriptor_.backend() == nullptr) return SocketClosed();
  return BackendOf(descriptor_).Receive(descriptor_.id(), out, timeout, label, where);
}

absl::Status Socket::Serve(absl::FunctionRef<void(Datagram&)> handler, Location where) {
  if (descriptor_.backend() == nullptr) return SocketClosed();
  return BackendOf(descriptor_).Serve(descriptor_.id(), handler, where);
}

}  // namespace detsim
