#include "network/network.h"

#include <stdexcept>

#include "record/wording.h"
#include "run/world.h"

namespace detsim::internal {

Network::Network(World& world, const Noise& noise)
    : world_(world), noisy_(noise.latency), noise_(Scramble(noise.seed ^ HashName("latency"))) {}

void Network::SetLatency(Duration least, Duration most) {
  if (least < Duration::zero() || most < least || most > kLongestFault) {
    throw std::logic_error(Concat("latency cannot range from ", least, " to ", most));
  }
  least_latency_ = least.count();
  latency_spread_ = static_cast<std::uint64_t>((most - least).count());
}

Time Network::Jitter(std::uint64_t key, std::uint64_t most) const {
  return static_cast<Time>(noisy_ ? ScaleBelow(Mix(noise_, key), most + 1) : most / 2);
}

Time Network::LatencyOf(std::uint64_t key) const {
  return least_latency_ + Jitter(key, latency_spread_);
}

Message& Network::Compose(const Outgoing& outgoing) {
  Message& message = messages_.Take();
  message.number = ++sent_;
  message.from = &outgoing.from;
  message.to = outgoing.to;
  message.to_port = outgoing.to_port;
  message.cut_off = false;
  message.segment.type = Segment::Type::kNone;
  if (outgoing.segment != nullptr) message.segment = *outgoing.segment;
  Datagram& datagram = message.datagram;
  datagram.from = {outgoing.from.ip, outgoing.from_port};
  datagram.payload.clear();
  datagram.payload += outgoing.payload;
  Cause::Of(datagram) = {.key = outgoing.visit.key,
                         .label = outgoing.label,
                         .object = outgoing.visit.object,
                         .writes = outgoing.visit.writes};
  world_.tracer.Absorb(outgoing.visit.key + (outgoing.to != nullptr ? outgoing.to->name_hash : 0),
                       HashPayload(outgoing.payload));
  if (world_.tracer.recording()) [[unlikely]] {
    const Visit& visit = outgoing.visit;
    world_.tracer.NamePath(visit.task, visit.verb, visit.label, outgoing.label.hash(),
                           visit.occurrence);
    if (world_.tracer.wants_events()) {
      message.text = WordPayload(outgoing);
      world_.tracer.NoteMessage(Event::SEND, message, visit.label, visit.where);
    }
  }
  return message;
}

void Network::Send(const Outgoing& outgoing) {
  const Outcome outcome = world_.injector.AtSend(outgoing);
  Message& message = Compose(outgoing);
  if (!world_.observers.sends.empty() || world_.traps.watches_messages()) {
    const SentMessage sent{.from = outgoing.from.name,
                           .to = outgoing.to != nullptr ? outgoing.to->name : std::string_view(),
                           .label = outgoing.label.text(),
                           .is_reply = outgoing.visit.verb == Verb::kReply,
                           .payload = message.datagram.payload,
                           .meaning = outgoing.meaning};
    for (const auto& observer : world_.observers.sends) observer(sent);
    if (world_.traps.watches_messages() && message.to != nullptr &&
        world_.traps.Catch(sent, message)) {
      return;
    }
  }
  if (message.to == nullptr) return Drop(message, "no such host");
  const Time arrival = Later(world_.scheduler.now(), LatencyOf(outgoing.visit.key));
  if (outcome.kind != Kind::kPlain || world_.partitions.any()) [[unlikely]] {
    return Mistreat(message, outcome, arrival);
  }
  world_.scheduler.events().Add(message, arrival);
}

void Network::Mistreat(Message& message, const Outcome& outcome, Time arrival) {
  if (outcome.kind == Kind::kDrop) return Drop(message, "lost");
  if (outcome.kind == Kind::kPartition || outcome.kind == Kind::kOneWayPartition) {
    world_.partitions.Begin(world_.partitions.SidesOf(*message.from, *message.to, outcome),
                            Later(world_.scheduler.now(), outcome.amount));
  }
  if (world_.partitions.Separates(*message.from, *message.to)) return Drop(message, "partition");
  if (outcome.kind == Kind::kDelay) {
    arrival = world_.injector.Outlast(Later(arrival, outcome.amount));
  }
  world_.scheduler.events().Add(message, arrival);
  if (outcome.kind == Kind::kDuplicate) {
    Duplicate(message, world_.injector.Outlast(Later(arrival, outcome.amount)));
  }
}

void Network::Duplicate(const Message& message, Time arrival) {
  constexpr Label kCopy = "duplicate";
  Message& copy = messages_.Take();
  const std::uint64_t id = copy.id;
  copy = message;
  copy.id = id;
  Cause::Of(copy.datagram).key = world_.tracer.NamePath(
      Cause::Of(message.datagram).key, Verb::kSpawn, kCopy.text(), kCopy.hash(), 1);
  world_.scheduler.events().Add(copy, arrival);
}

void Network::Deliver(Message& message) {
  if (message.cut_off) return Drop(message, "partition");
  if (message.segment.type != Segment::Type::kNone)
    return Streams::Of(*message.to).Receive(message);
  world_.sockets.Accept(message);
}

void Network::Drop(Message& message, std::string_view reason) {
  if (world_.tracer.wants_events()) world_.tracer.NoteMessage(Event::DROP, message, reason, {});
  if (message.segment.type != Segment::Type::kNone) Streams::Of(*message.from).OnLost(message);
  Recycle(message);
}

}  // namespace detsim::internal
