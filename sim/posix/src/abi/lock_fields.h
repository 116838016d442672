// What the layer reads from glibc's locks, and where it keeps its own state in them. There is no
// public way: a lock may come from a static initializer, and may be freed without a call.

#ifndef DETSIM_POSIX_ABI_LOCK_FIELDS_H_
#define DETSIM_POSIX_ABI_LOCK_FIELDS_H_

#include <pthread.h>

#include <cstddef>
#include <cstdint>
#include <cstring>

namespace detsim::internal::posix {

// Static initializers have these built in, so they cannot move.
inline int TypeOf(const pthread_mutex_t* mutex) { return mutex->__data.__kind & 3; }
inline bool IsDestroyed(const pthread_mutex_t* mutex) { return mutex->__data.__kind == -1; }
inline bool IsRobust(const pthread_mutex_t* mutex) { return (mutex->__data.__kind & 16) != 0; }

// The C library leaves this part zero, unless it has itself locked a robust mutex.
template <class State>
State& SpareStateOf(pthread_mutex_t* mutex) {
  static_assert(sizeof(State) <= sizeof mutex->__data.__list);
  return *reinterpret_cast<State*>(&mutex->__data.__list);
}

inline std::uint32_t& SpareWordOf(pthread_rwlock_t* lock) { return lock->__data.__pad3; }

// A condition variable's fields moved in glibc 2.41, and a program may run with another version
// than its headers'. So these two name none. The first word counts real waits, of which it has
// none.
inline std::uint32_t& SpareWordOf(pthread_cond_t* condition) {
  return *reinterpret_cast<std::uint32_t*>(condition);
}

// Whether these bytes may be such an object, which only simulated threads have used. What the layer
// leaves of a destroyed one is not, and nor is most of what else memory holds.
inline bool LooksAlive(const pthread_mutex_t* mutex) {
  constexpr int kAllKindBits = 1023;
  const auto& fields = mutex->__data;
  return fields.__lock == 0 && fields.__count == 0 && fields.__owner == 0 && fields.__nusers == 0 &&
         (fields.__kind & ~kAllKindBits) == 0;
}

inline bool LooksAlive(const pthread_rwlock_t* lock) {
  const auto& fields = lock->__data;
  return fields.__pad4 == 0 && fields.__pad2 == 0 &&
         fields.__flags <= PTHREAD_RWLOCK_PREFER_WRITER_NONRECURSIVE_NP;
}

inline bool LooksAlive(const pthread_cond_t* condition) {
  constexpr unsigned kAllAttributeBits = 3;
  const auto* const bytes = reinterpret_cast<const unsigned char*>(condition);
  unsigned sum = 0;
  for (std::size_t i = sizeof(std::uint32_t); i < sizeof *condition; ++i) sum += bytes[i];
  return sum <= kAllAttributeBits;
}

// The C library does as much for a mutex alone.
template <class Lock>
void MarkDestroyed(Lock* lock) {
  std::memset(lock, 0xdd, sizeof *lock);
}

inline clockid_t ClockOf(const pthread_cond_t* condition) {
  pthread_condattr_t attributes;
  pthread_condattr_init(&attributes);
  pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
  pthread_cond_t monotonic;  // All zero, but for the bit that tells the clock.
  pthread_cond_init(&monotonic, &attributes);
  const auto* const mask = reinterpret_cast<const unsigned char*>(&monotonic);
  const auto* const bytes = reinterpret_cast<const unsigned char*>(condition);
  for (std::size_t i = 0; i < sizeof monotonic; ++i) {
    if ((bytes[i] & mask[i]) != 0) return CLOCK_MONOTONIC;
  }
  return CLOCK_REALTIME;
}

}  // namespace detsim::internal::posix

#endif  // DETSIM_POSIX_ABI_LOCK_FIELDS_H_
