// Small pieces that every report is made of.

#ifndef DETSIM_REPORTS_FORMAT_H_
#define DETSIM_REPORTS_FORMAT_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace detsim::reports {

// Any bytes as one line of UTF-8 that drives neither a terminal nor a CI system. All users' text
// that is printed goes through this. What would be unsafe is written as \xNN.
std::string OneLine(std::string_view text);
// `line` with one character of each command to a CI system written as `escape` and two hex digits.
std::string EscapeCiCommands(std::string_view line, std::string_view escape);
// Splits at line ends, and applies OneLine to each.
std::vector<std::string> Lines(std::string_view text);
// One word of a shell command.
std::string ShellWord(std::string_view text);
// As ShellWord, for a path that must not be taken for an option.
std::string PathWord(std::string_view path);

std::string WithCommas(std::uint64_t number);
// "1 run", "2,000 runs".
std::string Counted(std::uint64_t number, std::string_view noun);
// A moment of a run: "10.004s".
std::string Timestamp(std::int64_t time_ns);
std::string HashText(std::uint64_t hash);

// In characters, of valid UTF-8.
std::size_t Width(std::string_view text);
std::string PadRight(std::string_view text, std::size_t width);
std::string PadLeft(std::string_view text, std::size_t width);
// Aligns the cells in columns, with `indent` before each row.
std::string Table(const std::vector<std::vector<std::string>>& rows, std::string_view indent = "");

enum class Ink { kPlain, kBold, kFaint, kRed, kGreen, kYellow };

struct Style {
  bool color = false;
  std::string program = "detsim";  // As printed commands should name it.
  std::string test = {};           // If set, `program` is a test program, and this is the test.
  std::string test_flag = "--gtest_filter=";  // What selects it, if anything does.
  bool has_posix_layer = false;               // Whose signals a debugger must pass over.

  std::string Paint(Ink ink, std::string_view text) const;

  // The commands that trace a replay file, and that stop a debugger at one of its steps. An empty
  // `variant` is the file's own.
  std::string TraceCommand(std::string_view file, std::string_view variant = "") const;
  std::string DebugCommand(std::string_view file, std::string_view step,
                           std::string_view variant = "") const;
  // The program and the flag that selects `test`.
  std::string TestCommand() const;
};

}  // namespace detsim::reports

#endif  // DETSIM_REPORTS_FORMAT_H_
