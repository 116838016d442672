#include "detsim/internal/network/network.h"

#include <stdexcept>

namespace detsim::internal {

Network::Network(Scheduler& scheduler, Injector& injector, const NodeTable& nodes)
    : scheduler_(scheduler), injector_(injector), nodes_(nodes) {
  scheduler.hooks().deliver = [this](Scheduled& due) { Deliver(static_cast<Message&>(due)); };
  scheduler.traits().latency = least_latency_ + static_cast<Time>(latency_spread_);
}

Streams& Network::StreamsOf(NodeState& node) {
  if (node.index >= streams_.size()) streams_.resize(node.index + 1);
  std::unique_ptr<Streams>& streams = streams_[node.index];
  if (streams == nullptr) streams = std::make_unique<Streams>(scheduler_, injector_, *this, node);
  return *streams;
}

void Network::SetLatency(Duration least, Duration most) {
  if (least < Duration::zero() || most < least || most > kLongestFault) {
    throw std::logic_error(Concat("latency cannot range from ", least, " to ", most));
  }
  least_latency_ = least.count();
  latency_spread_ = static_cast<std::uint64_t>((most - least).count());
  scheduler_.traits().latency = most.count();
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
  const Route& route = outgoing.route;
  datagram.from = {route.from_ip != 0 ? route.from_ip : outgoing.from.ip, outgoing.from_port};
  message.to_ip = route.to_ip != 0 || outgoing.to == nullptr ? route.to_ip : outgoing.to->ip;
  datagram.payload.resize(outgoing.payload.size());
  outgoing.payload.copy(datagram.payload.data(), outgoing.payload.size());
  Cause::Of(datagram) = {.key = outgoing.visit.key,
                         .label = outgoing.label,
                         .object = outgoing.visit.object,
                         .writes = outgoing.visit.writes};
  tracer_.AddToHash(outgoing.visit.key + (outgoing.to != nullptr ? outgoing.to->name_hash : 0),
                    HashPayload(outgoing.payload));
  tracer_.Remember(outgoing.visit);
  if (tracer_.wants_events()) [[unlikely]] {
    message.text = DescribePayload(outgoing, hooks_.describe);
    Event event = EventOf(Event::SEND, message, outgoing.visit.label, outgoing.visit.where);
    event.set_key(outgoing.visit.key);
    if (outgoing.visit.verb == Verb::kReply) event.set_request_key(outgoing.visit.task);
    tracer_.Record(event);
  }
  return message;
}

void Network::Send(const Outgoing& outgoing) {
  const Outcome outcome = injector_.injecting() ? DecideFault(outgoing) : Outcome{};
  Message& message = Compose(outgoing);
  if (!hooks_.observers.empty() || hooks_.intercept) {
    SentMessage sent = AsSent(outgoing);
    sent.payload = message.datagram.payload;
    for (const auto& observer : hooks_.observers) observer(sent);
    if (hooks_.intercept && message.to != nullptr && hooks_.intercept(sent, message)) return;
  }
  if (message.to == nullptr) return Drop(message, "no such host");
  const Time latency = least_latency_ + injector_.Jitter(outgoing.visit.key, latency_spread_);
  const Time arrival = Later(scheduler_.now(), latency);
  if (outcome.kind != Kind::kPlain || partitions_.any()) [[unlikely]] {
    return ApplyFault(message, outcome, arrival);
  }
  scheduler_.events().Add(message, arrival);
}

void Network::Release(Message& message) {
  message.cut_off = partitions_.Separates(*message.from, *message.to);
  scheduler_.events().Add(message, scheduler_.now());
}

void Network::Deliver(Message& message) {
  if (message.cut_off) return Drop(message, "partition");
  if (message.segment.type == Segment::Type::kNone) return sockets_.Accept(message);
  StreamsOf(*message.to).Receive(message);
}

void Network::Drop(Message& message, std::string_view reason) {
  if (tracer_.wants_events()) Note(Event::DROP, message, reason, {});
  if (message.segment.type != Segment::Type::kNone) StreamsOf(*message.from).OnLost(message);
  Recycle(message);
}

void Network::Clear() {
  sockets_.CloseAll(nullptr);
  for (const auto& streams : streams_) {
    if (streams != nullptr) streams->Clear();
  }
}

Event Network::EventOf(Event::Kind kind, const Message& message, std::string_view label,
                       Location where) const {
  const bool arriving = kind == Event::DELIVER;
  Event event = scheduler_.NewEvent(kind, arriving ? message.to : message.from,
                                    scheduler_.current(), label, message.text, where);
  if (const NodeState* const peer = arriving ? message.from : message.to) {
    event.set_peer(AsUtf8(peer->name));
  }
  event.set_message_id(message.number);
  event.set_object(Cause::Of(message.datagram).object);
  event.set_writes(Cause::Of(message.datagram).writes);
  return event;
}

void Network::Note(Event::Kind kind, const Message& message, std::string_view label, Location where,
                   const TaskState* receiver) {
  Event event = EventOf(kind, message, label, where);
  if (receiver != nullptr) event.set_next_task_id(ObjectPool<TaskState>::NumberOf(*receiver));
  tracer_.Record(event);
}

}  // namespace detsim::internal
