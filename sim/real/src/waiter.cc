#include "waiter.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <algorithm>
#include <vector>

namespace detsim::internal {
namespace {

std::atomic<TaskId> last_task_id = 0;
thread_local Waiter* current_waiter = nullptr;

}  // namespace

Waiter::Waiter() : id_(++last_task_id) {}

Waiter::~Waiter() {
  if (wake_fd_ >= 0) close(wake_fd_);
  if (current_waiter == this) current_waiter = nullptr;
}

Waiter& Waiter::Current() {
  if (current_waiter == nullptr) {
    // Never destroyed on the main thread, where a static object's destructor may yet block.
    thread_local const std::unique_ptr<Waiter> owned(gettid() == getpid() ? nullptr : new Waiter);
    current_waiter = owned != nullptr ? owned.get() : new Waiter;
  }
  return *current_waiter;
}

void Waiter::BecomeCurrent() { current_waiter = this; }

void Waiter::Wake() {
  const std::lock_guard lock(mutex_);
  woken_ = true;
  if (polling_) eventfd_write(wake_fd_, 1);
  changed_.notify_one();
}

void Waiter::Cancel() {
  cancelled_ = true;
  Wake();
}

IoResult Waiter::Interruption() const {
  if (cancelled_ && !scope_.ignores_cancel) return -ECANCELED;
  return scope_.deadline != kNever && scope_.deadline <= SteadyNow() ? -EAGAIN : 0;
}

IoResult Waiter::Wait(Instant deadline, bool interruptible, std::span<const pollfd> fds) {
  if (const IoResult interruption = interruptible ? Interruption() : 0) return interruption;
  const Instant now = SteadyNow();
  if (deadline <= now) return -EAGAIN;
  // The hour keeps kNever out of the library's arithmetic.
  deadline = std::min(
      {deadline, interruptible ? scope_.deadline : kNever, After(now, std::chrono::hours(1))});
  std::unique_lock lock(mutex_);
  if (fds.empty()) {
    changed_.wait_until(lock, deadline, [this] { return woken_; });
  } else if (!woken_) {
    Poll(lock, deadline, fds);
  }
  woken_ = false;
  return 0;
}

void Waiter::Poll(std::unique_lock<std::mutex>& lock, Instant deadline,
                  std::span<const pollfd> fds) {
  if (wake_fd_ < 0) wake_fd_ = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
  Duration left = std::max(deadline - SteadyNow(), Duration::zero());
  // With no descriptor to spare, it can only look for a wake-up now and then.
  if (wake_fd_ < 0) left = std::min<Duration>(left, std::chrono::milliseconds(10));
  const timespec timeout = {left.count() / std::nano::den, left.count() % std::nano::den};
  std::vector<pollfd> watched = {{wake_fd_, POLLIN, 0}};
  watched.insert(watched.end(), fds.begin(), fds.end());
  polling_ = true;
  lock.unlock();
  ppoll(watched.data(), watched.size(), &timeout, nullptr);
  lock.lock();
  polling_ = false;
  eventfd_t wakes = 0;
  if (woken_) eventfd_read(wake_fd_, &wakes);
}

absl::Status StatusOfWait(IoResult result) {
  if (result >= 0) return absl::OkStatus();
  return result == -ECANCELED ? absl::CancelledError() : absl::DeadlineExceededError("");
}

}  // namespace detsim::internal
