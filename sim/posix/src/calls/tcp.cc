// TCP sockets. They wait here and not in the stream, so that a signal or a shutdown can end a wait.

#include <algorithm>
#include <memory>

#include "calls/inet.h"

namespace detsim::internal::posix {
namespace {

class TcpSocket final : public InetSocket {
 public:
  explicit TcpSocket(Thread& thread) : InetSocket(thread, SOCK_STREAM) {}
  ~TcpSocket() override {
    const auto lingers = OptionOf<linger>(SO_LINGER);
    if (lingers.l_onoff != 0 && lingers.l_linger == 0 && HasStream()) streams_.Reset(id());
  }

  IoResult Listen(std::size_t backlog) override {
    if (phase_ != Phase::kIdle) return IsListening() ? 0 : -EINVAL;
    if (const IoResult error = local_.port == 0 ? TakeAddress(local_) : 0) return error;
    if (!MayUse(local_)) return -EADDRINUSE;
    // With SO_REUSEPORT, they share one queue.
    if (const auto* const other = static_cast<const TcpSocket*>(ListenerBeside())) {
      end_ = other->end_;
      phase_ = Phase::kListening;
      return 0;
    }
    return Begin(Phase::kListening, streams_.ListenAt(local_, backlog));
  }

  IoResult Accept(Thread& thread, std::shared_ptr<Endpoint>& accepted) override {
    const Time deadline = DeadlineOf(thread, 0, SO_RCVTIMEO);
    for (;;) {
      const IoResult ended = AwaitCondition(thread, "a connection in", deadline,
                                            [&] { return !IsListening() || State().readable; });
      if (ended != 0 || !IsListening()) return Idle(thread, ended != 0 ? ended : -EINVAL);
      Address local;
      Address peer;
      const IoResult stream = streams_.Accept(id(), local, peer, AtOnce(thread));
      if (stream == -ECANCELED) return stream;
      if (stream < 0) continue;  // Another thread was first.
      const auto socket = std::make_shared<TcpSocket>(thread);
      socket->options_ = options_;
      socket->peer_ = peer;
      socket->HoldPort(local);
      accepted = socket;
      return socket->Begin(Phase::kConnected, stream);
    }
  }

  IoResult Connect(Thread& thread, std::string_view name) override {
    if (IsUnspecified(name)) return Disconnect(), 0;
    if (phase_ == Phase::kListening || phase_ == Phase::kConnected) return -EISCONN;
    const bool again = phase_ == Phase::kConnecting;
    if (!again) {
      if (const IoResult error = StartConnecting(thread, name)) return error;
      if (!blocks()) return thread.Step(object_), -EINPROGRESS;
    }
    const IoResult ended =
        AwaitCondition(thread, "a connection in", DeadlineOf(thread, 0, SO_SNDTIMEO),
                       [&] { return !IsUnderWay(); });
    if (ended == -EAGAIN) return Idle(thread, again ? -EALREADY : -EINPROGRESS);
    if (ended != 0) return ended;
    if (State().connected) return phase_ = Phase::kConnected, 0;
    const int error = TakeError();
    Disconnect();
    return error != 0 ? -error : -ECONNABORTED;
  }

  IoResult Shut(bool reading, bool writing) override {
    if (IsListening() || IsUnderWay()) {
      if (reading || !IsListening()) Disconnect();
      return 0;
    }
    if (!IsConnected()) return -ENOTCONN;
    shut_for_reading_ = shut_for_reading_ || reading;
    shut_for_writing_ = shut_for_writing_ || writing;
    Notify(own_edges_.changes);
    return writing ? streams_.CloseWrite(id()) : 0;
  }

  IoResult Receive(Thread& thread, std::span<char> buffer, int how, Envelope& /*from*/) override {
    if (!HasStream()) return -ENOTCONN;
    const bool peeks = (how & MSG_PEEK) != 0;
    const std::size_t low_water = std::max(OptionOf(SO_RCVLOWAT), 1);
    const std::size_t least =
        (how & MSG_WAITALL) != 0 ? buffer.size() : std::min(low_water, buffer.size());
    const Time deadline = DeadlineOf(thread, how, SO_RCVTIMEO);
    std::size_t got = 0;
    while (got < least || buffer.empty()) {
      const IoResult ended = AwaitCondition(thread, "bytes to read in", deadline, [&] {
        return State().bytes >= (peeks && !buffer.empty() ? least : 1) || HasEnded();
      });
      if (State().bytes == 0) {
        if (got > 0) break;
        return Idle(thread, ended != 0 || State().peer_finished ? ended : -TakeError());
      }
      if (buffer.empty()) return 0;
      const IoResult count = streams_.Read(
          id(), buffer.subspan(got), peeks ? ReadMode::kPeek : ReadMode::kSome, AtOnce(thread));
      if (count == -ECANCELED) return got > 0 ? static_cast<IoResult>(got) : count;
      if (count > 0 && peeks) return count;
      if (count > 0) got += count;
    }
    // The search has split the read, as if the rest were still on its way.
    if (got < buffer.size() && State().bytes > 0) Notify(own_edges_.arrivals);
    return static_cast<IoResult>(got);
  }

