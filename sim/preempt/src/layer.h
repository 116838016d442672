// The way to the POSIX layer, if the process has one. This library is linked into C programs too,
// so nothing in it may need the C++ run-time library.

#ifndef DETSIM_PREEMPT_LAYER_H_
#define DETSIM_PREEMPT_LAYER_H_

#include "detsim/internal/preempt_hooks.h"

namespace detsim::internal::preempt {

struct Hooks {
  decltype(&detsim_posix_access) access;
  decltype(&detsim_posix_unchanged) unchanged;
};

// All null in a native run, and until the module's constructors begin.
[[gnu::visibility("hidden")]] extern Hooks hooks;

// Inlined, so that the return address is that of the compiler's callback.
[[gnu::always_inline]] inline void Announce(const volatile void* address, bool writes) {
  if (hooks.access != nullptr) hooks.access(address, writes, __builtin_return_address(0));
}

}  // namespace detsim::internal::preempt

#endif  // DETSIM_PREEMPT_LAYER_H_
