#ifndef DETSIM_WAITER_H_
#define DETSIM_WAITER_H_

#include <poll.h>

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <span>

#include "detsim/env.h"
#include "detsim/internal/io.h"

namespace detsim::internal {

inline Instant SteadyNow() { return std::chrono::steady_clock::now(); }

// A thread's one way of blocking, which other threads can end.
class Waiter {
 public:
  Waiter();
  Waiter(const Waiter&) = delete;
  Waiter& operator=(const Waiter&) = delete;
  ~Waiter();

  // The calling thread's. A thread that no Env started gets one at first use.
  static Waiter& Current();
  void BecomeCurrent();

  // ---- For any thread

  TaskId id() const { return id_; }
  void Wake();
  void Cancel();

  // ---- For its own thread

  InterruptScope& scope() { return scope_; }

  // -ECANCELED, -EAGAIN if the scope's deadline has passed, or 0.
  IoResult Interruption() const;

  // Blocks until it is woken, one of `fds` has its events, or for no reason, and gives 0. Gives
  // -EAGAIN if `deadline` had passed already, or an Interruption that there was already.
  IoResult Wait(Instant deadline, bool interruptible, std::span<const pollfd> fds = {});

 private:
  void Poll(std::unique_lock<std::mutex>& lock, Instant deadline, std::span<const pollfd> fds);

  const TaskId id_;
  InterruptScope scope_;
  std::atomic<bool> cancelled_ = false;

  std::mutex mutex_;
  std::condition_variable changed_;
  bool woken_ = false;
  bool polling_ = false;
  int wake_fd_ = -1;  // Made at first need, since descriptors are scarcer than threads.
};

// The status for a result of Waiter::Wait.
absl::Status StatusOfWait(IoResult result);

}  // namespace detsim::internal

#endif  // DETSIM_WAITER_H_
