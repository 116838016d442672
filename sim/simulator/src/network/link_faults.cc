// The part of the network that decides, describes and carries out the faults of a message.

#include "detsim/internal/network/network.h"

namespace detsim::internal {
namespace {

static_assert(kLinkFaults == SetOf(Kind::kDrop, Kind::kDuplicate, Kind::kDelay, Kind::kPartition,
                                   Kind::kOneWayPartition),
              "RecordFault and ApplyFault must handle each fault of a link");

std::string DescribeMessage(const Outgoing& message, const PayloadDescriber& describe) {
  constexpr std::size_t kMaxBytesInLine = 160;
  return Concat(DescribePayload(message, describe, kMaxBytesInLine), "  (",
                message.visit.verb == Verb::kReply ? "reply to " : "", message.visit.label, ")");
}

}  // namespace

Outcome Network::DecideFault(const Outgoing& outgoing) {
  const NodeState& to = outgoing.to != nullptr ? *outgoing.to : outgoing.from;
  const Injector::Profile& link = injector_.ProfileOf(outgoing.from, to);
  KindSet allowed = &to == &outgoing.from ? link.kinds & ~kLinkFaults : link.kinds;
  if (outgoing.segment != nullptr) [[unlikely]] {
    allowed &= ~(SetOf(Kind::kDuplicate) | (outgoing.segment->from_machine ? kFatalFaults : 0));
  }
  if (allowed == 0) return {};
  const Outcome outcome = injector_.Ask(outgoing.visit, allowed, link, outgoing.from, &to);
  if ((SetOf(outcome.kind) & kFatalFaults) == 0) {
    if (outcome.kind != Kind::kPlain && tracer_.recording()) RecordFault(outgoing, outcome);
    return outcome;
  }
  hooks_.crash_sender(outgoing, outcome, [&] {
    return Concat(outcome.detail == 0 ? "before" : Concat(Duration(outcome.detail), " after"),
                  " sending ", DescribeMessage(outgoing, hooks_.describe));
  });
  return {};
}

void Network::RecordFault(const Outgoing& outgoing, const Outcome& outcome) {
  const std::string route = Concat(outgoing.from.name, " -> ", outgoing.to->name);
  const Duration length(outcome.amount);
  std::string text;
  if (outcome.kind == Kind::kDrop) {
    text = Concat("dropped  ", route, "  ");
  } else if (outcome.kind == Kind::kDuplicate) {
    text = Concat("duplicated  ", route, "  again ", length, " later  ");
  } else if (outcome.kind == Kind::kDelay) {
    text = Concat("delayed  ", route, "  by ", length, "  ");
  } else {
    const Sides sides = partitions_.SidesOf(outgoing.from, *outgoing.to, outcome);
    text = Concat("partitioned  ", partitions_.Describe(sides), "  for ", length, ", from ");
  }
  scheduler_.NoteDeviation(outgoing.visit, outgoing.from, outcome,
                           text + DescribeMessage(outgoing, hooks_.describe));
}

void Network::ApplyFault(Message& message, const Outcome& outcome, Time arrival) {
  if (outcome.kind == Kind::kDrop) return Drop(message, "lost");
  if (outcome.kind == Kind::kPartition || outcome.kind == Kind::kOneWayPartition) {
    partitions_.Begin(partitions_.SidesOf(*message.from, *message.to, outcome),
                      Later(scheduler_.now(), outcome.amount));
  }
  if (partitions_.Separates(*message.from, *message.to)) return Drop(message, "partition");
  const auto late = [&] { return scheduler_.ExtendQuietTime(Later(arrival, outcome.amount)); };
  scheduler_.events().Add(message, outcome.kind == Kind::kDelay ? late() : arrival);
  if (outcome.kind == Kind::kDuplicate) Duplicate(message, late());
}

void Network::Duplicate(const Message& message, Time arrival) {
  constexpr Label kCopy = "duplicate";
  Message& copy = messages_.Take();
  const std::uint64_t id = copy.id;
  copy = message;
  copy.id = id;
  Cause::Of(copy.datagram).key = tracer_.NamePath(Cause::Of(message.datagram).key, Verb::kSpawn,
                                                  kCopy.text(), kCopy.hash(), 1);
  scheduler_.events().Add(copy, arrival);
}

}  // namespace detsim::internal
