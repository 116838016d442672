#ifndef DETSIM_MUTEX_H_
#define DETSIM_MUTEX_H_

#include <atomic>
#include <cstdint>

#include "absl/status/status.h"
#include "detsim/env.h"

namespace detsim {

// A non-recursive lock among the tasks of one Env. It works with std::lock_guard and
// std::unique_lock, and may be held across blocking calls. Locking is not interruptible.
class Mutex {
 public:
  explicit Mutex(Env& env, const Label& name = "mutex", Location declared = Location::current());
  Mutex(const Mutex&) = delete;
  Mutex& operator=(const Mutex&) = delete;

  void lock(Location where = Location::current());
  bool try_lock(Location where = Location::current());
  // Throws std::logic_error unless the calling task holds the lock.
  void unlock();

 private:
  enum State : std::uint32_t { kFree, kHeld, kContended };

  bool TakeIfFree();

  Env& env_;
  Label name_;
  ObjectId object_;
  Location declared_;
  std::atomic<std::uint32_t> state_ = kFree;
  std::atomic<internal::TaskId> holder_ = 0;
};

// Like std::lock_guard, but a deadlock's report names this line, not the mutex's declaration.
class [[nodiscard]] MutexLock {
 public:
  explicit MutexLock(Mutex& mutex, Location where = Location::current()) : mutex_(mutex) {
    mutex_.lock(where);
  }
  MutexLock(const MutexLock&) = delete;
  MutexLock& operator=(const MutexLock&) = delete;
  ~MutexLock() { mutex_.unlock(); }

 private:
  Mutex& mutex_;
};

// A condition variable. Every wait takes the Mutex that the caller holds, releases it while
// blocked, and holds it again on return, whatever the status.
class CondVar {
 public:
  explicit CondVar(Env& env, const Label& name = "condition") : env_(env), name_(name) {}
  CondVar(const CondVar&) = delete;
  CondVar& operator=(const CondVar&) = delete;

  // Blocks until notified, or fails with DEADLINE_EXCEEDED or CANCELLED. May return OK early.
  absl::Status Wait(Mutex& mutex, Duration timeout = kForever,
                    Location where = Location::current()) {
    return WaitUntil(mutex, After(env_.Now(), timeout), where);
  }

  // Blocks until `done()`, which is called under the lock. OK exactly if it ends up true.
  template <class Predicate>
  absl::Status Await(Mutex& mutex, Predicate done, Duration timeout = kForever,
                     Location where = Location::current()) {
    const Instant deadline = After(env_.Now(), timeout);
    while (!done()) {
      absl::Status status = WaitUntil(mutex, deadline, where);
      if (!status.ok()) return done() ? absl::OkStatus() : status;
    }
    return absl::OkStatus();
  }

  void NotifyOne() { Notify(/*all=*/false); }
  void NotifyAll() { Notify(/*all=*/true); }

 private:
  absl::Status WaitUntil(Mutex& mutex, Instant deadline, Location where);
  void Notify(bool all);

  Env& env_;
  Label name_;
  std::atomic<std::uint32_t> notifications_ = 0;
  std::atomic<std::uint32_t> waiters_ = 0;
};

}  // namespace detsim

#endif  // DETSIM_MUTEX_H_