  IoResult Send(Thread& thread, std::string_view bytes, int how, Envelope /*to*/) override {
    const Time deadline = DeadlineOf(thread, how, SO_SNDTIMEO);
    std::size_t sent = 0;
    for (;;) {
      IoResult ended = AwaitCondition(thread, "room to write in", deadline, [&] {
        return !HasStream() || State().writable || (bytes.empty() && !IsUnderWay());
      });
      if (!HasStream() || State().error != 0 || shut_for_writing_) {
        const int error = sent == 0 ? TakeError() : 0;
        ended = error != 0 ? -error : -EPIPE;
      }
      if (ended != 0) return sent > 0 ? static_cast<IoResult>(sent) : Idle(thread, ended);
      const IoCall call = AtOnce(thread);
      const IoResult count = streams_.Write(id(), bytes.substr(sent), {.label = call.label}, call);
      if (count == -ECANCELED) return sent > 0 ? static_cast<IoResult>(sent) : count;
      if (count < 0) continue;  // Another thread took the room, or the stream has just broken.
      sent += count;
      wrote_to_finished_peer_ = wrote_to_finished_peer_ || (count > 0 && State().peer_finished);
      if (sent == bytes.size() || deadline == 0) break;
    }
    // The search has split the write, as if the buffer had been full for a moment.
    if (sent < bytes.size() && State().writable) Notify(own_edges_.openings);
    return static_cast<IoResult>(sent);
  }

  Polled Poll() override {
    const Readiness state = State();
    Polled polled = {.bytes = state.bytes,
                     .arrivals = own_edges_.arrivals + state.arrivals,
                     .openings = own_edges_.openings + state.openings,
                     .changes = own_edges_.changes + state.changes};
    if (phase_ == Phase::kIdle) return polled.events = POLLOUT | POLLHUP, polled;
    if (IsListening()) return polled.events = state.readable ? POLLIN : 0, polled;
    if (std::cmp_greater_equal(state.bytes, std::max(OptionOf(SO_RCVLOWAT), 1)))
      polled.events |= POLLIN;
    if (state.writable) polled.events |= POLLOUT;
    if (HasEnded()) polled.events |= POLLIN | POLLRDHUP;
    if (state.hung_up || (shut_for_reading_ && shut_for_writing_)) polled.events |= POLLHUP;
    if (state.error != 0 && !error_was_given_) polled.events |= POLLERR;
    return polled;
  }

  bool IsConnected() override { return State().connected && !State().hung_up; }
  bool IsListening() const override { return phase_ == Phase::kListening; }

  int TakeError() override {
    const Readiness state = State();
    if (state.error == 0 || std::exchange(error_was_given_, true)) return 0;
    // A reset that follows the peer's orderly close means that it did not want what was written.
    const bool was_closed = state.error == ECONNRESET && state.peer_finished && !shut_for_writing_;
    return was_closed ? EPIPE : state.error;
  }

 private:
  // It stays kConnecting until a call of connect has told the outcome.
  enum class Phase { kIdle, kConnecting, kConnected, kListening };

  IoId id() const { return end_ != nullptr ? end_->id() : 0; }
  Readiness State() const {
    Readiness state = end_ != nullptr ? streams_.Poll(id()) : Readiness();
    // A peer that has closed answers even the end of the stream with a reset. Linux's awaits that.
    if (state.peer_finished && shut_for_writing_ && !wrote_to_finished_peer_) state.error = 0;
    return state;
  }
  bool HasStream() const { return phase_ == Phase::kConnecting || phase_ == Phase::kConnected; }
  bool IsUnderWay() const { return HasStream() && !State().connected && State().error == 0; }
  // Nothing more will arrive.
  bool HasEnded() const {
    const Readiness state = State();
    return !HasStream() || shut_for_reading_ || state.peer_finished || state.error != 0;
  }

  IoCall AtOnce(Thread& thread) const {
    const Site& site = thread.site();
    return {site.label, site.where, node_.env.Now()};
  }

  void Notify(std::uint64_t& count) {
    ++count;
    WakePollers(node_);
  }

  // Free ports come in the same turn as UDP's, since programs take one of those to be free for
  // both.
  IoResult TakeAddress(Address address) override {
    constexpr int kFreePorts = 32'768;
    for (int tries = 0; address.port == 0; ++tries) {
      if (tries == kFreePorts) return -EADDRINUSE;
      const auto port = static_cast<std::uint16_t>(node_.last_free_port++ | kFreePorts);
      if (MayUse({address.ip, port})) address.port = port;
    }
    HoldPort(address);
    return 0;
  }

  IoResult Begin(Phase phase, IoResult stream) {
    if (stream < 0) return stream;
    end_ = std::make_shared<Descriptor>(streams_, stream);
    phase_ = phase;
    return 0;
  }

  IoResult StartConnecting(Thread& thread, std::string_view name) {
    Address to;
    if (const IoResult error = ParseDestination(name, to)) return error;
    if (local_.port == 0 && TakeAddress({SourceFor(to), 0}) < 0) return -EADDRNOTAVAIL;
    local_.ip = SourceFor(to);
    peer_ = to;
    return Begin(Phase::kConnecting, streams_.StartConnectFrom(local_, to, AtOnce(thread)));
  }

  // Leaves it as bind did.
  void Disconnect() {
    own_edges_ = Poll();
    if (HasStream()) streams_.Reset(id());
    end_.reset();
    phase_ = Phase::kIdle;
    shut_for_reading_ = shut_for_writing_ = wrote_to_finished_peer_ = error_was_given_ = false;
    local_.ip = asked_.ip;
    if (asked_.port == 0) GiveUpPort();
    Notify(own_edges_.changes);
  }

  Streams& streams_ = node_.streams();
  std::shared_ptr<Descriptor> end_;  // Null while idle.
  Phase phase_ = Phase::kIdle;
  bool shut_for_reading_ = false;
  bool shut_for_writing_ = false;
  bool wrote_to_finished_peer_ = false;
  bool error_was_given_ = false;
  Polled own_edges_;
};

}  // namespace

std::shared_ptr<Endpoint> NewTcpSocket(Thread& thread) {
  return std::make_shared<TcpSocket>(thread);
}

}  // namespace detsim::internal::posix
