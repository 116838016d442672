// eventfd and timerfd.

#include <sys/eventfd.h>
#include <sys/timerfd.h>

#include <cstring>

#include "calls/descriptors.h"
#include "calls/system_calls.h"

namespace detsim::internal::posix {
namespace {

IoResult GiveCount(std::span<char> buffer, std::uint64_t count) {
  std::memcpy(buffer.data(), &count, sizeof count);
  return sizeof count;
}

class EventCounter final : public Description {
 public:
  EventCounter(ObjectId object, std::uint64_t count, bool is_semaphore)
      : object_(object), count_(count), is_semaphore_(is_semaphore) {}

  IoResult Read(Thread& thread, std::span<char> buffer) override {
    if (buffer.size() < sizeof count_) return -EINVAL;
    thread.Step(object_);
    if (!Await(thread, POLLIN, blocks() ? kEndOfTime : 0)) return -EAGAIN;
    const std::uint64_t taken = is_semaphore_ ? 1 : count_;
    count_ -= taken;
    WakePollers(thread.node);
    return GiveCount(buffer, taken);
  }

  IoResult Write(Thread& thread, std::string_view bytes) override {
    std::uint64_t added = 0;
    if (bytes.size() < sizeof added) return -EINVAL;
    std::memcpy(&added, bytes.data(), sizeof added);
    if (added > kMaxCount) return -EINVAL;
    thread.Step(object_);
    while (added > kMaxCount - count_) {
      if (!blocks()) return -EAGAIN;
      thread.WaitForEvents("room to write in", kEndOfTime);
    }
    count_ += added;
    ++changes_;
    WakePollers(thread.node);
    return sizeof added;
  }

  Polled Poll() override {
    return {(count_ > 0 ? POLLIN : 0U) | (count_ < kMaxCount ? POLLOUT : 0U), changes_};
  }

 private:
  static constexpr std::uint64_t kMaxCount = UINT64_MAX - 1;

  const ObjectId object_;
  std::uint64_t count_;
  const bool is_semaphore_;
  std::uint64_t changes_ = 0;
};

// It needs no event of its own: those that wait for it set their deadlines by Polled::next.
class Timer final : public Description {
 public:
  Timer(Thread& thread, clockid_t clock)
      : node_(thread.node), object_(NewObject(thread)), clock_(clock) {}

  IoResult Read(Thread& thread, std::span<char> buffer) override {
    if (buffer.size() < sizeof unread_) return -EINVAL;
    thread.Step(object_);
    if (!Await(thread, POLLIN, blocks() ? kEndOfTime : 0)) return -EAGAIN;
    return GiveCount(buffer, std::exchange(unread_, 0));
  }

  Polled Poll() override {
    CatchUp();
    return {.events = unread_ > 0 ? POLLIN : 0U,
            .changes = changes_,
            .next = unread_ > 0 ? kEndOfTime : node_.clock.TrueTimeOf(due_)};
  }

  itimerspec Get() {
    CatchUp();
    return {ToTimespec(period_), ToTimespec(due_ == kNever ? Duration() : due_ - node_.env.Now())};
  }

  IoResult Set(Thread& thread, bool absolute, itimerspec setting, itimerspec* old) {
    if (!IsValid(setting.it_value) || !IsValid(setting.it_interval)) return -EINVAL;
    thread.Step(object_);
    if (old != nullptr) *old = Get();
    const Duration value = ToDuration(setting.it_value);
    const Duration wait = absolute ? value - thread.ReadClock(clock_) : value;
    due_ = value == Duration() ? kNever : After(node_.env.Now(), wait);
    period_ = ToDuration(setting.it_interval);
    unread_ = 0;
    WakePollers(node_);
    return 0;
  }

 private:
  void CatchUp() {
    const Instant now = node_.env.Now();
    if (now < due_) return;
    const std::int64_t missed = period_ == Duration() ? 0 : (now - due_) / period_;
    due_ = period_ == Duration() ? kNever : After(due_ + missed * period_, period_);
    if (unread_ == 0) ++changes_;
    unread_ += missed + 1;
  }

  Machine& node_;
  const ObjectId object_;
  const clockid_t clock_;
  Instant due_ = kNever;
  Duration period_{};
  std::uint64_t unread_ = 0;
  std::uint64_t changes_ = 0;
};

}  // namespace

void AddEventCalls(CallTable& table) {
  table.Add(SYS_eventfd2, [](Thread& thread, unsigned count, int flags) {
    return Install(
        thread.process,
        std::make_shared<EventCounter>(NewObject(thread), count, (flags & EFD_SEMAPHORE) != 0),
        flags);
  });
  table.Add(SYS_timerfd_create, [](Thread& thread, clockid_t clock, int flags) {
    return Install(thread.process, std::make_shared<Timer>(thread, clock), flags);
  });
  table.Add(SYS_timerfd_settime,
            [](Thread& thread, int descriptor, int flags, const itimerspec* to, itimerspec* old) {
              return With<Timer>(thread, descriptor, EINVAL, [&](Timer& timer) {
                return timer.Set(thread, (flags & TFD_TIMER_ABSTIME) != 0, *to, old);
              });
            });
  table.Add(SYS_timerfd_gettime, [](Thread& thread, int descriptor, itimerspec* setting) {
    return With<Timer>(thread, descriptor, EINVAL,
                       [&](Timer& it) { return *setting = it.Get(), 0; });
  });
}

}  // namespace detsim::internal::posix
