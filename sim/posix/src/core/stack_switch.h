// Calls that leave nothing of the caller in the callee's registers, or of the callee in the
// caller's. Whatever is in a register soon lies on the stack, where uninitialized bytes show it.

#ifndef DETSIM_POSIX_CORE_STACK_SWITCH_H_
#define DETSIM_POSIX_CORE_STACK_SWITCH_H_

#include "absl/functional/function_ref.h"

namespace detsim::internal::posix {

// Calls `work` on the stack that is free below `*other_stack`, which meanwhile says the same of
// this one. Given null, it stays on this stack. Only the general registers are cleared.
void CallOnStack(void** other_stack, absl::FunctionRef<void()> work);

// On this stack. Unlike a closure, `argument` need not point to the caller's own stack.
void CallWithClearRegisters(void (*function)(void*), void* argument);

// Their status and control word, MXCSR, becomes `control`.
void ClearVectorRegisters(unsigned control);

}  // namespace detsim::internal::posix

#endif  // DETSIM_POSIX_CORE_STACK_SWITCH_H_
