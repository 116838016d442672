#include "detsim/internal/network/message.h"

#include <google/protobuf/message.h>

#include <utility>

#include "absl/strings/escaping.h"
#include "detsim/internal/message_text.h"

namespace detsim::internal {
namespace {

// `text`, cut between two characters if it is longer than `most` bytes.
std::string Clipped(std::string text, std::size_t most) {
  if (text.size() <= most) return text;
  while (most > 0 && (static_cast<unsigned char>(text[most]) & 0xc0) == 0x80) --most;
  text.resize(most);
  return text + "...";
}

std::string DescribeBody(const google::protobuf::Message& body) {
  return Concat(body.GetDescriptor()->name(), "{", MessageText(body, /*for_people=*/true), "}");
}

std::string DescribeContents(const Outgoing& message, const PayloadDescriber& describe) {
  constexpr std::size_t kMaxTextBytes = 4096;
  constexpr std::size_t kMaxRawBytes = 256;
  if (std::string own = describe ? describe(AsSent(message)) : ""; !own.empty()) {
    return Clipped(std::move(own), kMaxTextBytes);
  }
  const auto& [body, error] = message.meaning;
  if (body != nullptr) return Clipped(DescribeBody(*body), kMaxTextBytes);
  if (error != nullptr) return Clipped(error->ToString(), kMaxTextBytes);
  const std::string_view shown = message.payload.substr(0, kMaxRawBytes);
  return Concat("\"", absl::CHexEscape(Printable(shown)), "\"",
                shown == message.payload ? "" : Concat("... (", message.payload.size(), " bytes)"));
}

}  // namespace

bool HasType(const google::protobuf::Message* message, const std::type_info& type) {
  return message != nullptr && typeid(*message) == type;
}

SentMessage AsSent(const Outgoing& message) {
  return {.from = message.from.name,
          .to = message.to != nullptr ? message.to->name : std::string_view(),
          .label = message.label.text(),
          .is_reply = message.visit.verb == Verb::kReply,
          .payload = message.payload,
          .meaning = message.meaning};
}

std::string DescribePayload(const Outgoing& message, const PayloadDescriber& describe,
                            std::size_t max_bytes) {
  // By Segment::Type. Those with no name carry the sender's bytes.
  constexpr std::string_view kNames[] = {"", "SYN", "SYN-ACK", "", "FIN", "RST", "window probe"};
  const Segment segment = message.segment != nullptr ? *message.segment : Segment();
  std::string text(kNames[static_cast<int>(segment.type)]);
  if (text.empty()) text = DescribeContents(message, describe);
  return Clipped(segment.retries == 0 ? text : "retransmitted " + text, max_bytes);
}

}  // namespace detsim::internal
