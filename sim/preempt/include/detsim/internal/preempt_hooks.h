// What libdetsim_preempt tells the POSIX layer. A program keeps its copy of that library, so these
// must stay as they are. Each does nothing outside a simulated thread.

#ifndef DETSIM_INTERNAL_PREEMPT_HOOKS_H_
#define DETSIM_INTERNAL_PREEMPT_HOOKS_H_

#include <cstddef>

extern "C" {

// A scheduling point: the thread is about to read or write `address`, in a call that returns to
// `pc`.
void detsim_posix_access(const volatile void* address, bool writes, const void* pc);

// The write that the thread announced last has left the memory as it was.
void detsim_posix_unchanged();
}

#endif  // DETSIM_INTERNAL_PREEMPT_HOOKS_H_
