#include "detsim/internal/process/backtrace.h"

#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <cstdint>
#include <string_view>

#include "detsim/internal/symbols.h"
#include "detsim/internal/utf8.h"
#include "detsim/text.h"

namespace detsim::runner {
namespace {

struct StackFrame {
  std::string function;
  std::string location;
  bool in_system_library = true;

  bool operator==(const StackFrame&) const = default;
};

StackFrame FrameAt(const char* address) {
  StackFrame frame = {.function = internal::FunctionAt(address)};
  Dl_info info = {};
  void* map = nullptr;
  if (dladdr1(address, &info, &map, RTLD_DL_LINKMAP) == 0) return frame;
  const auto& object = *static_cast<const link_map*>(map);
  const std::string_view path = object.l_name;
  frame.location =
      Concat(path.empty() ? internal::kExecutableModule : path.substr(path.rfind('/') + 1), "+0x",
             absl::Hex(reinterpret_cast<std::uintptr_t>(address) - object.l_addr));
  frame.in_system_library =
      internal::IsSystemLibrary(path) || frame.function.starts_with("std::") ||
      frame.function.starts_with("absl::") || frame.function.starts_with("__");
  return frame;
}

bool IsHarness(const StackFrame& frame) {
  return frame.function.starts_with("detsim::internal::") ||
         frame.function.starts_with("detsim::runner::") || frame.function == "make_fcontext" ||
         frame.function == "detsim_call_on_stack";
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
    trace.culprit = internal::AsUtf8(first->function.substr(0, first->function.find('.')));
    while (!is_users(frames.back())) frames.pop_back();
  } else if (!frames.empty() && !IsHarness(frames.front())) {
    // A thread's function is often inlined into one of the standard library's.
    frames.erase(std::ranges::find_if(frames, IsHarness), frames.end());
  }
  for (auto frame = frames.begin(); frame != frames.end();) {
    const auto next = std::find_if(frame, frames.end(), [&](const auto& f) { return f != *frame; });
    trace.frames.push_back(
        internal::AsUtf8(Concat(internal::Demangled(frame->function), "  ", frame->location,
                                next - frame > 1 ? Concat("  (", next - frame, " times)") : "")));
    frame = next;
  }
  return trace;
}

}  // namespace detsim::runner
