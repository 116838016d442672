#include "core/callers.h"

#include <unwind.h>

#include <algorithm>
#include <cstring>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "core/modules.h"
#include "detsim/internal/symbols.h"
#include "detsim/text.h"

namespace detsim::internal::posix {
namespace {

// Such as std::mutex::lock where it is not inlined. Those that call the program's function objects
// are left out, since the program's code is often inlined into them.
bool IsStandardWrapper(std::string_view symbol) {
  const auto has = [&](std::string_view part) { return symbol.find(part) != symbol.npos; };
  if (symbol.starts_with("__cxa_guard_")) return true;
  if (symbol.starts_with("_ZL")) return has("__gthread_");
  return (symbol.starts_with("_ZNSt") || symbol.starts_with("_ZNKSt") ||
          symbol.starts_with("_ZSt")) &&
         !has("_M_run") && !has("invoke");
}

struct Wrapper {
  std::uintptr_t start;
  CodeOwner owner;
};

// The executable's functions that are not the program's own, by their ends. Empty if it is
// stripped.
std::map<std::uintptr_t, Wrapper> ReadWrappers() {
  std::map<std::uintptr_t, Wrapper> wrappers;
  ForEachFunctionOfExecutable([&](std::string_view name, std::uintptr_t at, std::uintptr_t size) {
    if (name.find("6detsim8internal5posix") != name.npos) {
      wrappers[at + size] = {at, CodeOwner::kHarness};
    } else if (IsStandardWrapper(name)) {
      wrappers[at + size] = {at, CodeOwner::kRuntime};
    }
  });
  return wrappers;
}

const std::map<std::uintptr_t, Wrapper>& Wrappers() {
  static const auto& wrappers = *new auto(ReadWrappers());
  return wrappers;
}

// Before main, so that every forked run inherits the work.
[[gnu::constructor]] void ReadModulesEarly() {
  Modules();
  Wrappers();
}

bool IsProgramsOwn(const void* pc) { return OwnerOfCode(pc) == CodeOwner::kProgram; }

}  // namespace

CodeOwner OwnerOfCode(const void* pc) {
  const Module* const module = ModuleAt(pc);
  if (module == nullptr) return CodeOwner::kProgram;
  if (module->is_runtime) {
    return module->name.starts_with("libdetsim") ? CodeOwner::kHarness : CodeOwner::kRuntime;
  }
  if (module->name != kProgramModule) return CodeOwner::kProgram;
  const std::uintptr_t offset = NumberOf(pc) - module->base;
  const auto next = Wrappers().lower_bound(offset);
  const bool is_wrapper = next != Wrappers().end() && next->second.start < offset;
  return is_wrapper ? next->second.owner : CodeOwner::kProgram;
}

bool Callers::Path::IsOn(std::span<const char> stack) const {
  return !returns.empty() && std::ranges::all_of(returns, [&](const auto& entry) {
    const auto& [offset, address] = entry;
    return offset < stack.size() && stack.size() - offset >= sizeof address &&
           std::memcmp(&stack[offset], static_cast<const void*>(&address), sizeof address) == 0;
  });
}

Callers::Path Callers::Unwind(const void* pc, const char* stack) {
  struct Walk {
    const char* stack;
    Path path;
    bool reached = false;
  } walk = {stack, {.caller = pc}};
  _Unwind_Backtrace(
      [](_Unwind_Context* frame, void* state) {
        Walk& so_far = *static_cast<Walk*>(state);
        int was_interrupted = 0;
        // NOLINTNEXTLINE(performance-no-int-to-ptr): the unwinder gives addresses as integers.
        const auto* const at = reinterpret_cast<void*>(_Unwind_GetIPInfo(frame, &was_interrupted));
        so_far.reached = so_far.reached || at == so_far.path.caller;
        if (!so_far.reached || at == nullptr) return _URC_NO_REASON;
        if (was_interrupted == 0) {
          so_far.path.returns.emplace_back(
              _Unwind_GetCFA(frame) - sizeof at - NumberOf(so_far.stack), at);
        }
        if (!IsProgramsOwn(at)) return _URC_NO_REASON;
        so_far.path.caller = at;
        return _URC_NORMAL_STOP;
      },
      &walk);
  return std::move(walk.path);
}

const void* Callers::Find(const void* pc, std::span<const char> stack) {
  constexpr std::size_t kMaxPaths = 256;
  if (IsProgramsOwn(pc)) return pc;
  std::vector<Path>& paths = paths_[pc];
  for (const Path& known : paths) {
    if (known.IsOn(stack)) return known.caller;
  }
  const Path path = Unwind(pc, stack.data());
  if (paths.size() < kMaxPaths && path.IsOn(stack)) paths.push_back(path);
  return path.caller;
}

std::string PlaceOfCall(const void* pc) {
  const Module* const module = ModuleAt(pc);
  if (module == nullptr) return "a library loaded by dlopen";
  // Only the harness lies above a thread's function.
  if (module->name.starts_with("libdetsim")) return "the thread's end";
  return Concat(module->name, "+0x", absl::Hex(NumberOf(pc) - 1 - module->base));
}

}  // namespace detsim::internal::posix
