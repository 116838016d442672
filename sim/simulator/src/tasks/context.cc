// The only file that knows Boost.Context's raw interface, which is in its `detail` namespace. The
// public one, boost::context::fiber, unwinds a stack to destroy it, which would run the destructors
// of a crashed process, and swaps exception state in some versions only. FiberTest checks all that
// is relied on here.

#include <boost/context/detail/fcontext.hpp>

#include "detsim/internal/tasks/fiber.h"

namespace detsim::internal {

namespace fcontext = boost::context::detail;

void* MakeContext(void* stack_top, std::size_t stack_bytes) {
  return fcontext::make_fcontext(stack_top, stack_bytes, [](fcontext::transfer_t transfer) {
  // Marks the outermost frame for debuggers and for the exception unwinder.
#if defined(__x86_64__)
    asm volatile(".cfi_undefined rip");
#elif defined(__aarch64__)
    asm volatile(".cfi_undefined x30");
#endif
    static_cast<Fiber*>(transfer.data)->Start(transfer.fctx);
  });
}

#if defined(__x86_64__)
// jump_fcontext is called, but leaves by a jump. That puts the processor's stack of return
// addresses out of step, and every later return is mispredicted. Entering by a jump evens it out.
// The jump goes through a pointer, because the function's symbol differs between Boost versions.
extern "C" [[gnu::used, gnu::visibility("hidden")]] constexpr auto* detsim_jump_fcontext =
    &fcontext::jump_fcontext;
asm(R"(
  .pushsection .text
  .globl detsim_jump_to_context
  .hidden detsim_jump_to_context
  .type detsim_jump_to_context, @function
  .p2align 4
detsim_jump_to_context:
  lea 1f(%rip), %rax
  push %rax
  jmp *detsim_jump_fcontext(%rip)
1:
  ret
  .size detsim_jump_to_context, . - detsim_jump_to_context
  .popsection
)");
#else
void* JumpToContext(void* to, void* data) { return fcontext::jump_fcontext(to, data).fctx; }
#endif

}  // namespace detsim::internal
