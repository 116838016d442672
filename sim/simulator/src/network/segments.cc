// The part of a node's TCP that works between its process's calls.

#include <algorithm>

#include "detsim/internal/network/network.h"

namespace detsim::internal {
namespace {

// Linux's defaults, by which a connection gives up after about 15 minutes.
constexpr Time kFirstConnectWait = 1'000'000'000;
constexpr Time kFirstRetryWait = 200'000'000;
constexpr Time kLongestRetryWait = 120'000'000'000;
constexpr std::uint32_t kMaxRetries = 15;

// A cause that a segment shares with all its retransmissions.
Cause CauseOf(const Message& message) {
  Cause cause = Cause::Of(message.datagram);
  cause.key = message.segment.first_key;
  return cause;
}

}  // namespace

void Streams::Notify(End& end, std::uint64_t End::* count) {
  ++(end.*count);
  scheduler_.WakeAll(end.waiters);
  scheduler_.WakeAll(node_.pollers);
}

void Streams::Erase(End& end) {
  Notify(end);
  ends_.erase(IoId{end.id});
}

void Streams::Finish(End& end) {
  if (std::exchange(end.finished, true)) return;
  SendControl(end, Segment::Type::kFinish, "close", end.origin);
  ++end.sent;
  ++end.unacknowledged;
  Notify(end);
}

void Streams::Abort(End& end) {
  if (end.peer_id != 0 && end.error == 0) {
    SendControl(end, Segment::Type::kReset, "abort", end.origin);
    ProbeFromPeer(end);
  }
  Erase(end);
}

void Streams::Break(End& end, int error) {
  if (end.error == 0) end.error = error;
  end.closed ? Erase(end) : Notify(end);
}

// A peer that waits for room, or for this end's acceptance, has nothing under way by which it could
// learn that this end is gone. Linux would have kept probing, or repeating its SYN.
void Streams::ProbeFromPeer(const End& end) {
  End* const peer = PeerOf(end);
  if (end.error != 0 || peer == nullptr || peer->error != 0) return;
  Streams& theirs = network_.StreamsOf(*end.peer_node);
  if (peer->peer_id == 0) {
    theirs.SendLater(kFirstConnectWait,
                     {.segment = theirs.NextSegment(*peer, Segment::Type::kConnect),
                      .to = &node_,
                      .from_port = peer->port,
                      .to_port = end.port,
                      .parent = end.origin,
                      .verb = Verb::kSend,
                      .label = "connect again",
                      .route = {peer->ip, peer->peer.ip}});
  } else if (peer->room == 0) {
    theirs.SendControl(*peer, Segment::Type::kProbe, "probe", peer->origin);
  }
}

void Streams::SendControl(End& end, Segment::Type type, const Label& label, const Cause& parent) {
  SendLater(0, {.segment = NextSegment(end, type),
                .to = end.peer_node,
                .from_port = end.port,
                .to_port = end.peer.port,
                .parent = parent,
                .label = label});
}

// Sends between tasks, since observers may not run in the middle of a delivery or a crash.
void Streams::SendLater(Time delay, Followup followup) {
  const Time time = Later(scheduler_.now(), delay);
  scheduler_.At(time, [this, it = std::move(followup)]() mutable {
    Segment& segment = it.segment;
    if (segment.boot != boot_) return;
    const bool connects = segment.type == Segment::Type::kConnect;
    if (connects || (segment.retries > 0 && segment.type != Segment::Type::kReset)) {
      const End* const end = Find(segment.from_end);
      if (end == nullptr || end->error != 0 || (connects && end->peer_id != 0)) return;
    }
    const Visit visit = VisitAfter(it.parent, it.verb, it.label, std::max(1U, segment.retries));
    if (segment.retries == 0) segment.first_key = visit.key;
    segment.from_machine = true;
    network_.Send({visit,
                   it.label,
                   node_,
                   it.to,
                   it.from_port,
                   it.to_port,
                   it.payload,
                   {},
                   &segment,
                   it.route});
  });
}

Time Streams::Retransmit(const Message& message) {
  Segment segment = message.segment;
  const Time first = segment.type == Segment::Type::kConnect ? kFirstConnectWait : kFirstRetryWait;
  const Time wait = std::min(first << segment.retries, kLongestRetryWait);
  if (segment.retries++ == kMaxRetries) {
    if (segment.type == Segment::Type::kReset) return 0;
    scheduler_.At(Later(scheduler_.now(), wait), [this, id = segment.from_end] {
      End* const end = Find(id);
      if (end == nullptr || end->error != 0) return;
      ProbeFromPeer(*end);
      Break(*end, ETIMEDOUT);
    });
    return 0;
  }
  SendLater(wait, {.segment = segment,
                   .to = message.to,
                   .from_port = message.datagram.from.port,
                   .to_port = message.to_port,
                   .parent = CauseOf(message),
                   .verb = Verb::kSend,
                   .label = Cause::Of(message.datagram).label,
                   .payload = message.datagram.payload,
                   .route = {message.datagram.from.ip, message.to_ip}});
  return Later(scheduler_.now(), wait);
}

void Streams::OnLost(const Message& message) { scheduler_.ExtendQuietTime(Retransmit(message)); }

// The sender tries again unless the reset reaches it first.
void Streams::Refuse(const Message& message) {
  network_.StreamsOf(*message.from).Retransmit(message);
  SendLater(0, {.segment = {.type = Segment::Type::kReset,
                            .boot = boot_,
                            .to_end = message.segment.from_end},
                .to = message.from,
                .from_port = message.to_port,
                .to_port = message.datagram.from.port,
                .parent = Cause::Of(message.datagram),
                .label = "reset"});
}

void Streams::Admit(const Message& message, End& listener) {
  End& end = NewEnd({message.to_ip, listener.port});
  end.peer_node = message.from;
  end.peer = message.datagram.from;
  end.peer_id = message.segment.from_end;
  end.origin = end.last_read = CauseOf(message);
  SendControl(end, Segment::Type::kAccept, end.origin.label, end.origin);
  end.origin.key = scheduler_.tracer().NamePath(
      end.origin.key, Verb::kReply, end.origin.label.text(), end.origin.label.hash(), 1);
  listener.backlog.push_back(end.id);
  Notify(listener, &End::arrivals);
}

void Streams::TakePiece(End& end, Message& message) {
  const auto append = [&end](std::string_view bytes, const Cause& cause) {
    ++end.received;
    end.peer_finished = bytes.empty();
    end.inbox += bytes;
    if (!bytes.empty()) end.last_arrived = cause;
  };
  const std::uint64_t number = message.segment.number;
  if (number > end.received) {
    end.early.try_emplace(number, Piece{message.datagram.payload, CauseOf(message)});
  }
  if (number != end.received) return;
  append(message.datagram.payload, CauseOf(message));
  while (const auto next = end.early.extract(end.received)) {
    append(next.mapped().bytes, next.mapped().cause);
  }
  Notify(end, end.peer_finished ? &End::changes : &End::arrivals);
}

void Streams::Acknowledge(const Message& message) {
  Streams& sender = network_.StreamsOf(*message.from);
  if (network_.partitions().Separates(node_, *message.from)) return sender.OnLost(message);
  End* const end = sender.Find(message.segment.from_end);
  if (end != nullptr && --end->unacknowledged == 0 && end->closed) sender.Erase(*end);
}

void Streams::Receive(Message& message) {
  using Type = Segment::Type;
  const Segment& segment = message.segment;
  if (!node_.powered) return network_.Drop(message, "power is off");
  End* end = Find(segment.to_end);
  if (segment.type == Type::kConnect) {
    end = ListenerAt({message.to_ip, message.to_port});
    if (end != nullptr && end->backlog.size() >= end->longest_backlog) {
      return network_.Drop(message, "backlog is full");
    }
  }
  network_.NoteDelivery(message);
  if (segment.type == Type::kReset) {
    const bool refused = end != nullptr && end->peer_id == 0;
    if (end != nullptr) Break(*end, refused ? ECONNREFUSED : ECONNRESET);
  } else if (end == nullptr || end->error != 0 ||
             (end->peer_id != 0 && end->peer_id != segment.from_end)) {
    Refuse(message);
  } else if (segment.type == Type::kConnect) {
    Admit(message, *end);
  } else if (end->closed && segment.type == Type::kData && segment.number >= end->received) {
    Erase(*end);
    Refuse(message);
  } else {
    // Whatever the peer sends shows that it has accepted.
    if (std::exchange(end->peer_id, segment.from_end) == 0) Notify(*end);
    if (segment.type == Type::kData || segment.type == Type::kFinish) {
      TakePiece(*end, message);
      Acknowledge(message);
    }
  }
  network_.Recycle(message);
}

// Linux closes a killed process's idle connections in the ordinary way, which its peers cannot
// tell from a deliberate end.
bool Streams::EndsCleanly(const End& end) {
  if (end.peer_id == 0 || end.error != 0 || end.unread() > 0) return false;
  const auto describe = [&](const Outcome&) {
    return Concat("closed  the killed ", node_.name, "'s connection with ", end.peer_node->name,
                  " without a reset");
  };
  const Visit visit = VisitAfter(end.origin, Verb::kChoose, "clean close", 1);
  return injector_.Decide(visit, node_, SetOf(Kind::kChoice), {Kind::kChoice, 1}, describe).kind !=
         Kind::kPlain;
}

void Streams::OnKill() {
  while (!listeners_.empty()) Close(listeners_.begin()->second);
  for (auto next = ends_.begin(); next != ends_.end();) {
    End& end = (next++)->second;
    if (!end.closed) EndsCleanly(end) ? Close(end.id) : Abort(end);
  }
}

void Streams::OnPowerLoss() {
  for (const auto& [id, end] : ends_) ProbeFromPeer(end);
  Clear();
}

void Streams::Clear() {
  ++boot_;
  ends_.clear();
  listeners_.clear();
}

}  // namespace detsim::internal
