// The guards of static variables in functions, as the Itanium C++ ABI has them. The compiler tests
// the first byte by an acquiring load, so the race detector must hear of the release, which the C++
// library's own functions would make unseen. That library may be linked statically, so these cannot
// pass the call on.

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <cstdint>

#include "layer.h"

namespace detsim::internal::preempt {
namespace {

// Of the guard's first word.
constexpr std::uint32_t kGuardIsDone = 1;
constexpr std::uint32_t kGuardIsTaken = 1 << 8;
constexpr std::uint32_t kGuardIsAwaited = 1 << 16;

std::uint32_t* WordOfGuard(long long* guard) { return reinterpret_cast<std::uint32_t*>(guard); }

// Inlined, so that a wait is known by the variable's place.
[[gnu::always_inline]] inline void CallFutex(std::uint32_t* word, int operation,
                                             std::uint32_t value) {
  const int error = errno;
  syscall(SYS_futex, word, operation, value, nullptr);
  errno = error;
}

[[gnu::always_inline]] inline void LeaveGuard(std::uint32_t* word, std::uint32_t state) {
  Annotate(Annotation::kInitialized, word);
  if ((__atomic_exchange_n(word, state, __ATOMIC_SEQ_CST) & kGuardIsAwaited) != 0) {
    CallFutex(word, FUTEX_WAKE, INT_MAX);
  }
}

}  // namespace

extern "C" {

// Whether the caller is to initialize the variable.
[[gnu::weak]] int __cxa_guard_acquire(long long* guard) {
  std::uint32_t* const word = WordOfGuard(guard);
  for (;;) {
    const std::uint32_t seen = __sync_val_compare_and_swap(word, 0, kGuardIsTaken);
    if (seen == 0 || (seen & kGuardIsDone) != 0) {
      Annotate(Annotation::kAcquire, word);
      return seen == 0 ? 1 : 0;
    }
    __sync_val_compare_and_swap(word, seen, seen | kGuardIsAwaited);
    CallFutex(word, FUTEX_WAIT, seen | kGuardIsAwaited);
  }
}

[[gnu::weak]] void __cxa_guard_release(long long* guard) noexcept {
  LeaveGuard(WordOfGuard(guard), kGuardIsDone);
}

[[gnu::weak]] void __cxa_guard_abort(long long* guard) noexcept {
  LeaveGuard(WordOfGuard(guard), 0);
}

}  // extern "C"
}  // namespace detsim::internal::preempt
