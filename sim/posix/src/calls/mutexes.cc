// Mutexes and condition variables. They are simulated whole, so that a deadlock names each holder
// and a search can choose whom a signal wakes.

#include <pthread.h>

#include <cerrno>

#include "abi/lock_fields.h"
#include "calls/c11.h"
#include "core/modules.h"
#include "core/thread.h"

namespace detsim::internal::posix {
namespace {

// Of a robust mutex.
enum class Health : std::uint8_t { kConsistent, kHolderDied, kNotRecoverable };

// The real lock stays free, so the harness never waits for a simulated thread.
struct [[gnu::may_alias]] MutexState {
  TaskId holder;
  std::uint32_t number;
  std::uint16_t depth;
  bool was_tried;
  Health health;
};

constexpr char kConditionVersion[] = "GLIBC_2.3.2";

MutexState& StateOf(pthread_mutex_t* mutex) { return SpareStateOf<MutexState>(mutex); }

ObjectId ObjectOf(Thread& thread, pthread_mutex_t* mutex) {
  CheckLock(thread, RefTo(mutex));
  return thread.ObjectAt(mutex, StateOf(mutex).number);
}

bool IsHeld(const Thread& thread, pthread_mutex_t* mutex) {
  const TaskId holder = StateOf(mutex).holder;
  if (holder != 0 && IsRobust(mutex)) return thread.engine.scheduler.Find(holder) != nullptr;
  return holder != 0 && !thread.layer.crashed_threads.contains(holder);
}

// Takes no step unless it must wait. A negative deadline is a try. `taken_at` is by default the
// present call.
int Acquire(Thread& thread, pthread_mutex_t* mutex, Time deadline,
            const CallStack* taken_at = nullptr) {
  MutexState& state = StateOf(mutex);
  if (IsDestroyed(mutex)) return EINVAL;
  if (state.holder == thread.task_id) {
    if (TypeOf(mutex) == PTHREAD_MUTEX_RECURSIVE) {
      if (state.depth == UINT16_MAX) return EAGAIN;
      ++state.depth;
      return 0;
    }
    if (TypeOf(mutex) == PTHREAD_MUTEX_ERRORCHECK && deadline >= 0) return EDEADLK;
  }
  while (IsHeld(thread, mutex)) {
    if (deadline < 0) return EBUSY;
    if (!thread.WaitOnWord("a mutex in", mutex, ObjectOf(thread, mutex), deadline, state.holder)) {
      return ETIMEDOUT;
    }
    CheckLock(thread, RefTo(mutex));
  }
  if (state.health == Health::kNotRecoverable) return ENOTRECOVERABLE;
  if (IsRobust(mutex) && state.holder != 0) state.health = Health::kHolderDied;
  state.holder = thread.task_id;
  state.depth = 1;
  thread.held_locks.push_back({mutex, taken_at != nullptr ? taken_at : thread.Stack()});
  if (thread.process.races != nullptr) thread.process.races->Acquire(thread, NumberOf(mutex));
  return state.health == Health::kHolderDied ? EOWNERDEAD : 0;
}

// Takes no step. All waiters wake, so that the search picks the next holder.
int Relinquish(Thread& thread, pthread_mutex_t* mutex, const CallStack** taken_at = nullptr) {
  CheckLock(thread, RefTo(mutex));
  MutexState& state = StateOf(mutex);
  if (IsDestroyed(mutex)) return EINVAL;
  const bool checked =
      TypeOf(mutex) == PTHREAD_MUTEX_RECURSIVE || TypeOf(mutex) == PTHREAD_MUTEX_ERRORCHECK;
  if ((checked || IsRobust(mutex)) && state.holder != thread.task_id) return EPERM;
  if (checked && --state.depth > 0) return 0;
  state.holder = 0;
  if (state.health == Health::kHolderDied) state.health = Health::kNotRecoverable;
  const HeldLock held = ForgetHeldLock(thread, mutex);
  if (taken_at != nullptr) *taken_at = held.taken_at;
  if (thread.process.races != nullptr) thread.process.races->Release(thread, NumberOf(mutex));
  thread.WakeAllOn(mutex);
  return 0;
}

int LockMutex(Thread& thread, pthread_mutex_t* mutex, Time deadline) {
  const ObjectId object = ObjectOf(thread, mutex);
  if (deadline < kEndOfTime) StateOf(mutex).was_tried = true;
  thread.StepAt(RefTo(mutex), object);
  return Acquire(thread, mutex, deadline);
}

bool CanWaitOn(clockid_t clock) { return clock == CLOCK_REALTIME || clock == CLOCK_MONOTONIC; }

int LockMutexUntil(Thread& thread, pthread_mutex_t* mutex, clockid_t clock, const timespec* time) {
  if (!CanWaitOn(clock) || !IsValid(*time)) return EINVAL;
  return LockMutex(thread, mutex, thread.DeadlineAt(clock, time));
}

int UnlockMutex(Thread& thread, pthread_mutex_t* mutex) {
  const ObjectId object = ObjectOf(thread, mutex);
  // Only a thread that will not wait can tell that this one was stopped with the mutex held.
  if (StateOf(mutex).was_tried) thread.Step(object);
  const int error = Relinquish(thread, mutex);
  thread.Step(object);
  return error;
}

ObjectId ObjectOf(Thread& thread, pthread_cond_t* condition) {
  CheckLock(thread, RefTo(condition));
  return thread.ObjectAt(condition, SpareWordOf(condition));
}

int AwaitSignal(Thread& thread, pthread_cond_t* condition, pthread_mutex_t* mutex, clockid_t clock,
                const timespec* time) {
  if (time != nullptr && (!CanWaitOn(clock) || !IsValid(*time))) return EINVAL;
  const ObjectId object = ObjectOf(thread, condition);
  thread.StepAt(RefTo(condition), object);
  const CallStack* taken_at = nullptr;
  if (const int error = Relinquish(thread, mutex, &taken_at); error != 0) return error;
  const IoResult outcome = thread.Cancellable([&] {
    if (thread.engine.injector.Choose(thread.node, "spurious wake-up", 2, thread.site().where) !=
        0) {
      return thread.Yield(), 0;
    }
    return thread.WaitOnWord("a signal in", condition, object, thread.DeadlineAt(clock, time))
               ? 0
               : -ETIMEDOUT;
  });
  CheckLock(thread, RefTo(mutex));
  const int error = Acquire(thread, mutex, kEndOfTime, taken_at);
  return error != 0 ? error : static_cast<int>(-outcome);
}

int Signal(Thread& thread, pthread_cond_t* condition, bool all) {
  thread.StepAt(RefTo(condition), ObjectOf(thread, condition));
  std::vector<TaskState*> waiters = thread.WaitersOn(condition);
  if (!all && waiters.size() > 1) {
    const auto count = static_cast<std::uint32_t>(waiters.size());
    waiters = {waiters[thread.engine.injector.Choose(thread.node, "waiter to wake", count,
                                                     thread.site().where)]};
  }
  for (TaskState* waiter : waiters) thread.engine.scheduler.Wake(*waiter);
  return 0;
}

int MarkConsistent(pthread_mutex_t* mutex) {
  if (StateOf(mutex).health != Health::kHolderDied) return EINVAL;
  StateOf(mutex).health = Health::kConsistent;
  return 0;
}

int DestroyMutex(Thread& thread, pthread_mutex_t* mutex) {
  CheckLock(thread, RefTo(mutex));
  if (IsHeld(thread, mutex)) return EBUSY;
  thread.process.lock_lives.Destroy(thread, RefTo(mutex));
  return pthread_mutex_destroy(mutex);
}

int DestroyCondition(Thread& thread, pthread_cond_t* condition) {
  CheckLock(thread, RefTo(condition));
  thread.process.lock_lives.Destroy(thread, RefTo(condition));
  MarkDestroyed(condition);
  return 0;
}

pthread_mutex_t* AsPosix(mtx_t* mutex) { return reinterpret_cast<pthread_mutex_t*>(mutex); }
pthread_cond_t* AsPosix(cnd_t* condition) { return reinterpret_cast<pthread_cond_t*>(condition); }

}  // namespace

extern "C" {

int pthread_mutex_lock(pthread_mutex_t* mutex) noexcept {
  return DETSIM_INTERPOSE(pthread_mutex_lock, (mutex), LockMutex(thread, mutex, kEndOfTime));
}

int pthread_mutex_trylock(pthread_mutex_t* mutex) noexcept {
  return DETSIM_INTERPOSE(pthread_mutex_trylock, (mutex), LockMutex(thread, mutex, -1));
}

int pthread_mutex_timedlock(pthread_mutex_t* mutex, const timespec* time) noexcept {
  return DETSIM_INTERPOSE(pthread_mutex_timedlock, (mutex, time),
                          LockMutexUntil(thread, mutex, CLOCK_REALTIME, time));
}

int pthread_mutex_clocklock(pthread_mutex_t* mutex, clockid_t clock,
                            const timespec* time) noexcept {
  return DETSIM_INTERPOSE(pthread_mutex_clocklock, (mutex, clock, time),
                          LockMutexUntil(thread, mutex, clock, time));
}

int pthread_mutex_unlock(pthread_mutex_t* mutex) noexcept {
  return DETSIM_INTERPOSE(pthread_mutex_unlock, (mutex), UnlockMutex(thread, mutex));
}

int pthread_mutex_destroy(pthread_mutex_t* mutex) noexcept {
  return DETSIM_INTERPOSE(pthread_mutex_destroy, (mutex), DestroyMutex(thread, mutex));
}

int pthread_mutex_consistent(pthread_mutex_t* mutex) noexcept {
  return DETSIM_INTERPOSE(pthread_mutex_consistent, (mutex), MarkConsistent(mutex));
}

int pthread_cond_wait(pthread_cond_t* condition, pthread_mutex_t* mutex) {
  if (current_thread == nullptr) {
    return DETSIM_REAL(pthread_cond_wait, kConditionVersion)(condition, mutex);
  }
  return DETSIM_ENTER(pthread_cond_wait, AwaitSignal(thread, condition, mutex, 0, nullptr));
}

int pthread_cond_timedwait(pthread_cond_t* condition, pthread_mutex_t* mutex,
                           const timespec* time) {
  if (current_thread == nullptr) {
    return DETSIM_REAL(pthread_cond_timedwait, kConditionVersion)(condition, mutex, time);
  }
  return DETSIM_ENTER(pthread_cond_timedwait,
                      AwaitSignal(thread, condition, mutex, ClockOf(condition), time));
}

int pthread_cond_clockwait(pthread_cond_t* condition, pthread_mutex_t* mutex, clockid_t clock,
                           const timespec* time) {
  return DETSIM_INTERPOSE(pthread_cond_clockwait, (condition, mutex, clock, time),
                          AwaitSignal(thread, condition, mutex, clock, time));
}

int pthread_cond_signal(pthread_cond_t* condition) noexcept {
  if (current_thread == nullptr) {
    return DETSIM_REAL(pthread_cond_signal, kConditionVersion)(condition);
  }
  return DETSIM_ENTER(pthread_cond_signal, Signal(thread, condition, /*all=*/false));
}

int pthread_cond_broadcast(pthread_cond_t* condition) noexcept {
  if (current_thread == nullptr) {
    return DETSIM_REAL(pthread_cond_broadcast, kConditionVersion)(condition);
  }
  return DETSIM_ENTER(pthread_cond_broadcast, Signal(thread, condition, /*all=*/true));
}

int pthread_cond_destroy(pthread_cond_t* condition) noexcept {
  if (current_thread == nullptr) {
    return DETSIM_REAL(pthread_cond_destroy, kConditionVersion)(condition);
  }
  return DETSIM_ENTER(pthread_cond_destroy, DestroyCondition(thread, condition));
}

void mtx_destroy(mtx_t* mutex) {
  DETSIM_INTERPOSE(mtx_destroy, (mutex), static_cast<void>(DestroyMutex(thread, AsPosix(mutex))));
}

void cnd_destroy(cnd_t* condition) {
  DETSIM_INTERPOSE(cnd_destroy, (condition),
                   static_cast<void>(DestroyCondition(thread, AsPosix(condition))));
}

int mtx_lock(mtx_t* mutex) {
  return DETSIM_INTERPOSE(mtx_lock, (mutex),
                          AsC11Result(LockMutex(thread, AsPosix(mutex), kEndOfTime)));
}

int mtx_trylock(mtx_t* mutex) {
  return DETSIM_INTERPOSE(mtx_trylock, (mutex), AsC11Result(LockMutex(thread, AsPosix(mutex), -1)));
}

int mtx_timedlock(mtx_t* mutex, const timespec* time) {
  return DETSIM_INTERPOSE(
      mtx_timedlock, (mutex, time),
      AsC11Result(LockMutexUntil(thread, AsPosix(mutex), CLOCK_REALTIME, time)));
}

int mtx_unlock(mtx_t* mutex) {
  return DETSIM_INTERPOSE(mtx_unlock, (mutex), AsC11Result(UnlockMutex(thread, AsPosix(mutex))));
}

int cnd_wait(cnd_t* condition, mtx_t* mutex) {
  return DETSIM_INTERPOSE(
      cnd_wait, (condition, mutex),
      AsC11Result(AwaitSignal(thread, AsPosix(condition), AsPosix(mutex), 0, nullptr)));
}

int cnd_timedwait(cnd_t* condition, mtx_t* mutex, const timespec* time) {
  return DETSIM_INTERPOSE(
      cnd_timedwait, (condition, mutex, time),
      AsC11Result(AwaitSignal(thread, AsPosix(condition), AsPosix(mutex), CLOCK_REALTIME, time)));
}

int cnd_signal(cnd_t* condition) {
  return DETSIM_INTERPOSE(cnd_signal, (condition),
                          AsC11Result(Signal(thread, AsPosix(condition), /*all=*/false)));
}

int cnd_broadcast(cnd_t* condition) {
  return DETSIM_INTERPOSE(cnd_broadcast, (condition),
                          AsC11Result(Signal(thread, AsPosix(condition), /*all=*/true)));
}

}  // extern "C"

}  // namespace detsim::internal::posix
