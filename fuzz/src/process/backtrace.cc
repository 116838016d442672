#include "process/backtrace.h"

#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <string_view>
#include <utility>

#include "absl/debugging/symbolize.h"
#include "detsim/reports/wording.h"
#include "detsim/text.h"
#include "process/build_id.h"

namespace detsim::runner {
namespace {

struct StackFrame {
  std::string function;
  std::string location;
  bool in_system_library = true;

  bool operator==(const StackFrame&) const = default;
};

StackFrame FrameAt(const char* address) {
  StackFrame frame;
  std::array<char, 1024> name = {};
  frame.function = absl::Symbolize(address, name.data(), name.size()) ? name.data() : "??";
  Dl_info info = {};
  void* map = nullptr;
  if (dladdr1(address, &info, &map, RTLD_DL_LINKMAP) == 0) return frame;
  const auto& object = *static_cast<const link_map*>(map);
  const std::string_view path = info.dli_fname;
  frame.location = Concat(path.substr(path.rfind('/') + 1), "+0x",
                          absl::Hex(reinterpret_cast<std::uintptr_t>(address) - object.l_addr));
  frame.in_system_library = IsSystemLibrary(object.l_name) || frame.function.starts_with("std::") ||
                            frame.function.starts_with("absl::") ||
                            frame.function.starts_with("__");
  return frame;
}

bool IsHarness(const StackFrame& frame) {
  return frame.function.starts_with("detsim::internal::") ||
         frame.function.starts_with("detsim::runner::") || frame.function == "make_fcontext";
}

}  // namespace

Backtrace Symbolize(std::span<void* const> addresses) {
  std::vector<StackFrame> frames;
  for (const void* address : addresses) {
    // A return address can be the first of the next function.
    frames.push_back(FrameAt(static_cast<const char*>(address) - (frames.empty() ? 0 : 1)));
  }
  const auto is_users = [](const StackFrame& frame) {
    return !frame.in_system_library && !IsHarness(frame);
  };
  Backtrace trace;
  if (const auto first = std::ranges::find_if(frames, is_users); first != frames.end()) {
    // Without the suffix that a compiler gives to a part or a copy of a function.
    trace.culprit = reports::ValidUtf8(first->function.substr(0, first->function.find('.')));
    while (!is_users(frames.back())) frames.pop_back();
  }
  for (auto frame = frames.begin(); frame != frames.end();) {
    const auto next = std::find_if(frame, frames.end(), [&](const auto& f) { return f != *frame; });
    trace.frames.push_back(
        reports::ValidUtf8(Concat(frame->function, "  ", frame->location,
                                  next - frame > 1 ? Concat("  (", next - frame, " times)") : "")));
    frame = next;
  }
  return trace;
}

std::vector<std::string> WithSourceLines(std::vector<std::string> frames) {
  const std::string marker = Concat("  ", program_invocation_short_name, "+0x");
  std::string command = Concat("addr2line --basenames --exe /proc/", getpid(), "/exe");
  std::vector<std::pair<std::string*, std::string>> locations;
  for (std::string& frame : frames) {
    const std::size_t at = frame.rfind(marker);
    if (at == std::string::npos) continue;
    const std::size_t digits = at + marker.size();
    const std::string offset =
        frame.substr(digits, frame.find_first_not_of("0123456789abcdef", digits) - digits);
    command += " 0x" + offset;
    locations.emplace_back(&frame, marker + offset);
  }
  if (locations.empty()) return frames;
  std::FILE* answers = popen((command + " 2>/dev/null").c_str(), "re");
  if (answers == nullptr) return frames;
  std::array<char, 1024> buffer = {};
  for (const auto& [frame, location] : locations) {
    if (std::fgets(buffer.data(), buffer.size(), answers) == nullptr) break;
    const std::string line(buffer.data(), std::strcspn(buffer.data(), " \n"));
    if (line.find('?') != std::string::npos) continue;
    frame->replace(frame->rfind(location), location.size(), "  " + reports::ValidUtf8(line));
  }
  pclose(answers);
  return frames;
}

}  // namespace detsim::runner
