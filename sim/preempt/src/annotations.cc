// Calls that matter only to a race detector. Compilers emit the first few, and libraries such as
// abseil and libstdc++ make the others when they see that the code is instrumented. All are weak,
// since some libraries define their own, and leave unread the arguments that they do not name.

#include <cstddef>

#include "layer.h"

namespace detsim::internal::preempt {

#define DETSIM_IGNORE(name) \
  [[gnu::weak]] void name() {}

#define DETSIM_ANNOTATE(name, annotation) \
  [[gnu::weak]] void name() { Annotate(Annotation::annotation); }

// These take a file and a line first.
#define DETSIM_ANNOTATE_ADDRESS(name, annotation)                           \
  [[gnu::weak]] void name(const char*, int, const volatile void* address) { \
    Annotate(Annotation::annotation, address, 1);                           \
  }

#define DETSIM_ANNOTATE_RANGE(name, annotation)                                               \
  [[gnu::weak]] void name(const char*, int, const volatile void* address, std::size_t size) { \
    Annotate(Annotation::annotation, address, size);                                          \
  }

extern "C" {

DETSIM_IGNORE(__tsan_init)
DETSIM_IGNORE(__tsan_func_entry)
DETSIM_IGNORE(__tsan_func_exit)
DETSIM_ANNOTATE(__tsan_ignore_thread_begin, kBeginIgnoring)
DETSIM_ANNOTATE(__tsan_ignore_thread_end, kEndIgnoring)

[[gnu::weak]] void __tsan_acquire(void* address) { Annotate(Annotation::kAcquire, address); }
[[gnu::weak]] void __tsan_release(void* address) { Annotate(Annotation::kRelease, address); }

// The accesses within an annotated lock's own code are ignored.
[[gnu::weak]] void __tsan_mutex_post_lock(void* address, unsigned flags) {
  constexpr unsigned kTryFailed = 1 << 5;
  Annotate(Annotation::kEndIgnoring);
  if ((flags & kTryFailed) == 0) Annotate(Annotation::kAcquire, address);
}

// Gives the number of recursive levels that were released.
[[gnu::weak]] int __tsan_mutex_pre_unlock(void* address) {
  Annotate(Annotation::kRelease, address);
  Annotate(Annotation::kBeginIgnoring);
  return 1;
}

DETSIM_IGNORE(__tsan_mutex_create)
DETSIM_IGNORE(__tsan_mutex_destroy)
DETSIM_ANNOTATE(__tsan_mutex_pre_lock, kBeginIgnoring)
DETSIM_ANNOTATE(__tsan_mutex_post_unlock, kEndIgnoring)
DETSIM_ANNOTATE(__tsan_mutex_pre_signal, kBeginIgnoring)
DETSIM_ANNOTATE(__tsan_mutex_post_signal, kEndIgnoring)
DETSIM_ANNOTATE(__tsan_mutex_pre_divert, kEndIgnoring)
DETSIM_ANNOTATE(__tsan_mutex_post_divert, kBeginIgnoring)

DETSIM_ANNOTATE_ADDRESS(AnnotateBenignRace, kBenignRace)
DETSIM_ANNOTATE_RANGE(AnnotateBenignRaceSized, kBenignRace)
DETSIM_IGNORE(AnnotateCondVarSignal)
DETSIM_IGNORE(AnnotateCondVarSignalAll)
DETSIM_IGNORE(AnnotateCondVarWait)
DETSIM_IGNORE(AnnotateEnableRaceDetection)
DETSIM_ANNOTATE_ADDRESS(AnnotateHappensAfter, kAcquire)
DETSIM_ANNOTATE_ADDRESS(AnnotateHappensBefore, kRelease)
DETSIM_ANNOTATE(AnnotateIgnoreReadsBegin, kBeginIgnoring)
DETSIM_ANNOTATE(AnnotateIgnoreReadsEnd, kEndIgnoring)
DETSIM_IGNORE(AnnotateIgnoreSyncBegin)
DETSIM_IGNORE(AnnotateIgnoreSyncEnd)
DETSIM_ANNOTATE(AnnotateIgnoreWritesBegin, kBeginIgnoring)
DETSIM_ANNOTATE(AnnotateIgnoreWritesEnd, kEndIgnoring)
DETSIM_ANNOTATE_RANGE(AnnotateNewMemory, kNewMemory)
DETSIM_ANNOTATE_ADDRESS(AnnotateRWLockAcquired, kAcquire)
DETSIM_IGNORE(AnnotateRWLockCreate)
DETSIM_IGNORE(AnnotateRWLockCreateStatic)
DETSIM_IGNORE(AnnotateRWLockDestroy)
DETSIM_ANNOTATE_ADDRESS(AnnotateRWLockReleased, kRelease)
DETSIM_IGNORE(AnnotateThreadName)

}  // extern "C"
}  // namespace detsim::internal::preempt
