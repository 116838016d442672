#include "core/call_stacks.h"

#include <unwind.h>

#include <algorithm>
#include <cstring>

#include "core/callers.h"
#include "core/modules.h"
#include "detsim/text.h"

namespace detsim::internal::posix {
namespace {

constexpr std::size_t kMaxUnwoundFrames = 64;
constexpr std::size_t kMaxDescribedFrames = 24;

struct StackWalk {
  struct Return {
    const void* pc;
    std::size_t at;
  };

  // False once the stack has ended, as far as the program goes.
  bool Visit(_Unwind_Context* frame) {
    int was_interrupted = 0;
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the unwinder gives addresses as integers.
    const void* const pc = reinterpret_cast<void*>(_Unwind_GetIPInfo(frame, &was_interrupted));
    if (!reached) {
      reached = pc == innermost;
      in_program = reached && OwnerOfCode(pc) == CodeOwner::kProgram;
      return true;
    }
    const std::size_t at = _Unwind_GetCFA(frame) - sizeof pc - NumberOf(memory.data());
    if (pc == nullptr || was_interrupted != 0 || at >= memory.size()) return false;
    callers.push_back({pc, at});
    const CodeOwner owner = OwnerOfCode(pc);
    if (in_program && owner == CodeOwner::kHarness) return false;
    in_program = in_program || owner == CodeOwner::kProgram;
    return callers.size() < kMaxUnwoundFrames;
  }

  const void* innermost;
  std::span<const char> memory;
  std::vector<Return> callers = {};
  bool reached = false;
  bool in_program = false;
};

}  // namespace

std::vector<const void*> ProgramFramesOf(const CallStack* stack) {
  std::vector<const void*> frames;
  for (; stack != nullptr; stack = stack->callee) {
    if (OwnerOfCode(stack->pc) == CodeOwner::kProgram) frames.push_back(stack->pc);
  }
  std::ranges::reverse(frames);
  return frames;
}

std::string DescribeStack(const CallStack* stack) {
  std::vector<const void*> frames = ProgramFramesOf(stack);
  frames.resize(std::min(frames.size(), kMaxDescribedFrames));
  std::string text;
  for (const void* const pc : frames) text += Concat("\n      in ", PlaceOfCall(pc));
  return text;
}

const CallStack* CallStacks::Take(const void* call, const void* pc, std::span<const char> memory) {
  const CallStack* known = nullptr;
  for (auto next = frames_.find({call, pc}); next != frames_.end();) {
    known = &next->second;
    if (known->caller_at == CallStack::kNoCaller) return known;
    const void* caller = nullptr;
    if (known->caller_at + sizeof caller > memory.size()) return known;
    std::memcpy(static_cast<void*>(&caller), &memory[known->caller_at], sizeof caller);
    next = frames_.find({known, caller});
  }
  if (known != nullptr && unwinds_left_ == 0) return known;
  if (unwinds_left_ > 0) --unwinds_left_;
  return Unwind(call, pc, memory);
}

const CallStack* CallStacks::Unwind(const void* call, const void* pc,
                                    std::span<const char> memory) {
  StackWalk walk = {pc, memory};
  _Unwind_Backtrace(
      [](_Unwind_Context* frame, void* state) {
        return static_cast<StackWalk*>(state)->Visit(frame) ? _URC_NO_REASON : _URC_NORMAL_STOP;
      },
      &walk);
  CallStack* frame = &frames_.try_emplace({call, pc}, CallStack{nullptr, pc}).first->second;
  for (const auto& [caller, at] : walk.callers) {
    frame->caller_at = at;
    frame = &frames_.try_emplace({frame, caller}, CallStack{frame, caller}).first->second;
  }
  return frame;
}

}  // namespace detsim::internal::posix
