#include "calls/inet.h"

#include <cstring>

namespace detsim::internal::posix {
namespace {

class TcpSocket final : public InetSocket {
 public:
  explicit TcpSocket(Machine& node) : InetSocket(node, SOCK_STREAM), streams_(node.streams()) {}
  ~TcpSocket() override { streams_.Close(id_); }

  // A port that is taken shows only at Listen.
  IoResult Bind(Address address) override {
    if (local.port != 0) return -EINVAL;
    if (!IsOwn(address.ip)) return -EADDRNOTAVAIL;
    local = {address.ip, address.port != 0 ? address.port : streams_.FreePort()};
    return 0;
  }

  IoResult Listen() override {
    if (id_ != 0) return listens_ ? 0 : -EINVAL;
    Address bound;
    const IoResult id = streams_.Listen(local.port, bound);
    if (id < 0) return id;
    id_ = id;
    local.port = bound.port;
    listens_ = true;
    return 0;
  }

  IoResult Accept(Thread& thread, std::shared_ptr<InetSocket>& accepted) override {
    if (!listens_) return -EINVAL;
    Address bound;
    Address from;
    const IoResult id = streams_.Accept(id_, bound, from, CallOf(thread, 0, SO_RCVTIMEO));
    if (id < 0) return Outcome(thread, id == -EBADF ? -EINVAL : id);
    const auto socket = std::make_shared<TcpSocket>(node_);
    socket->id_ = id;
    socket->peer = AsSeen(from);
    socket->local = from.ip == node_.ip ? AsSeen(bound) : bound;
    socket->options = options;
    accepted = socket;
    return 0;
  }

  IoResult Connect(Thread& thread, Address to) override {
    if (listens_ || (id_ != 0 && streams_.Poll(id_).connected)) return -EISCONN;
    const bool started = id_ != 0;
    if (!started) {
      const IoResult id = streams_.StartConnect(OnNetwork(to), local, CallOf(thread, 0, 0));
      if (id < 0) return id;
      id_ = id;
      peer = to;
      if (IsOwn(to.ip) && to.ip != node_.ip) local.ip = INADDR_LOOPBACK;
    }
    const IoResult result = streams_.AwaitConnected(id_, CallOf(thread, 0, SO_SNDTIMEO));
    if (result == -EAGAIN) return started ? -EALREADY : -EINPROGRESS;
    if (result == 0) return 0;
    streams_.Close(std::exchange(id_, 0));
    peer.reset();
    return result;
  }

  IoResult Shut(bool reading, bool writing) override {
    if (id_ == 0) return -ENOTCONN;
    if (listens_) return reading ? (streams_.Close(id_), 0) : 0;
    shut_for_reading_ = shut_for_reading_ || reading;
    NoteEdge();
    return writing ? streams_.CloseWrite(id_) : 0;
  }

  int error() override { return id_ != 0 ? streams_.Poll(id_).error : 0; }

  IoResult Receive(Thread& thread, std::span<char> buffer, int how,
                   std::optional<Address>& /*from*/) override {
    if (!peer) return -ENOTCONN;
    const bool peeks = (how & MSG_PEEK) != 0;
    const Time deadline = thread.DeadlineIn(Patience(how, SO_RCVTIMEO));
    std::size_t got = 0;
    while (got < buffer.size()) {
      // Waiting here, and not in the stream, lets another thread's shutdown end the wait.
      Await(thread, POLLIN, deadline);
      if (shut_for_reading_ && !streams_.Poll(id_).readable) break;
      const IoResult count =
          streams_.Read(id_, buffer.subspan(got), peeks ? ReadMode::kPeek : ReadMode::kSome,
                        CallOf(thread, how, SO_RCVTIMEO));
      if (count < 0 && got == 0) return Outcome(thread, count);
      if (count > 0) got += count;
      if (count <= 0 || peeks || (how & MSG_WAITALL) == 0) break;
    }
    if (got < buffer.size() && got > 0 && !peeks) NoteEdge();
    return static_cast<IoResult>(got);
  }

  IoResult Send(Thread& thread, std::string_view bytes, int how,
                std::optional<Address> /*to*/) override {
    if (!peer) return -EPIPE;
    const IoCall call = CallOf(thread, how, SO_SNDTIMEO);
    std::size_t sent = 0;
    do {
      const IoResult count = streams_.Write(id_, bytes.substr(sent), {.label = call.label}, call);
      if (count < 0 && sent == 0) return Outcome(thread, count);
      if (count < 0) break;
      sent += count;
    } while (sent < bytes.size() && Patience(how, SO_SNDTIMEO) > Duration());
    if (sent < bytes.size()) NoteEdge();
    return static_cast<IoResult>(sent);
  }

