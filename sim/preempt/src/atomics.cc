// What -fsanitize=thread calls instead of an atomic operation. Each is really atomic, for native
// runs, and sequentially consistent whatever order its last arguments ask for. Only the race
// detector heeds those.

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

// All of these are inlined, so that the return address is that of the compiler's callback.
template <class T>
[[gnu::always_inline]] inline void AnnounceDone(const volatile T* address,
                                                AtomicOperation operation, int order) {
  if (hooks.atomic_done == nullptr) return;
  hooks.atomic_done(address, sizeof(T), operation, order, __builtin_return_address(0));
}

template <class T>
[[gnu::always_inline]] inline T Load(const volatile T* address, int order) {
  Announce(address, 0, false);
  const T value = LoadAtomically(address);
  AnnounceDone(address, AtomicOperation::kLoad, order);
  return value;
}

// Gives the earlier value.
template <class T, class Change>
[[gnu::always_inline]] inline T Modify(volatile T* address, AtomicOperation operation, int order,
                                       Change change) {
  Announce(address, 0, true);
  for (;;) {
    const T before = LoadAtomically(address);
    const T after = change(before);
    if (!__sync_bool_compare_and_swap(address, before, after)) continue;
    NoteIfUnchanged(before == after);
    AnnounceDone(address, operation, order);
    return before;
  }
}

template <class T>
[[gnu::always_inline]] inline bool CompareAndExchange(volatile T* address, T* expected, T value,
                                                      int order, int failure_order, bool is_weak) {
  Announce(address, 0, true);
  bool succeeds = false;
  if (!is_weak || hooks.fails_spuriously == nullptr || LoadAtomically(address) != *expected ||
      !hooks.fails_spuriously(__builtin_return_address(0))) {
    const T before = __sync_val_compare_and_swap(address, *expected, value);
    succeeds = before == *expected;
    if (!succeeds) *expected = before;
  }
  NoteIfUnchanged(!succeeds);
  AnnounceDone(address, succeeds ? AtomicOperation::kUpdate : AtomicOperation::kLoad,
               succeeds ? order : failure_order);
  return succeeds;
}

}  // namespace

#define DETSIM_UPDATE(bits, name, after)                                                        \
  Atomic##bits __tsan_atomic##bits##_##name(volatile Atomic##bits* address, Atomic##bits value, \
                                            int order) {                                        \
    return Modify(address, AtomicOperation::kUpdate, order,                                     \
                  [value]([[maybe_unused]] Atomic##bits before) { return (after); });           \
  }

#define DETSIM_COMPARE(bits, name, is_weak)                                                \
  int __tsan_atomic##bits##_##name(volatile Atomic##bits* address, Atomic##bits* expected, \
                                   Atomic##bits value, int order, int failure_order) {     \
    return CompareAndExchange(address, expected, value, order, failure_order, is_weak);    \
  }

#define DETSIM_ATOMICS(bits)                                                                  \
  Atomic##bits __tsan_atomic##bits##_load(const volatile Atomic##bits* address, int order) {  \
    return Load(address, order);                                                              \
  }                                                                                           \
  void __tsan_atomic##bits##_store(volatile Atomic##bits* address, Atomic##bits value,        \
                                   int order) {                                               \
    Modify(address, AtomicOperation::kStore, order, [value](Atomic##bits) { return value; }); \
  }                                                                                           \
  Atomic##bits __tsan_atomic##bits##_compare_exchange_val(                                    \
      volatile Atomic##bits* address, Atomic##bits expected, Atomic##bits value, int order,   \
      int failure_order) {                                                                    \
    CompareAndExchange(address, &expected, value, order, failure_order, false);               \
    return expected;                                                                          \
  }                                                                                           \
  DETSIM_COMPARE(bits, compare_exchange_strong, false)                                        \
  DETSIM_COMPARE(bits, compare_exchange_weak, true)                                           \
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
void __tsan_atomic_thread_fence(int order) {
  __atomic_thread_fence(__ATOMIC_SEQ_CST);
  if (hooks.fence != nullptr) hooks.fence(order);
}
void __tsan_atomic_signal_fence(int /*order*/) { __atomic_signal_fence(__ATOMIC_SEQ_CST); }

}  // extern "C"
}  // namespace detsim::internal::preempt
