#include "real_sockets.h"

#include <poll.h>

#include <algorithm>
#include <cstring>
#include <system_error>
#include <vector>

namespace detsim::internal {
namespace {

constexpr std::size_t kLargestPacket = 65'507;
constexpr std::size_t kPieceBytes = 60'000;
constexpr std::string_view kPieceMark =
    "\xff"
    "detsim\x01";

// Starts each piece, after the mark, in little-endian order. Sent back alone, it acknowledges.
struct PieceHeader {
  std::uint64_t transfer;
  std::uint32_t size;  // Of the whole datagram.
  std::uint32_t offset;
  std::uint64_t from_port;
};

std::string_view BytesOf(const PieceHeader& header) {
  return {reinterpret_cast<const char*>(&header), sizeof header};
}

IoResult SendPacket(int fd, Address to, std::string_view packet) {
  SocketAddress address(to);
  return SystemCall(
      [&] { return sendto(fd, packet.data(), packet.size(), 0, address.raw(), address.size); });
}

// False if nothing listens at `to`, or it has not answered in about a minute.
bool DeliverPiece(SharedFd& socket, Address to, const PieceHeader& header, std::string_view piece) {
  const std::string packet = Concat(kPieceMark, BytesOf(header), piece);
  const auto hear_acknowledgement = [&](int fd) -> IoResult {
    PieceHeader echo{};
    const IoResult size = SystemCall([&] { return recv(fd, &echo, sizeof echo, 0); });
    if (size < 0) return size;
    return BytesOf(echo) == BytesOf(header) ? 0 : -EAGAIN;
  };
  for (Duration wait = std::chrono::milliseconds(250); wait < std::chrono::minutes(1); wait *= 2) {
    socket.Use([&](int fd) { return SendPacket(fd, to, packet); });
    const IoResult result = socket.Await(POLLIN, SteadyNow() + wait, hear_acknowledgement);
    if (result != -EAGAIN) return result == 0;
  }
  return false;
}

void SendInPieces(Address from, Address to, std::uint64_t transfer, std::string_view payload) {
  Address own = {from.ip, 0};
  const IoResult opened = OpenBoundSocket(SOCK_DGRAM, own);
  if (opened < 0) return;
  SharedFd socket(opened);
  SocketAddress peer(to);
  if (socket.Use([&](int fd) { return connect(fd, peer.raw(), peer.size); }) < 0) return;
  PieceHeader header{transfer, static_cast<std::uint32_t>(payload.size()), 0, from.port};
  while (header.offset < header.size &&
         DeliverPiece(socket, to, header, payload.substr(header.offset, kPieceBytes))) {
    header.offset += kPieceBytes;
  }
}

// Starts a detached task or one of a group, and drops the work if no thread is to be had.
bool TrySpawn(absl::FunctionRef<void()> spawn) {
  try {
    spawn();
    return true;
  } catch (const std::system_error&) {
    return false;
  }
}

absl::Status SocketStatus(IoResult result) {
  if (result == -EBADF) return absl::FailedPreconditionError("the socket is closed");
  if (result >= 0 || result == -EAGAIN || result == -ECANCELED) return StatusOfWait(result);
  return IoError(result, "receive a datagram");
}

}  // namespace

absl::StatusOr<IoId> RealSockets::Open(std::uint16_t port, Address& bound) {
  bound = {ip_, port};
  const IoResult id = open_.Add(OpenBoundSocket(SOCK_DGRAM, bound));
  if (id < 0) return IoError(id, Concat("bind ", bound.ToString()));
  return id;
}

absl::Status RealSockets::Send(IoId id, Address to, std::string_view payload, const SendOptions&,
                               Location) {
  const auto port = open_.Find(id);
  if (port == nullptr) return SocketStatus(-EBADF);
  const IoResult result = port->Use([&](int fd) -> IoResult {
    if (payload.size() <= kLargestPacket && !payload.starts_with(kPieceMark)) {
      return SendPacket(fd, to, payload);
    }
    StartTransfer(SocketAddress::Of(fd).port, to, payload);
    return 0;
  });
  if (result == -EBADF) return SocketStatus(result);
  // No later try can do better. Any other failure is a lost datagram.
  if (result != -EINVAL) return absl::OkStatus();
  return IoError(result, Concat("send to ", to.ToString(), " from the bind address ",
                                Address{ip_, 0}.ToString()));
}

void RealSockets::StartTransfer(std::uint16_t from_port, Address to, std::string_view payload) {
  const auto spawn = [&] {
    auto send = [this, from_port, to, copy = std::string(payload)] {
      SendInPieces({ip_, from_port}, to, env_.Random(), copy);
      --transfers_;
    };
    env_.Spawn("send datagram", std::move(send)).Detach();
  };
  if (++transfers_ > kMaxTransfers || !TrySpawn(spawn)) --transfers_;
}

IoResult RealSockets::TakePiece(Port& port, int fd, Address sender, std::string_view packet,
                                Datagram& out) {
  PieceHeader header{};
  if (packet.size() < sizeof header) return -EAGAIN;
  std::memcpy(&header, packet.data(), sizeof header);
  packet.remove_prefix(sizeof header);
  if (header.size > kMaxDatagramBytes || header.offset + packet.size() > header.size)
    return -EAGAIN;
  SendPacket(fd, sender, BytesOf(header));

  const std::lock_guard lock(port.mutex);
  auto partial = std::ranges::find_if(port.partials, [&](const Partial& it) {
    return it.sender == sender && it.transfer == header.transfer;
  });
  if (partial == port.partials.end()) {
    if (header.offset != 0) return -EAGAIN;
    if (port.partials.size() == kMaxTransfers) port.partials.pop_front();
    partial = port.partials.insert(port.partials.end(), {sender, header.transfer, ""});
  }
  if (header.offset == partial->bytes.size()) partial->bytes += packet;
  if (partial->bytes.size() != header.size) return -EAGAIN;
  out.from = {sender.ip, static_cast<std::uint16_t>(header.from_port)};
  out.payload = std::move(partial->bytes);
  port.partials.erase(partial);
  return 0;
}

IoResult RealSockets::ReceivePacket(Port& port, int fd, Datagram& out) {
  thread_local std::vector<char> buffer(kLargestPacket);
  SocketAddress from;
  const IoResult size = SystemCall(
      [&] { return recvfrom(fd, buffer.data(), buffer.size(), 0, from.raw(), &from.size); });
  if (size < 0) return size;
  const std::string_view packet(buffer.data(), size);
  if (packet.starts_with(kPieceMark)) {
    return TakePiece(port, fd, from.Get(), packet.substr(kPieceMark.size()), out);
  }
  out.from = from.Get();
  out.payload = packet;
  return 0;
}

absl::Status RealSockets::Receive(IoId id, Datagram& out, Duration timeout, const Label&,
                                  Location) {
  const auto port = open_.Find(id);
  if (port == nullptr) return SocketStatus(-EBADF);
  return SocketStatus(port->Await(POLLIN, After(SteadyNow(), timeout),
                                  [&](int fd) { return ReceivePacket(*port, fd, out); }));
}

absl::Status RealSockets::Serve(IoId id, absl::FunctionRef<void(Datagram&)> handler, Location) {
  const auto port = open_.Find(id);
  if (port == nullptr) return SocketStatus(-EBADF);
  if (port->served.exchange(true)) {
    return absl::FailedPreconditionError("another task is serving the socket");
  }
  std::atomic<std::size_t> running = 0;
  TaskGroup handlers(env_);
  absl::Status status;
  for (Datagram next; (status = Receive(id, next, kForever, "serve", {})).ok();) {
    const auto spawn = [&] {
      handlers.Spawn("handler", [&, request = std::exchange(next, {})]() mutable {
        handler(request);
        --running;
      });
    };
    if (++running > kMaxHandlers || !TrySpawn(spawn)) --running;
  }
  port->served = false;
  return status;
}

}  // namespace detsim::internal
