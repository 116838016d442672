#include "detsim/socket.h"

#include "detsim/env.h"
#include "detsim/status_macros.h"

namespace detsim {
namespace {

absl::Status SocketClosed() { return absl::FailedPreconditionError("the socket is closed"); }

absl::Status DatagramTooLarge(std::size_t size) {
  return absl::InvalidArgumentError(
      Concat("a datagram of ", size, " bytes is past the limit of ", kMaxDatagramBytes));
}

}  // namespace

std::string Address::ToString() const {
  return Concat(ip >> 24, ".", ip >> 16 & 255, ".", ip >> 8 & 255, ".", ip & 255, ":", port);
}

absl::StatusOr<Socket> Env::Bind(std::uint16_t port) {
  Address bound;
  DETSIM_ASSIGN_OR_RETURN(const internal::SocketId id, OpenSocket(port, bound));
  return Socket(this, id, bound);
}

Socket& Socket::operator=(Socket&& other) noexcept {
  if (this == &other) return *this;
  Close();
  env_ = other.env_;
  id_ = std::exchange(other.id_, 0);
  address_ = other.address_;
  return *this;
}

absl::Status Socket::Send(Address to, std::string_view payload, const SendOptions& options,
                          Location where) {
  if (id_ == 0) return SocketClosed();
  if (payload.size() > kMaxDatagramBytes) return DatagramTooLarge(payload.size());
  return env_->SendDatagram(id_, to, payload, options, where);
}

absl::Status Socket::Reply(Datagram& request, std::string_view payload, Meaning meaning,
                           Location where) {
  if (id_ == 0) return SocketClosed();
  if (payload.size() > kMaxDatagramBytes) return DatagramTooLarge(payload.size());
  return env_->ReplyToDatagram(id_, request, payload, meaning, where);
}

absl::Status Socket::Receive(Datagram& out, Duration timeout, const Label& label, Location where) {
  return id_ == 0 ? SocketClosed() : env_->ReceiveDatagram(id_, out, timeout, label, where);
}

absl::Status Socket::Serve(absl::FunctionRef<void(Datagram&)> handler, Location where) {
  return id_ == 0 ? SocketClosed() : env_->ServeDatagrams(id_, handler, where);
}

// Keeps the id, which other tasks may be reading. The back end knows that it is closed.
void Socket::Close() {
  if (id_ != 0) env_->CloseSocket(id_);
}

}  // namespace detsim
