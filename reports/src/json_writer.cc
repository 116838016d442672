#include "detsim/reports/json_writer.h"

#include "absl/strings/str_format.h"
#include "detsim/internal/utf8.h"
#include "detsim/reports/format.h"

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
  std::string quoted = "\"";
  for (const char c : internal::AsUtf8(text)) {
    if (c == '"' || c == '\\' || c == '\n') {
      quoted += {'\\', c == '\n' ? 'n' : c};
    } else if (static_cast<unsigned char>(c) < 0x20 || c == '<') {
      absl::StrAppendFormat(&quoted, "\\u%04x", static_cast<int>(c));
    } else {
      quoted += c;
    }
  }
  Literal(EscapeCiCommands(quoted + '"', "\\u00"));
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
