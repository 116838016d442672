#include "real_streams.h"

#include <netinet/tcp.h>
#include <poll.h>

#include <algorithm>

namespace detsim::internal {
namespace {

// A write goes out at once, as in the simulator.
void DisableNagle(int fd) {
  const int on = 1;
  setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
}

}  // namespace

IoResult RealStreams::Listen(std::uint16_t port, Address& bound) {
  bound = {ip_, port};
  return open_.Add(OpenBoundSocket(SOCK_STREAM, bound));
}

IoResult RealStreams::StartConnect(Address to, Address& bound, const IoCall& /*call*/) {
  const IoResult id = open_.Add(OpenSystemSocket(SOCK_STREAM));
  if (id < 0) return id;
  SocketAddress peer(to);
  const IoResult result = open_.Find(id)->Use([&](int fd) {
    DisableNagle(fd);
    const IoResult started = SystemCall([&] { return connect(fd, peer.raw(), peer.size); });
    bound = SocketAddress::Of(fd);
    return started;
  });
  if (result == 0 || result == -EINPROGRESS) return id;
  open_.Close(id);
  return result;
}

IoResult RealStreams::AwaitConnected(IoId stream, const IoCall& call) {
  const auto connection = open_.Find(stream);
  if (connection == nullptr) return -EBADF;
  return connection->Await(POLLOUT, call.deadline, [&](int fd) -> IoResult {
    pollfd watched = {fd, POLLOUT, 0};
    if (poll(&watched, 1, 0) != 1) return -EAGAIN;
    int error = 0;
    socklen_t size = sizeof error;
    getsockopt(fd, SOL_SOCKET, SO_ERROR, &error, &size);
    return -error;
  });
}

IoResult RealStreams::Accept(IoId listener, Address& bound, Address& peer, const IoCall& call) {
  constexpr Duration kShortageWait = std::chrono::milliseconds(50);
  const auto port = open_.Find(listener);
  if (port == nullptr) return -EBADF;
  SocketAddress from;
  const auto accept_one = [&](int fd) {
    return SystemCall(
        [&] { return accept4(fd, from.raw(), &from.size, SOCK_NONBLOCK | SOCK_CLOEXEC); });
  };
  // Neither a peer that gave up nor a passing shortage is a reason to stop serving.
  for (;;) {
    const IoResult fd = port->Await(POLLIN, call.deadline, accept_one);
    if (fd >= 0) {
      DisableNagle(static_cast<int>(fd));
      bound = SocketAddress::Of(static_cast<int>(fd));
      peer = from.Get();
      return open_.Add(fd);
    }
    if (fd == -ECONNABORTED || fd == -EPROTO) continue;
    if (fd != -EMFILE && fd != -ENFILE && fd != -ENOBUFS && fd != -ENOMEM) return fd;
    const Instant retry = std::min(call.deadline, SteadyNow() + kShortageWait);
    if (const IoResult error = Waiter::Current().Wait(retry, true)) return error;
  }
}

IoResult RealStreams::Transfer(IoId stream, short events, const IoCall& call,
                               absl::FunctionRef<IoResult(int)> system_call) {
  const auto connection = open_.Find(stream);
  if (connection == nullptr) return -EBADF;
  const IoResult result = connection->Await(
      events, call.deadline, [&](int fd) { return SystemCall([&] { return system_call(fd); }); });
  if (result == -ECONNRESET || result == -ETIMEDOUT || result == -EHOSTUNREACH) {
    connection->breakage = result;
  }
  return result == 0 ? connection->breakage.load() : result;
}

IoResult RealStreams::Read(IoId stream, std::span<char> buffer, ReadMode mode, const IoCall& call) {
  return Transfer(stream, POLLIN, call, [&](int fd) {
    return recv(fd, buffer.data(), buffer.size(), mode == ReadMode::kPeek ? MSG_PEEK : 0);
  });
}

IoResult RealStreams::Write(IoId stream, std::string_view bytes, const SendOptions& /*options*/,
                            const IoCall& call) {
  return Transfer(stream, POLLOUT, call,
                  [&](int fd) { return send(fd, bytes.data(), bytes.size(), MSG_NOSIGNAL); });
}

IoResult RealStreams::CloseWrite(IoId stream) {
  return open_.Call(stream, [](int fd) { return shutdown(fd, SHUT_WR); });
}

}  // namespace detsim::internal
