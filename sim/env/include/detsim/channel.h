#ifndef DETSIM_CHANNEL_H_
#define DETSIM_CHANNEL_H_

#include <algorithm>
#include <cstddef>
#include <limits>
#include <optional>
#include <stdexcept>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "detsim/mutex.h"

namespace detsim {

inline constexpr std::size_t kUnbounded = std::numeric_limits<std::size_t>::max();

// A first-in first-out queue among the tasks of one Env, with any number of senders and receivers.
template <class T>
class Channel {
 public:
  // Throws std::invalid_argument if `capacity` is 0.
  explicit Channel(Env& env, std::size_t capacity = kUnbounded, const Label& name = "channel",
                   Location declared = Location::current())
      : env_(env),
        capacity_(capacity),
        mutex_(env, name, declared),
        has_room_(env, name),
        has_value_(env, name) {
    if (capacity == 0) throw std::invalid_argument("a Channel needs a capacity of at least 1");
  }

  // Blocks while the channel is full. Fails with FAILED_PRECONDITION once it is closed, or with
  // DEADLINE_EXCEEDED or CANCELLED; the value is then not sent.
  absl::Status Send(T value, Duration timeout = kForever, Location where = Location::current()) {
    const MutexLock lock(mutex_, where);
    const auto can_go_on = [this] { return closed_ || size_ < capacity_; };
    if (absl::Status status = has_room_.Await(mutex_, can_go_on, timeout, where); !status.ok()) {
      return status;
    }
    if (closed_) return absl::FailedPreconditionError("the channel is closed");
    Push(std::move(value));
    return absl::OkStatus();
  }

  // False, without waiting, if the channel is full or closed.
  bool TrySend(T value, Location where = Location::current()) {
    const MutexLock lock(mutex_, where);
    if (closed_ || size_ == capacity_) return false;
    Push(std::move(value));
    return true;
  }

  // Blocks while the channel is empty. Fails with OUT_OF_RANGE once it is closed and drained, or
  // with DEADLINE_EXCEEDED or CANCELLED.
  absl::StatusOr<T> Receive(Duration timeout = kForever, Location where = Location::current()) {
    const MutexLock lock(mutex_, where);
    const auto can_go_on = [this] { return closed_ || size_ > 0; };
    if (absl::Status status = has_value_.Await(mutex_, can_go_on, timeout, where); !status.ok()) {
      return status;
    }
    if (size_ == 0) return absl::OutOfRangeError("the channel is closed");
    return Pop();
  }

  // Empty, without waiting, if the channel is.
  std::optional<T> TryReceive(Location where = Location::current()) {
    const MutexLock lock(mutex_, where);
    if (size_ == 0) return std::nullopt;
    return Pop();
  }

  // Refuses further values. Those already sent can still be received.
  void Close(Location where = Location::current()) {
    const MutexLock lock(mutex_, where);
    closed_ = true;
    has_room_.NotifyAll();
    has_value_.NotifyAll();
    internal::SelectAccess::Raise(env_, flag_);
  }

 private:
  friend class Source;

  void Push(T&& value) {
    if (size_ == ring_.size()) {
      std::vector<std::optional<T>> larger(std::max<std::size_t>(4, 2 * size_));
      for (std::size_t i = 0; i < size_; ++i) larger[i].emplace(std::move(*Slot(i)));
      ring_ = std::move(larger);
      first_ = 0;
    }
    Slot(size_++).emplace(std::move(value));
    has_value_.NotifyOne();
    internal::SelectAccess::Raise(env_, flag_);
  }

  T Pop() {
    T value = std::move(*Slot(0));
    Slot(0).reset();
    ++first_;
    if (--size_ == 0 && !closed_) flag_.ready = false;
    has_room_.NotifyOne();
    return value;
  }

  std::optional<T>& Slot(std::size_t index) { return ring_[(first_ + index) & (ring_.size() - 1)]; }

  Env& env_;
  const std::size_t capacity_;
  Mutex mutex_;
  CondVar has_room_;
  CondVar has_value_;
  std::vector<std::optional<T>> ring_;  // Unlike std::deque, allocates only to grow.
  std::size_t first_ = 0;
  std::size_t size_ = 0;
  bool closed_ = false;
  internal::ReadyFlag flag_;
};

}  // namespace detsim

#endif  // DETSIM_CHANNEL_H_
