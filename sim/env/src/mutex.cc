#include "detsim/mutex.h"

#include <cstring>
#include <stdexcept>

namespace detsim {

Mutex::Mutex(Env& env, const Label& name, Location declared)
    : env_(env),
      name_(name),
      object_(ObjectNamed(env.node_name(), name.hash())),
      declared_(declared) {}

bool Mutex::TakeIfFree() {
  std::uint32_t expected = kFree;
  return state_.compare_exchange_strong(expected, kHeld, std::memory_order_acquire);
}

void Mutex::lock(Location where) {
  env_.SchedulingPoint(name_, object_, where);
  if (!TakeIfFree()) {
    // A line inside std::lock_guard would tell the reader of a deadlock nothing.
    if (std::strstr(where.file_name(), "/c++/") != nullptr) where = declared_;
    const internal::WordWait wait{.kind = "mutex",
                                  .label = name_,
                                  .object = object_,
                                  .where = where,
                                  .interruptible = false,
                                  .holder = &holder_};
    while (state_.exchange(kContended, std::memory_order_acquire) != kFree) {
      env_.WaitOnWord(state_, kContended, wait).IgnoreError();
    }
  }
  holder_.store(env_.CurrentTask(), std::memory_order_relaxed);
}

bool Mutex::try_lock(Location where) {
  env_.SchedulingPoint(name_, object_, where);
  if (!TakeIfFree()) return false;
  holder_.store(env_.CurrentTask(), std::memory_order_relaxed);
  return true;
}

void Mutex::unlock() {
  // The next holder may destroy the mutex as soon as it is free.
  Env& env = env_;
  if (holder_.load(std::memory_order_relaxed) != env.CurrentTask()) {
    throw std::logic_error(
        Concat("mutex '", name_.text(), "' was unlocked by a task that does not hold it"));
  }
  holder_.store(0, std::memory_order_relaxed);
  if (state_.exchange(kFree, std::memory_order_release) == kContended) {
    env.WakeWord(state_, /*all=*/false);
  }
}

absl::Status CondVar::WaitUntil(Mutex& mutex, Instant deadline, Location where) {
  ++waiters_;
  const std::uint32_t seen = notifications_;
  mutex.unlock();
  absl::Status status = env_.WaitOnWord(notifications_, seen,
                                        {.kind = "a signal on",
                                         .label = name_,
                                         .object = name_.hash(),
                                         .where = where,
                                         .deadline = deadline});
  --waiters_;
  mutex.lock(where);
  return status;
}

void CondVar::Notify(bool all) {
  if (waiters_ == 0) return;
  ++notifications_;
  env_.WakeWord(notifications_, all);
}

}  // namespace detsim
