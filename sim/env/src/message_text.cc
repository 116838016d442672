#include "detsim/internal/message_text.h"

#include <google/protobuf/text_format.h>

namespace detsim::internal {

std::string MessageText(const google::protobuf::Message& message, bool for_people) {
  google::protobuf::TextFormat::Printer printer;
  printer.SetSingleLineMode(true);
  printer.SetExpandAny(!for_people);
  printer.SetUseUtf8StringEscaping(for_people);
  printer.SetUseShortRepeatedPrimitives(for_people);
  std::string text;
  if (printer.PrintToString(message, &text) && text.ends_with(' ')) text.pop_back();
  return text;
}

}  // namespace detsim::internal
