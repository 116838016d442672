#include "record/wording.h"

#include <google/protobuf/message.h>
#include <google/protobuf/text_format.h>

#include "absl/strings/escaping.h"
#include "run/world.h"

namespace detsim::internal {
namespace {

// `text`, cut between two characters if it is longer than `most` bytes.
std::string Clipped(std::string text, std::size_t most) {
  if (text.size() <= most) return text;
  while (most > 0 && (static_cast<unsigned char>(text[most]) & 0xc0) == 0x80) --most;
  text.resize(most);
  return text + "...";
}

std::string WordBody(const google::protobuf::Message& body) {
  google::protobuf::TextFormat::Printer printer;
  printer.SetSingleLineMode(true);
  printer.SetUseUtf8StringEscaping(true);
  printer.SetUseShortRepeatedPrimitives(true);
  std::string fields;
  printer.PrintToString(body, &fields);
  if (fields.ends_with(' ')) fields.pop_back();
  return Concat(body.GetDescriptor()->name(), "{", fields, "}");
}

// "at 'renew lease' (visit 3)".
std::string WordSite(const Visit& visit) {
  return Concat("'", visit.label, "'",
                visit.occurrence == 1 ? "" : Concat(" (visit ", visit.occurrence, ")"));
}

// `when` is such as "before sending X".
std::string WordOutage(const NodeState& node, const Outcome& outcome, std::string_view when) {
  const char* const verb = outcome.kind == Kind::kCrash ? "crashed  " : "paused  ";
  return Concat(outcome.kind == Kind::kPowerLoss ? "powered off  " : verb, node.name, " for ",
                Duration(outcome.amount), ", ", when);
}

std::string WordContents(const Outgoing& message) {
  constexpr std::size_t kLongestText = 4096;
  constexpr std::size_t kMostBytes = 256;
  if (message.meaning.body != nullptr) {
    return Clipped(WordBody(*message.meaning.body), kLongestText);
  }
  if (message.meaning.error != nullptr) {
    return Clipped(message.meaning.error->ToString(), kLongestText);
  }
  const std::string_view shown = message.payload.substr(0, kMostBytes);
  return Concat("\"", absl::CHexEscape(Printable(shown)), "\"",
                shown == message.payload ? "" : Concat("... (", message.payload.size(), " bytes)"));
}

}  // namespace

std::string WordPayload(const Outgoing& message) {
  if (message.segment == nullptr) return WordContents(message);
  // By Segment::Type.
  constexpr const char* kNames[] = {"", "SYN", "SYN-ACK", "", "FIN", "RST", "window probe"};
  const Segment& segment = *message.segment;
  return Concat(segment.retries == 0 ? "" : "retransmitted ",
                segment.type == Segment::Type::kData ? WordContents(message)
                                                     : kNames[static_cast<int>(segment.type)]);
}

std::string WordAtSend(const World& world, const Outgoing& message, const Outcome& outcome) {
  constexpr std::size_t kLongestInLine = 160;
  const std::string what =
      Concat(Clipped(WordPayload(message), kLongestInLine), "  (",
             message.visit.verb == Verb::kReply ? "reply to " : "", message.visit.label, ")");
  const std::string route =
      Concat(message.from.name, " -> ", message.to != nullptr ? message.to->name : "nowhere");
  const Duration length(outcome.amount);
  switch (outcome.kind) {
    case Kind::kDrop:
      return Concat("dropped  ", route, "  ", what);
    case Kind::kDuplicate:
      return Concat("duplicated  ", route, "  again ", length, " later  ", what);
    case Kind::kDelay:
      return Concat("delayed  ", route, "  by ", length, "  ", what);
    case Kind::kCrash:
    case Kind::kPowerLoss:
      return WordOutage(message.from, outcome,
                        outcome.detail == 0
                            ? Concat("before sending ", what)
                            : Concat(Duration(outcome.detail), " after sending ", what));
    default:
      return Concat(
          "partitioned  ",
          world.partitions.Word(world.partitions.SidesOf(message.from, *message.to, outcome)),
          "  for ", length, ", from ", what);
  }
}

std::string WordAtStep(const TaskState& task, const Outcome& outcome) {
  if (outcome.kind == Kind::kStall) {
    return Concat("stalled  ", FullNameOf(task), " for ", Duration(outcome.amount),
                  task.verb == Verb::kWait ? " after waiting at " : " at ", WordSite(task));
  }
  if (outcome.kind == Kind::kClockJump) return WordClockFault(*task.node, outcome);
  return WordOutage(*task.node, outcome,
                    Concat(outcome.detail == 0 ? "as" : Concat(Duration(outcome.detail), " after"),
                           " ", task.name, " reached ", WordSite(task)));
}

std::string WordClockFault(const NodeState& node, const Outcome& outcome) {
  const std::int64_t size = std::abs(outcome.amount);
  if (outcome.kind == Kind::kClockDrift) {
    return Concat("skewed  ", node.name, "'s clocks to run ", size, " ppm ",
                  outcome.amount < 0 ? "slow" : "fast");
  }
  return Concat(outcome.kind == Kind::kClockJump ? "jumped  " : "skewed  ", node.name,
                "'s wall clock to ", Duration(size), outcome.amount < 0 ? " behind" : " ahead");
}

std::string WordChoice(const TaskState& task, const Visit& visit, const Outcome& outcome,
                       std::uint32_t count) {
  return Concat("chose  ", WordSite(visit), count == 2 ? "" : Concat(" = ", outcome.amount), " in ",
                FullNameOf(task));
}

std::string WordReorder(const TaskState& first, const TaskState& picked) {
  return Concat("reordered  ", FullNameOf(picked), " at ", WordSite(picked), " ran before ",
                FullNameOf(first), " at ", WordSite(first));
}

}  // namespace detsim::internal
