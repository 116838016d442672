#include "detsim/internal/formats/text_format.h"

#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <google/protobuf/stubs/common.h>

#include <algorithm>
#include <tuple>
#include <utility>

#include "absl/strings/numbers.h"
#include "detsim/internal/formats/build_id.h"
#include "detsim/status_macros.h"
#include "detsim/text.h"

namespace detsim::runner {
namespace {

using google::protobuf::io::Tokenizer;

constexpr std::size_t kLongestParseError = 300;

class FirstParseError : public google::protobuf::io::ErrorCollector {
 public:
#if GOOGLE_PROTOBUF_VERSION >= 4022000
  void RecordError(int line, int /*column*/, absl::string_view message) override {
#else
  void AddError(int line, int /*column*/, const std::string& message) override {
#endif
    if (!cause_.empty()) return;
    line_ = std::max(line, 0) + 1;
    cause_ = message.substr(0, kLongestParseError);
  }

  absl::Status ToStatus(const std::string& path) const { return ErrorAtLine(path, line_, cause_); }

 private:
  int line_ = 1;
  std::string cause_;
};

// The version must be known before parsing, which would reject a newer version's fields.
absl::Status CheckFormatVersion(const FileFormat& format, const std::string& path,
                                Tokenizer& tokens) {
  const auto refuse = [&](const std::string& cause) {
    return ErrorAtLine(path, tokens.current().line + 1, cause);
  };
  if (!tokens.Next()) return refuse("the file is empty");
  std::uint64_t version = 0;
  if (tokens.current().text != "format_version" || !tokens.Next() || tokens.current().text != ":" ||
      !tokens.Next() || !absl::SimpleAtoi(tokens.current().text, &version) || version == 0) {
    return refuse(Concat("not a detsim ", format.name, ": it does not begin with ",
                         "'format_version: ", format.version, "'"));
  }
  if (version <= format.version) return absl::OkStatus();
  return refuse(Concat("format version ", version, " is newer than version ", format.version,
                       ", which detsim ", Version(), " reads; use a newer detsim"));
}

// Protobuf's own limit on nesting does not see through an Any.
absl::Status CheckOutline(const FileFormat& format, const std::string& path,
                          std::string_view text) {
  google::protobuf::io::ArrayInputStream input(text.data(), static_cast<int>(text.size()));
  FirstParseError ignored;  // The parser finds these again.
  Tokenizer tokens(&input, &ignored);
  tokens.set_comment_style(Tokenizer::SH_COMMENT_STYLE);
  DETSIM_RETURN_IF_ERROR(CheckFormatVersion(format, path, tokens));
  int depth = 0;
  while (tokens.Next()) {
    if (tokens.current().type != Tokenizer::TYPE_SYMBOL) continue;
    const char symbol = tokens.current().text.front();
    if (symbol == '}' || symbol == '>') depth = std::max(depth - 1, 0);
    if ((symbol == '{' || symbol == '<') && ++depth > kDeepestNesting) {
      return ErrorAtLine(path, tokens.current().line + 1,
                         Concat("messages are nested deeper than the limit of ", kDeepestNesting));
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status ParseTextFile(const FileFormat& format, const std::string& path, std::string_view text,
                           google::protobuf::Message& message,
                           google::protobuf::TextFormat::ParseInfoTree* lines) {
  DETSIM_RETURN_IF_ERROR(CheckOutline(format, path, text));
  google::protobuf::io::ArrayInputStream input(text.data(), static_cast<int>(text.size()));
  FirstParseError error;
  google::protobuf::TextFormat::Parser parser;
  parser.RecordErrorsTo(&error);
  parser.WriteLocationsTo(lines);
  return parser.Parse(&input, &message) ? absl::OkStatus() : error.ToStatus(path);
}

std::string PrintTextFormat(const google::protobuf::Message& message) {
  google::protobuf::TextFormat::Printer printer;
  printer.SetExpandAny(true);
  printer.SetUseShortRepeatedPrimitives(true);
  std::string text;
  std::ignore = printer.PrintToString(message, &text);
  return text;
}

absl::Status ErrorAtLine(const std::string& path, std::int64_t line, std::string_view cause) {
  return absl::InvalidArgumentError(Concat(path, ":", line, ": ", cause));
}

absl::Status MissingEndError(const std::string& path, std::string_view text,
                             std::string_view field) {
  return ErrorAtLine(path, std::ranges::count(text, '\n') + (text.ends_with('\n') ? 0 : 1),
                     Concat("the file was cut off: it ends before its '", field, "'"));
}

}  // namespace detsim::runner
