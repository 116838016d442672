#include "detsim/internal/network/message.h"

#include <google/protobuf/message.h>
#include <google/protobuf/text_format.h>

#include "absl/strings/escaping.h"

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
  google::protobuf::TextFormat::Printer printer;
  printer.SetSingleLineMode(true);
  printer.SetUseUtf8StringEscaping(true);
  printer.SetUseShortRepeatedPrimitives(true);
  std::string fields;
  printer.PrintToString(body, &fields);
  if (fields.ends_with(' ')) fields.pop_back();
  return Concat(body.GetDescriptor()->name(), "{", fields, "}");
}

std::string DescribeContents(const Outgoing& message) {
  constexpr std::size_t kLongestText = 4096;
  constexpr std::size_t kMaxBytes = 256;
  if (message.meaning.body != nullptr) {
    return Clipped(DescribeBody(*message.meaning.body), kLongestText);
  }
  if (message.meaning.error != nullptr) {
    return Clipped(message.meaning.error->ToString(), kLongestText);
  }
  const std::string_view shown = message.payload.substr(0, kMaxBytes);
  return Concat("\"", absl::CHexEscape(Printable(shown)), "\"",
                shown == message.payload ? "" : Concat("... (", message.payload.size(), " bytes)"));
}

}  // namespace

std::string DescribePayload(const Outgoing& message, std::size_t max_bytes) {
  if (message.segment == nullptr) return Clipped(DescribeContents(message), max_bytes);
  // By Segment::Type.
  constexpr const char* kNames[] = {"", "SYN", "SYN-ACK", "", "FIN", "RST", "window probe"};
  const Segment& segment = *message.segment;
  return Clipped(
      Concat(segment.retries == 0 ? "" : "retransmitted ",
             segment.type == Segment::Type::kData ? DescribeContents(message)
                                                  : kNames[static_cast<int>(segment.type)]),
      max_bytes);
}

}  // namespace detsim::internal
