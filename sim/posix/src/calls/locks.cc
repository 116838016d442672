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

// What a call does if it succeeds.
enum class Effect { kLock, kLockShared, kUnlock, kPost, kTakePost, kMeet };

// Notes a call's effect before the C library can wake another thread.
void BeginEffect(Thread& thread, Effect effect, const void* lock) {
  const bool is_shared = effect == Effect::kUnlock && ForgetHeldLock(thread, lock).is_shared;
  RaceDetector* const races = thread.process.races.get();
  if (races == nullptr) return;
  if (effect == Effect::kMeet) races->ArriveAtBarrier(thread, NumberOf(lock));
  if (effect == Effect::kUnlock || effect == Effect::kPost) {
    races->Release(thread, NumberOf(lock), is_shared);
  }
}

void EndEffect(Thread& thread, Effect effect, const void* lock) {
  const bool is_shared = effect == Effect::kLockShared;
  if (effect == Effect::kLock || is_shared) {
    thread.held_locks.push_back({lock, thread.Stack(), is_shared});
  }
  RaceDetector* const races = thread.process.races.get();
  if (races == nullptr) return;
  if (effect == Effect::kMeet) return races->LeaveBarrier(thread, NumberOf(lock));
  races->Acquire(thread, NumberOf(lock), is_shared);
}

struct CallOfProgram {
  Label name;
  const void* pc;
  const void* frame;
};

template <class Lock, class... Rest>
int Delegate(const CallOfProgram& call, Effect effect, int (*real)(Lock*, Rest...), Lock* lock,
             Rest... rest) {
  if (current_thread == nullptr) return real(lock, rest...);
  const LockRef ref = RefTo(lock);
  const LockKind kind = Enter(call.name, call.pc, call.frame, [&](Thread& thread) {
    CheckLock(thread, ref);
    const LockKind its_kind = KindOf(thread, lock);
    thread.StepAt(ref, its_kind.object);
    BeginEffect(thread, effect, ref.address);
    return its_kind;
  });
  const Thread::Delegated delegated = {kind.name,
                                       call.name,
                                       call.pc,
                                       call.frame,
                                       ref.address,
                                       kind.object,
                                       std::is_same_v<Lock, sem_t>};
  current_thread->delegated = &delegated;
  const int result = real(lock, rest...);
  current_thread->delegated = nullptr;
  Enter(call.name, call.pc, call.frame, [&](Thread& thread) {
    if (effect == Effect::kUnlock || effect == Effect::kPost) return thread.Step(kind.object);
    if (result == 0 || effect == Effect::kMeet) EndEffect(thread, effect, ref.address);
  });
  return result;
}

// The C library's function runs on the program's side: a barrier's waits for those still leaving.
template <class Lock>
int DestroyLock(const CallOfProgram& call, int (*real)(Lock*), Lock* lock) {
  if (current_thread == nullptr) return real(lock);
  Enter(call.name, call.pc, call.frame, [&](Thread& thread) {
    CheckLock(thread, RefTo(lock));
    thread.process.lock_lives.Destroy(thread, RefTo(lock));
  });
  const int result = real(lock);
  if constexpr (std::is_same_v<Lock, pthread_rwlock_t>) MarkDestroyed(lock);
  return result;
}

// The address may have been another object's.
void BeginLifeOfLock(const void* address) {
  Thread* const thread = current_thread;
  if (thread == nullptr) return;
  RunAsHarness([&] {
    thread->process.object_numbers.erase(address);
    thread->process.lock_lives.Initialize(address);
  });
}

int LockSpinLock(Thread& thread, pthread_spinlock_t* lock) {
  const LockKind kind = KindOf(thread, lock);
  thread.StepAt(RefTo(lock), kind.object);
  while (pthread_spin_trylock(lock) != 0) {
    thread.WaitOnWord(kind.name, AddressOf(lock), kind.object, kEndOfTime);
    CheckLock(thread, RefTo(lock));
  }
  EndEffect(thread, Effect::kLock, AddressOf(lock));
  return 0;
}

int UnlockSpinLock(Thread& thread, pthread_spinlock_t* lock) {
  CheckLock(thread, RefTo(lock));
  BeginEffect(thread, Effect::kUnlock, AddressOf(lock));
  pthread_spin_unlock(lock);
  thread.WakeAllOn(AddressOf(lock));
  thread.Step(KindOf(thread, lock).object);
  return 0;
}

}  // namespace

#define DETSIM_CALL(name) {#name, __builtin_return_address(0), __builtin_frame_address(0)}
#define DETSIM_DELEGATE(name, effect, ...) \
  Delegate(DETSIM_CALL(name), Effect::effect, DETSIM_REAL(name), __VA_ARGS__)
#define DETSIM_DESTROY(name, lock) DestroyLock(DETSIM_CALL(name), DETSIM_REAL(name), lock)

