// Futexes, and the C library's objects that are built on them. Those keep their real code, with a
// scheduling point ahead of each call. pthread_once and the locks of streams need nothing more.

#include <linux/futex.h>
#include <pthread.h>
#include <semaphore.h>

#include <cerrno>
#include <climits>

#include "core/modules.h"
#include "core/system_calls.h"

namespace detsim::internal::posix {
namespace {

ObjectId FutexObject(const Thread& thread, const void* word) {
  if (thread.delegated != nullptr) return thread.delegated->object;
  return Mix(thread.node.name_hash, StaticIdentity(word));
}

IoResult FutexWait(Thread& thread, const std::uint32_t* word, std::uint32_t value, Time deadline) {
  const ObjectId object = FutexObject(thread, word);
  if (thread.delegated == nullptr) thread.Step(object);
  if (*word != value) return -EAGAIN;
  const char* const kind = thread.delegated != nullptr ? thread.delegated->kind : "a wake-up in";
  return thread.WaitOnWord(kind, word, object, deadline) ? 0 : -ETIMEDOUT;
}

// With nobody to wake it takes no step: the end of every lazy initialization comes here, and which
// of them the harness has done already must not matter.
IoResult FutexWake(Thread& thread, const std::uint32_t* word, std::size_t most) {
  std::vector<TaskState*> waiters = thread.WaitersOn(word);
  waiters.resize(std::min(waiters.size(), most));
  for (TaskState* waiter : waiters) thread.world.scheduler.Wake(*waiter);
  if (!waiters.empty()) thread.Step(FutexObject(thread, word));
  return static_cast<IoResult>(waiters.size());
}

// Where the kernel would wake only some waiters or move them, all wake, which every user allows
// for.
IoResult Futex(Thread& thread, const std::uint32_t* word, int operation, std::uint32_t value,
               const timespec* time, const std::uint32_t* /*other*/, std::uint32_t third) {
  if (thread.delegated != nullptr) thread.call = thread.delegated->call;
  const clockid_t clock =
      (operation & FUTEX_CLOCK_REALTIME) != 0 ? CLOCK_REALTIME : CLOCK_MONOTONIC;
  switch (operation & FUTEX_CMD_MASK) {
    case FUTEX_WAIT:
      return FutexWait(thread, word, value, thread.DeadlineIn(time));
    case FUTEX_WAIT_BITSET:
      return FutexWait(thread, word, value, thread.DeadlineAt(clock, time));
    case FUTEX_WAKE:
      return FutexWake(thread, word, value);
    case FUTEX_WAKE_BITSET:
      return FutexWake(thread, word, third == FUTEX_BITSET_MATCH_ANY ? value : INT_MAX);
    case FUTEX_CMP_REQUEUE:
      return *word == third ? FutexWake(thread, word, INT_MAX) : -EAGAIN;
    case FUTEX_REQUEUE:
      return FutexWake(thread, word, INT_MAX);
    default:
      thread.Refuse(Concat(" with operation ", operation & FUTEX_CMD_MASK));
  }
}

struct LockKind {
  const char* name;
  ObjectId object;
};

LockKind KindOf(Thread& thread, pthread_rwlock_t* lock) {
  return {"a read-write lock in", thread.ObjectAt(lock, lock->__data.__pad3)};
}
LockKind KindOf(Thread& thread, sem_t* semaphore) {
  return {"a semaphore in", thread.ObjectAt(semaphore, thread.process.object_numbers[semaphore])};
}
LockKind KindOf(Thread& thread, pthread_barrier_t* barrier) {
  return {"a barrier in", thread.ObjectAt(barrier, thread.process.object_numbers[barrier])};
}
LockKind KindOf(Thread& thread, pthread_spinlock_t* lock) {
  return {"a spin lock in", FutexObject(thread, const_cast<const int*>(lock))};
}

enum class When { kBefore, kBeforeAndAfter };

template <class Lock, class... Rest>
int Delegate(const Label& name, const void* pc, When when, int (*real)(Lock*, Rest...), Lock* lock,
             Rest... rest) {
  if (current_thread == nullptr) return real(lock, rest...);
  const auto step = [&](ObjectId object) {
    return Enter(name, pc, [&](Thread& thread) { return thread.Step(object), true; });
  };
  const LockKind kind = Enter(name, pc, [&](Thread& thread) { return KindOf(thread, lock); });
  step(kind.object);
  const Thread::Delegated delegated = {kind.name, name, kind.object};
  current_thread->delegated = &delegated;
  const int result = real(lock, rest...);
  current_thread->delegated = nullptr;
  if (when == When::kBeforeAndAfter) step(kind.object);
  return result;
}

// The address may have been another object's.
void ForgetObject(const void* address) {
  if (current_thread != nullptr) current_thread->process.object_numbers.erase(address);
}

}  // namespace

void AddFutexCalls(CallTable& table) {
  table.Add(DETSIM_CALL(futex), Futex);
  table.Add(DETSIM_CALL(sched_yield), [](Thread& thread) -> IoResult { return thread.Yield(), 0; });
}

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
  if (current_thread == nullptr) return DETSIM_REAL(pthread_spin_lock)(lock);
  while (Delegate("pthread_spin_lock", __builtin_return_address(0), When::kBefore,
                  DETSIM_REAL(pthread_spin_trylock), lock) != 0) {
    DETSIM_ENTER(pthread_spin_lock, (thread.Yield(), true));
  }
  return 0;
}

}  // extern "C"

#undef DETSIM_DELEGATE

}  // namespace detsim::internal::posix
