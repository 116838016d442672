// Finds uses of locks and condition variables whose lives have ended: by a call that destroys them,
// or, on a stack, with the function or the thread that had them.

#ifndef DETSIM_POSIX_CORE_LOCK_LIVES_H_
#define DETSIM_POSIX_CORE_LOCK_LIVES_H_

#include <pthread.h>
#include <semaphore.h>

#include <cstdint>
#include <map>
#include <set>
#include <string>

namespace detsim::internal::posix {

class Thread;

struct LockRef {
  const void* address;
  const char* noun;
  // A static initializer begins a life without a call, so only the bytes tell. Null for a kind of
  // lock that has none.
  bool (*looks_alive)(const void* address);
};

LockRef RefTo(const pthread_mutex_t* mutex);
LockRef RefTo(const pthread_cond_t* condition);
LockRef RefTo(const pthread_rwlock_t* lock);
LockRef RefTo(const pthread_spinlock_t* lock);
LockRef RefTo(const pthread_barrier_t* barrier);
LockRef RefTo(const sem_t* semaphore);

// Fails the run if the lock is in freed memory, or its life has ended. Call it before touching the
// lock, and again after each step.
void CheckLock(Thread& thread, const LockRef& lock);

// Those of one process.
class LockLives {
 public:
  // As a thread begins and ends.
  void AddStack(const Thread& thread);
  void EndStack(const Thread& thread);

  // For the kinds that have no static initializer.
  void Initialize(const void* address);
  // Fails the run if a thread is waiting on it. The caller must see to it that the bytes no longer
  // look alive.
  void Destroy(Thread& thread, const LockRef& lock);

  void Check(Thread& thread, const LockRef& lock);

 private:
  struct End {
    enum class State { kDestroyed, kInitializedAgain, kStackIsGone } state;
    std::uint64_t step;
    std::string how;  // Completes "a mutex".
  };
  struct Stack {
    const Thread* owner;
    std::set<const void*> locks = {};
  };

  void CheckOnStack(Thread& thread, const LockRef& lock);

  std::map<const void*, End> ends_;
  std::map<const void*, Stack> stacks_;  // By their tops.
};

}  // namespace detsim::internal::posix

#endif  // DETSIM_POSIX_CORE_LOCK_LIVES_H_