extern "C" {

int pthread_rwlock_rdlock(pthread_rwlock_t* lock) noexcept {
  return DETSIM_DELEGATE(pthread_rwlock_rdlock, kLockShared, lock);
}
int pthread_rwlock_wrlock(pthread_rwlock_t* lock) noexcept {
  return DETSIM_DELEGATE(pthread_rwlock_wrlock, kLock, lock);
}
int pthread_rwlock_tryrdlock(pthread_rwlock_t* lock) noexcept {
  return DETSIM_DELEGATE(pthread_rwlock_tryrdlock, kLockShared, lock);
}
int pthread_rwlock_trywrlock(pthread_rwlock_t* lock) noexcept {
  return DETSIM_DELEGATE(pthread_rwlock_trywrlock, kLock, lock);
}
int pthread_rwlock_timedrdlock(pthread_rwlock_t* lock, const timespec* time) noexcept {
  return DETSIM_DELEGATE(pthread_rwlock_timedrdlock, kLockShared, lock, time);
}
int pthread_rwlock_timedwrlock(pthread_rwlock_t* lock, const timespec* time) noexcept {
  return DETSIM_DELEGATE(pthread_rwlock_timedwrlock, kLock, lock, time);
}
int pthread_rwlock_clockrdlock(pthread_rwlock_t* lock, clockid_t clock,
                               const timespec* time) noexcept {
  return DETSIM_DELEGATE(pthread_rwlock_clockrdlock, kLockShared, lock, clock, time);
}
int pthread_rwlock_clockwrlock(pthread_rwlock_t* lock, clockid_t clock,
                               const timespec* time) noexcept {
  return DETSIM_DELEGATE(pthread_rwlock_clockwrlock, kLock, lock, clock, time);
}
int pthread_rwlock_unlock(pthread_rwlock_t* lock) noexcept {
  return DETSIM_DELEGATE(pthread_rwlock_unlock, kUnlock, lock);
}
int pthread_rwlock_destroy(pthread_rwlock_t* lock) noexcept {
  return DETSIM_DESTROY(pthread_rwlock_destroy, lock);
}

int sem_init(sem_t* semaphore, int shared, unsigned value) noexcept {
  BeginLifeOfLock(semaphore);
  return DETSIM_REAL(sem_init)(semaphore, shared, value);
}
int sem_wait(sem_t* semaphore) { return DETSIM_DELEGATE(sem_wait, kTakePost, semaphore); }
int sem_trywait(sem_t* semaphore) noexcept {
  return DETSIM_DELEGATE(sem_trywait, kTakePost, semaphore);
}
int sem_timedwait(sem_t* semaphore, const timespec* time) {
  return DETSIM_DELEGATE(sem_timedwait, kTakePost, semaphore, time);
}
int sem_clockwait(sem_t* semaphore, clockid_t clock, const timespec* time) {
  return DETSIM_DELEGATE(sem_clockwait, kTakePost, semaphore, clock, time);
}
int sem_post(sem_t* semaphore) noexcept { return DETSIM_DELEGATE(sem_post, kPost, semaphore); }
int sem_destroy(sem_t* semaphore) noexcept { return DETSIM_DESTROY(sem_destroy, semaphore); }

int pthread_barrier_init(pthread_barrier_t* barrier, const pthread_barrierattr_t* attributes,
                         unsigned count) noexcept {
  BeginLifeOfLock(barrier);
  return DETSIM_REAL(pthread_barrier_init)(barrier, attributes, count);
}
int pthread_barrier_wait(pthread_barrier_t* barrier) noexcept {
  return DETSIM_DELEGATE(pthread_barrier_wait, kMeet, barrier);
}
int pthread_barrier_destroy(pthread_barrier_t* barrier) noexcept {
  return DETSIM_DESTROY(pthread_barrier_destroy, barrier);
}

int pthread_spin_init(pthread_spinlock_t* lock, int shared) noexcept {
  BeginLifeOfLock(AddressOf(lock));
  return DETSIM_REAL(pthread_spin_init)(lock, shared);
}
int pthread_spin_destroy(pthread_spinlock_t* lock) noexcept {
  return DETSIM_DESTROY(pthread_spin_destroy, lock);
}
int pthread_spin_trylock(pthread_spinlock_t* lock) noexcept {
  return DETSIM_DELEGATE(pthread_spin_trylock, kLock, lock);
}
int pthread_spin_lock(pthread_spinlock_t* lock) noexcept {
  return DETSIM_INTERPOSE(pthread_spin_lock, (lock), LockSpinLock(thread, lock));
}
int pthread_spin_unlock(pthread_spinlock_t* lock) noexcept {
  return DETSIM_INTERPOSE(pthread_spin_unlock, (lock), UnlockSpinLock(thread, lock));
}

}  // extern "C"

#undef DETSIM_CALL
#undef DETSIM_DELEGATE
#undef DETSIM_DESTROY

}  // namespace detsim::internal::posix
