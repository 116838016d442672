// What -fsanitize=thread calls instead of an atomic operation. Each is really atomic, for native
// runs, and sequentially consistent whatever order its last arguments ask for.

#include <cstdint>

#include "layer.h"

namespace detsim::internal::preempt {
namespace {

using Atomic8 = std::uint8_t;
using Atomic16 = std::uint16_t;
using Atomic32 = std::uint32_t;
using Atomic64 = std::uint64_t;
using Atomic128 = __uint128_t;

// The __atomic functions would need libatomic for 16 bytes.
template <class T>
T LoadAtomically(const volatile T* address) {
  if constexpr (sizeof(T) == sizeof(Atomic128)) {
    return __sync_val_compare_and_swap(const_cast<volatile T*>(address), 0, 0);
  } else {
    return __atomic_load_n(address, __ATOMIC_SEQ_CST);
  }
}

// A write that changes nothing is how a thread waits for a spin lock.
void NoteIfUnchanged(bool unchanged) {
  if (unchanged && hooks.unchanged != nullptr) hooks.unchanged();
}

// These two give the earlier value.
template <class T, class Change>
T UpdateAtomically(volatile T* address, Change change) {
  for (;;) {
    const T before = LoadAtomically(address);
    const T after = change(before);
    if (!__sync_bool_compare_and_swap(address, before, after)) continue;
    NoteIfUnchanged(before == after);
    return before;
  }
}

template <class T>
T CompareAndSwap(volatile T* address, T expected, T value) {
  const T before = __sync_val_compare_and_swap(address, expected, value);
  NoteIfUnchanged(before != expected);
  return before;
}

template <class T>
bool CompareAndExchange(volatile T* address, T* expected, T value) {
  const T before = CompareAndSwap(address, *expected, value);
  if (before == *expected) return true;
  *expected = before;
  return false;
}

}  // namespace

#define DETSIM_UPDATE(bits, name, after)                                                        \
  Atomic##bits __tsan_atomic##bits##_##name(volatile Atomic##bits* address, Atomic##bits value, \
                                            int) {                                              \
    Announce(address, true);                                                                    \
    return UpdateAtomically(address,                                                            \
                            [value]([[maybe_unused]] Atomic##bits before) { return (after); }); \
  }

#define DETSIM_COMPARE(bits, name)                                                         \
  int __tsan_atomic##bits##_##name(volatile Atomic##bits* address, Atomic##bits* expected, \
                                   Atomic##bits value, int, int) {                         \
    Announce(address, true);                                                               \
    return CompareAndExchange(address, expected, value);                                   \
  }

#define DETSIM_ATOMICS(bits)                                                                  \
  Atomic##bits __tsan_atomic##bits##_load(const volatile Atomic##bits* address, int) {        \
    Announce(address, false);                                                                 \
    return LoadAtomically(address);                                                           \
  }                                                                                           \
  void __tsan_atomic##bits##_store(volatile Atomic##bits* address, Atomic##bits value, int) { \
    Announce(address, true);                                                                  \
    UpdateAtomically(address, [value](Atomic##bits) { return value; });                       \
  }                                                                                           \
  Atomic##bits __tsan_atomic##bits##_compare_exchange_val(                                    \
      volatile Atomic##bits* address, Atomic##bits expected, Atomic##bits value, int, int) {  \
    Announce(address, true);                                                                  \
    return CompareAndSwap(address, expected, value);                                          \
  }                                                                                           \
  DETSIM_COMPARE(bits, compare_exchange_strong)                                               \
  DETSIM_COMPARE(bits, compare_exchange_weak)                                                 \
  DETSIM_UPDATE(bits, exchange, value)                                                        \
  DETSIM_UPDATE(bits, fetch_add, before + value)                                              \
  DETSIM_UPDATE(bits, fetch_sub, before - value)                                              \
  DETSIM_UPDATE(bits, fetch_and, (before & value))                                            \
  DETSIM_UPDATE(bits, fetch_or, before | value)                                               \
  DETSIM_UPDATE(bits, fetch_xor, before ^ value)                                              \
  DETSIM_UPDATE(bits, fetch_nand, ~(before & value))

extern "C" {

DETSIM_ATOMICS(8)
DETSIM_ATOMICS(16)
DETSIM_ATOMICS(32)
DETSIM_ATOMICS(64)
DETSIM_ATOMICS(128)

// No scheduling points: simulated memory is sequentially consistent already.
void __tsan_atomic_thread_fence(int /*order*/) { __atomic_thread_fence(__ATOMIC_SEQ_CST); }
void __tsan_atomic_signal_fence(int /*order*/) { __atomic_signal_fence(__ATOMIC_SEQ_CST); }

}  // extern "C"
}  // namespace detsim::internal::preempt
