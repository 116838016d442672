// What libdetsim_preempt tells the POSIX layer. A program keeps its copy of that library, so these
// must stay as they are. Each does nothing outside a simulated thread.

#ifndef DETSIM_INTERNAL_PREEMPT_HOOKS_H_
#define DETSIM_INTERNAL_PREEMPT_HOOKS_H_

#include <cstddef>

namespace detsim::internal::preempt {

// A compare-exchange that fails is a load.
enum class AtomicOperation : int { kLoad, kStore, kUpdate };

enum class Annotation : int {
  kAcquire,
  kRelease,
  kInitialized,  // Releases the guard of a static variable.
  kBeginIgnoring,
  kEndIgnoring,
  kBenignRace,
  kNewMemory,
};

}  // namespace detsim::internal::preempt

extern "C" {

// A scheduling point: the thread is about to read or write `address`, in a call that returns to
// `pc`. `size` is 0 if that is no plain access which could race.
void detsim_posix_sized_access(const volatile void* address, std::size_t size, bool writes,
                               const void* pc);

// What the library of detsim 1.0.0 calls instead, for atomic operations too.
void detsim_posix_access(const volatile void* address, bool writes, const void* pc);

// The access that the thread announced last was atomic. `order` is such as __ATOMIC_ACQUIRE.
void detsim_posix_atomic_done(const volatile void* address, std::size_t size,
                              detsim::internal::preempt::AtomicOperation operation, int order,
                              const void* pc);

// Whether a weak compare-exchange that would succeed is to fail.
bool detsim_posix_fails_spuriously(const void* pc);

void detsim_posix_fence(int order);

void detsim_posix_annotate(detsim::internal::preempt::Annotation annotation,
                           const volatile void* address, std::size_t size);

// The write that the thread announced last has left the memory as it was.
void detsim_posix_unchanged();
}

#endif  // DETSIM_INTERNAL_PREEMPT_HOOKS_H_