  Polled Poll() override {
    if (id_ == 0) return {.events = POLLOUT | POLLHUP};
    const Readiness state = streams_.Poll(id_);
    return {(state.readable || shut_for_reading_ ? POLLIN : 0U) | (state.writable ? POLLOUT : 0U) |
                (state.peer_finished ? POLLRDHUP : 0U) | (state.hung_up ? POLLHUP : 0U) |
                (state.error != 0 ? POLLERR : 0U),
            1 + state.changes + edges_, state.bytes};
  }

 private:
  IoCall CallOf(Thread& thread, int how, int option) const {
    const Site& site = thread.site();
    return {site.label, site.where, After(node_.env.Now(), Patience(how, option))};
  }

  static IoResult Outcome(Thread& thread, IoResult error) {
    if (error == -EAGAIN) thread.Spin(/*is_waiting=*/true);
    return error;
  }

  // Programs take a short read or write to mean that an edge will follow when there is more.
  void NoteEdge() {
    ++edges_;
    WakePollers(node_);
  }

  Streams& streams_;
  IoId id_ = 0;
  bool listens_ = false;
  bool shut_for_reading_ = false;
  std::uint64_t edges_ = 0;
};

class UdpSocket final : public InetSocket {
 public:
  explicit UdpSocket(Machine& node)
      : InetSocket(node, SOCK_DGRAM), sockets_(node.engine.network.sockets()) {}
  ~UdpSocket() override { sockets_.Close(id_); }

  IoResult Bind(Address address) override {
    if (id_ != 0) return -EINVAL;
    if (!IsOwn(address.ip)) return -EADDRNOTAVAIL;
    Address bound;
    const absl::StatusOr<IoId> id = sockets_.Open(node_, address.port, bound);
    if (!id.ok()) return -EADDRINUSE;
    id_ = *id;
    local = {address.ip, bound.port};
    return 0;
  }

  IoResult Connect(Thread& /*thread*/, Address to) override {
    peer = to;
    const IoResult result = id_ == 0 ? Bind({}) : 0;
    if (local.ip == INADDR_ANY) local.ip = IsOwn(to.ip) ? to.ip : node_.ip;
    return result;
  }

  IoResult Receive(Thread& thread, std::span<char> buffer, int how,
                   std::optional<Address>& from) override {
    const Time deadline = thread.DeadlineIn(Patience(how, SO_RCVTIMEO));
    for (Datagram datagram;;) {
      if (!Await(thread, POLLIN, deadline)) return thread.Yield(), -EAGAIN;
      const auto is_wanted = [&](const Datagram& it) {
        return !peer || OnNetwork(*peer) == it.from;
      };
      if ((how & MSG_PEEK) != 0 && is_wanted(*sockets_.Peek(id_))) {
        datagram = *sockets_.Peek(id_);
      } else if (!sockets_
                      .Receive(id_, datagram, Duration::zero(), thread.site().label,
                               thread.site().where)
                      .ok() ||
                 !is_wanted(datagram)) {
        continue;
      }
      from = AsSeen(datagram.from);
      datagram.payload.copy(buffer.data(), buffer.size());
      return static_cast<IoResult>(datagram.payload.size());
    }
  }

  IoResult Send(Thread& thread, std::string_view bytes, int /*how*/,
                std::optional<Address> to) override {
    constexpr std::size_t kLargestDatagram = 65'507;
    if (!to) to = peer;
    if (!to) return -EDESTADDRREQ;
    if (bytes.size() > kLargestDatagram) return -EMSGSIZE;
    if (id_ == 0 && Bind({}) < 0) return -EAGAIN;
    thread.Spin(/*is_waiting=*/false);
    const Site& site = thread.site();
    sockets_.Send(id_, OnNetwork(*to), bytes, {.label = site.label}, site.where).IgnoreError();
    return static_cast<IoResult>(bytes.size());
  }

  Polled Poll() override {
    const Readiness state = id_ != 0 ? sockets_.Poll(id_) : Readiness();
    return {POLLOUT | (state.readable ? POLLIN : 0U), state.changes, state.bytes};
  }

 private:
  Sockets& sockets_;
  IoId id_ = 0;
};

}  // namespace

std::shared_ptr<InetSocket> InetSocket::Make(Machine& node, int type) {
  if (type == SOCK_STREAM) return std::make_shared<TcpSocket>(node);
  return std::make_shared<UdpSocket>(node);
}

IoResult InetSocket::Read(Thread& thread, std::span<char> buffer) {
  std::optional<Address> from;
  return std::min(Receive(thread, buffer, 0, from), static_cast<IoResult>(buffer.size()));
}

bool InetSocket::IsOwn(std::uint32_t ip) const {
  return ip == INADDR_ANY || ip >> 24 == IN_LOOPBACKNET || ip == node_.ip;
}

Address InetSocket::OnNetwork(Address address) const {
  return {IsOwn(address.ip) ? node_.ip : address.ip, address.port};
}

Address InetSocket::AsSeen(Address address) const {
  const bool by_loopback = address.ip == node_.ip && local.ip != node_.ip;
  return {by_loopback ? INADDR_LOOPBACK : address.ip, address.port};
}

}  // namespace detsim::internal::posix
