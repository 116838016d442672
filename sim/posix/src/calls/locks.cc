// Read-write locks, semaphores, barriers and spin locks. They keep the C library's code, which
// waits on futexes, with a scheduling point ahead of each call.

#include <pthread.h>
#include <semaphore.h>

#include <type_traits>

#include "abi/lock_fields.h"
#include "core/modules.h"
#include "core/thread.h"

namespace detsim::internal::posix {
namespace {

const void* AddressOf(const volatile void* lock) { return const_cast<const void*>(lock); }

struct LockKind {
  const char* name;
  ObjectId object;
};

LockKind KindOf(Thread& thread, pthread_rwlock_t* lock) {
  return {"a read-write lock in", thread.ObjectAt(lock, SpareWordOf(lock))};
}
LockKind KindOf(Thread& thread, sem_t* semaphore) {
  return {"a semaphore in", thread.ObjectAt(semaphore, thread.process.object_numbers[semaphore])};
}
LockKind KindOf(Thread& thread, pthread_barrier_t* barrier) {
  return {"a barrier in", thread.ObjectAt(barrier, thread.process.object_numbers[barrier])};
}
LockKind KindOf(Thread& thread, pthread_spinlock_t* lock) {
  return {"a spin lock in", Mix(thread.node.name_hash, StaticIdentity(AddressOf(lock)))};
}

enum class When { kBefore, kBeforeAndAfter };

template <class Lock, class... Rest>
int Delegate(const Label& name, const void* pc, When when, int (*real)(Lock*, Rest...), Lock* lock,
             Rest... rest) {
  if (current_thread == nullptr) return real(lock, rest...);
  const LockKind kind = Enter(name, pc, [&](Thread& thread) {
    const LockKind its_kind = KindOf(thread, lock);
    thread.StepAt(AddressOf(lock), its_kind.object);
    return its_kind;
  });
  const Thread::Delegated delegated = {kind.name, name, kind.object, std::is_same_v<Lock, sem_t>};
  current_thread->delegated = &delegated;
  const int result = real(lock, rest...);
  current_thread->delegated = nullptr;
  if (when == When::kBeforeAndAfter)
    Enter(name, pc, [&](Thread& thread) { thread.Step(kind.object); });
  return result;
}

// The address may have been another object's.
void ForgetObject(const void* address) {
  if (current_thread != nullptr) current_thread->process.object_numbers.erase(address);
}

int LockSpinLock(Thread& thread, pthread_spinlock_t* lock) {
  const LockKind kind = KindOf(thread, lock);
  thread.StepAt(AddressOf(lock), kind.object);
  while (pthread_spin_trylock(lock) != 0) {
    thread.WaitOnWord(kind.name, AddressOf(lock), kind.object, kEndOfTime);
    thread.layer.heap.CheckUse(thread, AddressOf(lock));
  }
  return 0;
}

int UnlockSpinLock(Thread& thread, pthread_spinlock_t* lock) {
  thread.layer.heap.CheckUse(thread, AddressOf(lock));
  pthread_spin_unlock(lock);
  thread.WakeAllOn(AddressOf(lock));
  thread.Step(KindOf(thread, lock).object);
  return 0;
}

}  // namespace

#define DETSIM_DELEGATE(name, when, ...) \
  Delegate(#name, __builtin_return_address(0), When::when, DETSIM_REAL(name), __VA_ARGS__)

extern "C" {

int pthread_rwlock_rdlock(pthread_rwlock_t* lock) noexcept {
  return DETSIM_DELEGATE(pthread_rwlock_rdlock, kBefore, lock);
}
int pthread_rwlock_wrlock(pthread_rwlock_t* lock) noexcept {
  return DETSIM_DELEGATE(pthread_rwlock_wrlock, kBefore, lock);
}
int pthread_rwlock_tryrdlock(pthread_rwlock_t* lock) noexcept {
  return DETSIM_DELEGATE(pthread_rwlock_tryrdlock, kBefore, lock);
}
int pthread_rwlock_trywrlock(pthread_rwlock_t* lock) noexcept {
  return DETSIM_DELEGATE(pthread_rwlock_trywrlock, kBefore, lock);
}
int pthread_rwlock_timedrdlock(pthread_rwlock_t* lock, const timespec* time) noexcept {
  return DETSIM_DELEGATE(pthread_rwlock_timedrdlock, kBefore, lock, time);
}
int pthread_rwlock_timedwrlock(pthread_rwlock_t* lock, const timespec* time) noexcept {
  return DETSIM_DELEGATE(pthread_rwlock_timedwrlock, kBefore, lock, time);
}
int pthread_rwlock_clockrdlock(pthread_rwlock_t* lock, clockid_t clock,
                               const timespec* time) noexcept {
  return DETSIM_DELEGATE(pthread_rwlock_clockrdlock, kBefore, lock, clock, time);
}
int pthread_rwlock_clockwrlock(pthread_rwlock_t* lock, clockid_t clock,
                               const timespec* time) noexcept {
  return DETSIM_DELEGATE(pthread_rwlock_clockwrlock, kBefore, lock, clock, time);
}
int pthread_rwlock_unlock(pthread_rwlock_t* lock) noexcept {
  return DETSIM_DELEGATE(pthread_rwlock_unlock, kBeforeAndAfter, lock);
}

int sem_init(sem_t* semaphore, int shared, unsigned value) noexcept {
  ForgetObject(semaphore);
  return DETSIM_REAL(sem_init)(semaphore, shared, value);
}
int sem_wait(sem_t* semaphore) { return DETSIM_DELEGATE(sem_wait, kBefore, semaphore); }
int sem_trywait(sem_t* semaphore) noexcept {
  return DETSIM_DELEGATE(sem_trywait, kBefore, semaphore);
}
int sem_timedwait(sem_t* semaphore, const timespec* time) {
  return DETSIM_DELEGATE(sem_timedwait, kBefore, semaphore, time);
}
int sem_clockwait(sem_t* semaphore, clockid_t clock, const timespec* time) {
  return DETSIM_DELEGATE(sem_clockwait, kBefore, semaphore, clock, time);
}
int sem_post(sem_t* semaphore) noexcept {
  return DETSIM_DELEGATE(sem_post, kBeforeAndAfter, semaphore);
}

int pthread_barrier_init(pthread_barrier_t* barrier, const pthread_barrierattr_t* attributes,
                         unsigned count) noexcept {
  ForgetObject(barrier);
  return DETSIM_REAL(pthread_barrier_init)(barrier, attributes, count);
}
int pthread_barrier_wait(pthread_barrier_t* barrier) noexcept {
  return DETSIM_DELEGATE(pthread_barrier_wait, kBefore, barrier);
}

int pthread_spin_trylock(pthread_spinlock_t* lock) noexcept {
  return DETSIM_DELEGATE(pthread_spin_trylock, kBefore, lock);
}
int pthread_spin_lock(pthread_spinlock_t* lock) noexcept {
  return DETSIM_INTERPOSE(pthread_spin_lock, (lock), LockSpinLock(thread, lock));
}
int pthread_spin_unlock(pthread_spinlock_t* lock) noexcept {
  return DETSIM_INTERPOSE(pthread_spin_unlock, (lock), UnlockSpinLock(thread, lock));
}

}  // extern "C"

#undef DETSIM_DELEGATE

}  // namespace detsim::internal::posix
