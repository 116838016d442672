#include "exec/source_lines.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstring>
#include <map>
#include <string_view>

#include "absl/strings/match.h"
#include "detsim/internal/reports/wording.h"
#include "detsim/text.h"

namespace detsim::runner {
namespace {

constexpr std::string_view kProgramMarker = "program+0x";

// The innermost line that is not in a system header. Empty if there is none.
std::string LookUpSourceLine(const std::string& offset) {
  const std::string command =
      Concat("addr2line --inlines --exe /proc/", getpid(), "/exe 0x", offset, " 2>/dev/null");
  std::FILE* const answers = popen(command.c_str(), "re");
  if (answers == nullptr) return "";
  std::string found;
  for (std::array<char, 4096> buffer = {};
       std::fgets(buffer.data(), buffer.size(), answers) != nullptr;) {
    std::string line(buffer.data(), std::strcspn(buffer.data(), "\n"));
    line.resize(std::min(line.size(), line.find(" (discriminator")));
    if (!found.empty() || line.ends_with('?') || line.ends_with(":0") ||
        line.starts_with("/usr/include/") || absl::StrContains(line, "/include/c++/")) {
      continue;
    }
    found = line.substr(line.rfind('/') + 1);
  }
  pclose(answers);
  return reports::ValidUtf8(found);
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
    if (is_new) line->second = LookUpSourceLine(offset);
    if (!line->second.empty()) text.replace(at, digits - at + offset.size(), line->second);
  }
}

}  // namespace detsim::runner
