#include "exec/source_lines.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <cstdio>
#include <cstring>
#include <map>
#include <optional>
#include <string_view>

#include "absl/strings/match.h"
#include "detsim/reports/wording.h"
#include "detsim/text.h"

namespace detsim::runner {
namespace {

constexpr std::string_view kProgramMarker = "program+0x";

// One addr2line answers all questions, since it is slow to read a program's debugging information.
// It ends with this process.
class SourceLineFinder {
 public:
  SourceLineFinder() {
    std::array<int, 2> ends = {};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) return;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (const int stream : {STDIN_FILENO, STDOUT_FILENO}) {
      posix_spawn_file_actions_adddup2(&actions, ends[1], stream);
    }
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    const std::string program = Concat("/proc/", getpid(), "/exe");
    const std::array<const char*, 6> words = {"addr2line", "--inlines", "--addresses", "--exe",
                                              program.c_str()};
    // If there is none, the socket has nothing to read.
    posix_spawnp(nullptr, words[0], &actions, nullptr, const_cast<char**>(words.data()), environ);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    socket_ = fdopen(ends[0], "r");
  }

  // The innermost line that is not in a system header. Empty if there is none.
  std::string Find(const std::string& offset) {
    if (socket_ == nullptr) return "";
    // An answer is its address and then any number of lines, so a second question marks its end.
    const std::string questions = Concat("0x", offset, "\n0\n");
    send(fileno(socket_), questions.data(), questions.size(), MSG_NOSIGNAL);
    while (!NextLine().value_or("0x").starts_with("0x")) continue;
    std::string found;
    for (auto line = NextLine(); line && !line->starts_with("0x"); line = NextLine()) {
      if (found.empty() && IsProgramsLine(*line)) found = line->substr(line->rfind('/') + 1);
    }
    return reports::ValidUtf8(found);
  }

 private:
  static bool IsProgramsLine(const std::string& line) {
    return !line.ends_with('?') && !line.ends_with(":0") && !line.starts_with("/usr/include/") &&
           !absl::StrContains(line, "/include/c++/");
  }

  std::optional<std::string> NextLine() {
    std::array<char, std::size_t{2} * PATH_MAX> buffer = {};
    if (std::fgets(buffer.data(), buffer.size(), socket_) == nullptr) return std::nullopt;
    const std::string line(buffer.data(), std::strcspn(buffer.data(), "\n"));
    return line.substr(0, line.find(" (discriminator"));
  }

  std::FILE* socket_ = nullptr;
};

std::string LookUpSourceLine(const std::string& offset) {
  static SourceLineFinder finder;
  return finder.Find(offset);
}

}  // namespace

void NameSourceLines(std::string& text) {
  static auto& known = *new std::map<std::string, std::string>;
  for (std::size_t at = text.find(kProgramMarker); at != std::string::npos;
       at = text.find(kProgramMarker, at + 1)) {
    const std::size_t digits = at + kProgramMarker.size();
    const std::string offset =
        text.substr(digits, text.find_first_not_of("0123456789abcdef", digits) - digits);
    const auto [line, is_new] = known.try_emplace(offset);
    if (is_new && !offset.empty()) line->second = LookUpSourceLine(offset);
    if (!line->second.empty()) text.replace(at, digits - at + offset.size(), line->second);
  }
}

}  // namespace detsim::runner
