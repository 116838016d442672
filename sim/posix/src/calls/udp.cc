#include <memory>

#include "calls/inet.h"
#include "calls/interfaces.h"

namespace detsim::internal::posix {
namespace {

class UdpSocket final : public InetSocket {
 public:
  explicit UdpSocket(Thread& thread) : InetSocket(thread, SOCK_DGRAM) {}
  ~UdpSocket() override { sockets_.Close(id_); }

  IoResult Connect(Thread& /*thread*/, std::string_view name) override {
    Address to;
    if (IsUnspecified(name)) {
      local_.ip = asked_.ip;
    } else {
      if (const IoResult error = FindDestination(name, to)) return error;
      if (id_ == 0 && TakeAddress({}) < 0) return -EAGAIN;
      local_.ip = SourceFor(to);
    }
    peer_ = to;
    if (id_ != 0) sockets_.Restrict(id_, local_.ip, peer_);
    return 0;
  }

  // It takes effect even where it fails, and programs use that to end another thread's wait.
  IoResult Shut(bool reading, bool writing) override {
    shut_for_reading_ = shut_for_reading_ || reading;
    shut_for_writing_ = shut_for_writing_ || writing;
    ++shutdowns_;
    WakePollers(node_);
    return IsConnected() ? 0 : -ENOTCONN;
  }

  IoResult Receive(Thread& thread, std::span<char> buffer, int how, Envelope& from) override {
    const Time deadline = DeadlineOf(thread, how, SO_RCVTIMEO);
    for (Datagram datagram;;) {
      if (const IoResult ended = Await(thread, POLLIN, deadline)) return Idle(thread, ended);
      if (const int error = TakeError()) return -error;
      const Datagram* const next = sockets_.Peek(id_);
      if (next == nullptr) return Idle(thread, deadline == 0 ? -EAGAIN : 0);
      if ((how & MSG_PEEK) != 0) {
        datagram = *next;
      } else {
        const Site& site = thread.site();
        const absl::Status status = sockets_.Receive(id_, datagram, {}, site.label, site.where);
        if (absl::IsCancelled(status)) return -ECANCELED;
        if (!status.ok()) continue;  // Another thread was first.
      }
      from.name = NameOf(datagram.from);
      if (OptionOf(IP_PKTINFO, SOL_IP) != 0) from.arrival = ArrivalFrom(datagram.from);
      datagram.payload.copy(buffer.data(), buffer.size());
      return static_cast<IoResult>(datagram.payload.size());
    }
  }

  IoResult Send(Thread& thread, std::string_view bytes, int how, Envelope to) override {
    constexpr std::size_t kLargestDatagram = 65'507;
    Address address = peer_;
    if (const IoResult error = to.name.empty() ? 0 : FindDestination(to.name, address))
      return error;
    if (address.port == 0) return to.name.empty() ? -EDESTADDRREQ : -EINVAL;
    if (corked_.size() + bytes.size() > kLargestDatagram) return -EMSGSIZE;
    if (id_ == 0 && TakeAddress({}) < 0) return -EAGAIN;
    if (const int error = TakeError()) return -error;
    if (shut_for_writing_) return -EPIPE;
    thread.Spin(/*is_waiting=*/false);
    corked_ += bytes;
    if ((how & MSG_MORE) == 0) {
      const Site& site = thread.site();
      sockets_.Send(id_, address, std::exchange(corked_, {}), {.label = site.label}, site.where)
          .IgnoreError();
    }
    return static_cast<IoResult>(bytes.size());
  }

  Polled Poll() override {
    const Readiness state = id_ != 0 ? sockets_.Poll(id_) : Readiness();
    Polled polled = {.events = POLLOUT,
                     .bytes = state.bytes,
                     .arrivals = state.arrivals,
                     .changes = state.changes + shutdowns_};
    if (state.readable) polled.events |= POLLIN;
    if (state.error != 0) polled.events |= POLLERR;
    if (shut_for_reading_) polled.events |= POLLIN | POLLRDHUP;
    if (shut_for_reading_ && shut_for_writing_) polled.events |= POLLHUP;
    return polled;
  }

  bool IsConnected() override { return peer_.port != 0; }
  int TakeError() override { return sockets_.TakeError(id_); }

 private:
  in_pktinfo ArrivalFrom(Address sender) const {
    const std::uint32_t ip = SourceFor(sender);
    const Interface interface = InterfacesOf(node_)[IsLoopback(ip) ? 0 : 1];
    return {static_cast<int>(interface.index), {htonl(ip)}, {htonl(ip)}};
  }

  IoResult FindDestination(std::string_view name, Address& to) const {
    if (const IoResult error = ParseDestination(name, to)) return error;
    return to.ip == INADDR_BROADCAST && OptionOf(SO_BROADCAST) == 0 ? -EACCES : 0;
  }

  IoResult TakeAddress(Address address) override {
    Address bound;
    const absl::StatusOr<IoId> id = sockets_.Open(node_, address.port, bound, /*shares=*/true);
    if (!id.ok()) return -EADDRINUSE;
    id_ = *id;
    sockets_.Restrict(id_, address.ip, {});
    HoldPort({address.ip, bound.port});
    return 0;
  }

  Sockets& sockets_ = node_.engine.network.sockets();
  IoId id_ = 0;
  std::string corked_;  // Sent with MSG_MORE.
  bool shut_for_reading_ = false;
  bool shut_for_writing_ = false;
  std::uint64_t shutdowns_ = 0;
};

}  // namespace

std::shared_ptr<Endpoint> NewUdpSocket(Thread& thread) {
  return std::make_shared<UdpSocket>(thread);
}

}  // namespace detsim::internal::posix
