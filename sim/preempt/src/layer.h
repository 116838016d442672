// The way to the POSIX layer, if the process has one. This library is linked into C programs too,
// so nothing in it may need the C++ run-time library.

#ifndef DETSIM_PREEMPT_LAYER_H_
#define DETSIM_PREEMPT_LAYER_H_

#include <cstddef>

#include "detsim/internal/preempt_hooks.h"

namespace detsim::internal::preempt {

struct Hooks {
  decltype(&detsim_posix_sized_access) access;
  decltype(&detsim_posix_atomic_done) atomic_done;
  decltype(&detsim_posix_fails_spuriously) fails_spuriously;
  decltype(&detsim_posix_fence) fence;
  decltype(&detsim_posix_annotate) annotate;
  decltype(&detsim_posix_unchanged) unchanged;
};

// All null in a native run, and until the module's constructors begin.
[[gnu::visibility("hidden")]] extern Hooks hooks;

// Inlined, so that the return address is that of the compiler's callback.
[[gnu::always_inline]] inline void Announce(const volatile void* address, std::size_t size,
                                            bool writes) {
  if (hooks.access != nullptr) hooks.access(address, size, writes, __builtin_return_address(0));
}

inline void Annotate(Annotation annotation, const volatile void* address = nullptr,
                     std::size_t size = 0) {
  if (hooks.annotate != nullptr) hooks.annotate(annotation, address, size);
}

}  // namespace detsim::internal::preempt

#endif  // DETSIM_PREEMPT_LAYER_H_
