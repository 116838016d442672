#include "detsim/reports/json_writer.h"

#include "absl/strings/str_format.h"
#include "detsim/reports/wording.h"

namespace detsim::reports {

void JsonWriter::Object(absl::FunctionRef<void()> members) { Nest('{', '}', members); }

void JsonWriter::Array(absl::FunctionRef<void()> elements) { Nest('[', ']', elements); }

JsonWriter& JsonWriter::Key(std::string_view name) {
  String(name);
  text_ += ": ";
  after_key_ = true;
  return *this;
}

void JsonWriter::String(std::string_view text) {
  BeginValue();
  text_ += '"';
  for (const char c : ValidUtf8(text)) {
    if (c == '"' || c == '\\') {
      text_ += {'\\', c};
    } else if (c == '\n') {
      text_ += "\\n";
    } else if (static_cast<unsigned char>(c) < 0x20 || c == '<') {
      absl::StrAppendFormat(&text_, "\\u%04x", static_cast<int>(c));
    } else {
      text_ += c;
    }
  }
  text_ += '"';
}

void JsonWriter::Literal(std::string_view text) {
  BeginValue();
  text_ += text;
}

void JsonWriter::BeginValue() {
  if (std::exchange(after_key_, false) || depth_ == 0) return;
  if (!std::exchange(empty_, false)) text_ += ',';
  NewLine();
}

void JsonWriter::Nest(char open, char close, absl::FunctionRef<void()> contents) {
  BeginValue();
  text_ += open;
  ++depth_;
  empty_ = true;
  contents();
  --depth_;
  if (!std::exchange(empty_, false)) NewLine();
  text_ += close;
}

void JsonWriter::NewLine() {
  if (!indented_) return;
  text_ += '\n';
  text_.append(2 * static_cast<std::size_t>(depth_), ' ');
}

}  // namespace detsim::reports
