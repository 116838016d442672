#include "detsim/reports/format.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "detsim/internal/utf8.h"
#include "detsim/text.h"

namespace detsim::reports {
namespace {

bool IsContinuation(char byte) { return (static_cast<unsigned char>(byte) & 0xc0) == 0x80; }

// C0, DEL and C1, and the two noncharacters that XML forbids.
bool IsControl(std::string_view character) {
  return character < " " || (character >= "\x7f" && character < "\u00a0") ||
         character == "\xef\xbf\xbe" || character == "\xef\xbf\xbf";
}

// Whether it ends in "##" and any letters.
bool EndsInCommandName(std::string_view text) {
  while (!text.empty() && absl::ascii_isalpha(text.back())) text.remove_suffix(1);
  return text.ends_with("##");
}

std::string ReplayCommand(std::string_view program, std::string_view file,
                          std::string_view variant) {
  return Concat(ShellWord(program), " replay ", PathWord(file),
                variant.empty() ? "" : " --variant " + ShellWord(variant));
}

}  // namespace

// GitHub Actions obeys a line that starts with "::" after any spaces. It, Azure and TeamCity obey
// "##[", "##vso[" and "##teamcity[" anywhere. Jenkins and GitLab publish a file that is named after
// "[[ATTACHMENT|", and CTest skips a test that prints "[  SKIPPED ]". GitLab's and Travis's
// sections need a carriage return, which no line has.
std::string EscapeCiCommands(std::string_view line, std::string_view escape) {
  std::string escaped;
  // Without other characters, since .NET's comparisons pass over the invisible ones.
  std::string ascii;
  for (; !line.empty(); line.remove_prefix(1)) {
    const char c = line.front();
    if ((c == ':' && ascii == ":") || (c == '[' && EndsInCommandName(ascii)) ||
        line.starts_with("[ATTACHMENT|") || line.starts_with("[  SKIPPED ]")) {
      absl::StrAppendFormat(&escaped, "%s%02x", escape, c);
    } else {
      escaped += c;
    }
    if (absl::ascii_isascii(c) && (c != ' ' || !ascii.empty())) ascii += c;
  }
  return escaped;
}

std::string OneLine(std::string_view text) {
  std::string line;
  while (!text.empty()) {
    const std::string_view character = text.substr(0, internal::Utf8Length(text));
    const bool keep = !character.empty() && !IsControl(character);
    if (keep) {
      line += character;
    } else if (character == "\n") {
      line += "\\n";
    } else if (character == "\t") {
      line += ' ';
    } else {
      absl::StrAppendFormat(&line, "\\x%02x", static_cast<unsigned char>(text.front()));
    }
    text.remove_prefix(keep ? character.size() : 1);
  }
  return EscapeCiCommands(line, "\\x");
}

std::vector<std::string> Lines(std::string_view text) {
  std::vector<std::string> lines = absl::StrSplit(std::string(text), '\n');
  if (lines.back().empty()) lines.pop_back();
  for (std::string& line : lines) line = OneLine(line);
  return lines;
}

std::string ShellWord(std::string_view text) {
  const auto is_bare = [](char c) {
    return absl::ascii_isalnum(c) || std::string_view("%+,-./:=@_").find(c) != std::string::npos;
  };
  if (!text.empty() && std::ranges::all_of(text, is_bare)) return std::string(text);
  if (OneLine(text) == text) {
    return Concat("'", absl::StrReplaceAll(std::string(text), {{"'", "'\\''"}}), "'");
  }
  const std::string quoted =
      absl::StrReplaceAll(std::string(text), {{"\\", "\\\\"}, {"'", "\\'"}, {"\t", "\\t"}});
  return Concat("$'", OneLine(quoted), "'");
}

std::string PathWord(std::string_view path) {
  return ShellWord(Concat(path.starts_with("-") ? "./" : "", path));
}

std::string WithCommas(std::uint64_t number) {
  std::string digits = std::to_string(number);
  for (std::size_t end = digits.size(); end > 3; end -= 3) digits.insert(end - 3, 1, ',');
  return digits;
}

std::string Counted(std::uint64_t number, std::string_view noun) {
  return Concat(WithCommas(number), " ", noun, number == 1 ? "" : "s");
}

std::string Timestamp(std::int64_t time_ns) {
  const std::int64_t millis = time_ns / 1'000'000;
  return absl::StrFormat("%d.%03ds", millis / 1000, millis % 1000);
}

std::string HashText(std::uint64_t hash) { return absl::StrFormat("%016x", hash); }

std::size_t Width(std::string_view text) {
  return text.size() - static_cast<std::size_t>(std::ranges::count_if(text, IsContinuation));
}

std::string PadRight(std::string_view text, std::size_t width) {
  return std::string(text).append(width - std::min(width, Width(text)), ' ');
}

std::string PadLeft(std::string_view text, std::size_t width) {
  return std::string(width - std::min(width, Width(text)), ' ').append(text);
}

std::string Table(const std::vector<std::vector<std::string>>& rows, std::string_view indent) {
  std::vector<std::size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], Width(row[i]));
  }
  std::string text;
  for (const auto& row : rows) {
    std::string line(indent);
    for (std::size_t i = 0; i < row.size(); ++i) line += PadRight(row[i], widths[i] + 2);
    absl::StripTrailingAsciiWhitespace(&line);
    text += line + "\n";
  }
  return text;
}

std::string Style::Paint(Ink ink, std::string_view text) const {
  static constexpr const char* kCodes[] = {"0", "1", "2", "1;31", "1;32", "1;33"};
  if (!color || ink == Ink::kPlain || text.empty()) return std::string(text);
  return Concat("\x1b[", kCodes[static_cast<int>(ink)], "m", text, "\x1b[0m");
}

std::string Style::TraceCommand(std::string_view file, std::string_view variant) const {
  if (test.empty()) return Concat(ReplayCommand(program, file, variant), " --trace");
  return Concat("DETSIM_REPLAY=", ShellWord(file), " DETSIM_TRACE=1 ", TestCommand());
}

std::string Style::DebugCommand(std::string_view file, std::string_view step,
                                std::string_view variant) const {
  const char* const gdb = has_posix_layer
                              ? "gdb -ex 'handle SIGSYS SIGSEGV nostop noprint' -ex run --args "
                              : "gdb -ex run --args ";
  if (test.empty()) return Concat(gdb, ReplayCommand(program, file, variant), " --break-at ", step);
  return Concat("DETSIM_REPLAY=", ShellWord(file), " DETSIM_BREAK_AT=", step, " ", gdb,
                TestCommand());
}

std::string Style::TestCommand() const {
  if (test_flag.empty()) return ShellWord(program);
  return Concat(ShellWord(program), " ", test_flag, ShellWord(test));
}

}  // namespace detsim::reports
