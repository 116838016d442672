// The descriptors that stay within a process: pipes, eventfd and timerfd.

#include "calls/pipes.h"

#include <sys/eventfd.h>
#include <sys/timerfd.h>

#include <climits>
#include <cstring>

#include "core/system_calls.h"

namespace detsim::internal::posix {
namespace {

constexpr std::size_t kPipeCapacity = 65'536;

ObjectId NewObject(Thread& thread) { return Mix(thread.node.name_hash, ++thread.process.objects); }

void WakePollers(NodeState& node) { node.env.world().scheduler.WakeAll(node.pollers); }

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
    if (!Await(thread, POLLIN, blocks())) return -EAGAIN;
    const std::uint64_t taken = is_semaphore_ ? 1 : count_;
    count_ -= taken;
    WakePollers(thread.node);
    return GiveCount(buffer, taken);
  }

  IoResult Write(Thread& thread, std::string_view bytes) override {
    std::uint64_t added = 0;
    if (bytes.size() < sizeof added) return -EINVAL;
    std::memcpy(&added, bytes.data(), sizeof added);
    if (added > kMost) return -EINVAL;
    thread.Step(object_);
    while (added > kMost - count_) {
      if (!blocks()) return -EAGAIN;
      thread.WaitForEvents("room to write in", kEndOfTime);
    }
    count_ += added;
    ++changes_;
    WakePollers(thread.node);
    return sizeof added;
  }

  Polled Poll() override {
    return {(count_ > 0 ? POLLIN : 0U) | (count_ < kMost ? POLLOUT : 0U), changes_};
  }

 private:
  static constexpr std::uint64_t kMost = UINT64_MAX - 1;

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
    if (!Await(thread, POLLIN, blocks())) return -EAGAIN;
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

  NodeState& node_;
  const ObjectId object_;
  const clockid_t clock_;
  Instant due_ = kNever;
  Duration period_{};
  std::uint64_t unread_ = 0;
  std::uint64_t changes_ = 0;
};

}  // namespace

PipeEnd::PipeEnd(Thread& thread, ObjectId object, std::shared_ptr<Pipe> in,
                 std::shared_ptr<Pipe> out)
    : node_(thread.node), object_(object), in_(std::move(in)), out_(std::move(out)) {
  if (in_ == nullptr || out_ == nullptr) flags = in_ != nullptr ? O_RDONLY : O_WRONLY;
}

Polled PipeEnd::Poll() {
  Polled polled;
  if (in_ != nullptr) {
    polled = {.events = in_->bytes.empty() ? 0U : POLLIN,
              .changes = in_->changes,
              .bytes = in_->bytes.size()};
    if (!in_->has_writer && out_ != nullptr) polled.events |= POLLIN | POLLRDHUP;
    if (!in_->has_writer && (out_ == nullptr || !out_->has_reader)) polled.events |= POLLHUP;
  }
  if (out_ != nullptr) {
    polled.changes += out_->changes;
    if (out_->bytes.size() + PIPE_BUF <= kPipeCapacity) polled.events |= POLLOUT;
    if (!out_->has_reader) polled.events |= in_ == nullptr ? POLLERR : POLLOUT;
  }
  return polled;
}

IoResult PipeEnd::Receive(Thread& thread, std::span<char> buffer, bool may_wait, bool peek) {
  if (buffer.empty()) return 0;
  thread.Step(object_);
  if (!Await(thread, POLLIN, may_wait)) return -EAGAIN;
  const std::size_t count = in_->bytes.copy(buffer.data(), buffer.size());
  if (peek) return static_cast<IoResult>(count);
  const bool was_full = in_->bytes.size() + PIPE_BUF > kPipeCapacity;
  in_->bytes.erase(0, count);
  if (was_full) Notify(*in_);
  return static_cast<IoResult>(count);
}

// POLLOUT promises room for PIPE_BUF bytes, so that many are never split.
IoResult PipeEnd::Send(Thread& thread, std::string_view bytes, bool may_wait) {
  thread.Step(object_);
  std::size_t sent = 0;
  while (sent < bytes.size()) {
    const bool ready = Await(thread, POLLOUT, may_wait);
    if (!ready || !out_->has_reader || !out_->has_writer) {
      if (sent == 0) return ready ? -EPIPE : -EAGAIN;
      break;
    }
    const std::string_view part = bytes.substr(sent, kPipeCapacity - out_->bytes.size());
    out_->bytes += part;
    sent += part.size();
    Notify(*out_);
  }
  return static_cast<IoResult>(sent);
}

void PipeEnd::Shut(bool reading, bool writing) {
  if (reading && in_ != nullptr && std::exchange(in_->has_reader, false)) Notify(*in_);
  if (writing && out_ != nullptr && std::exchange(out_->has_writer, false)) Notify(*out_);
}

void PipeEnd::Notify(Pipe& pipe) {
  ++pipe.changes;
  WakePollers(node_);
}

IoResult OpenPipe(Thread& thread, int* descriptors, int flags, bool both_ways) {
  const ObjectId object = NewObject(thread);
  const auto forth = std::make_shared<PipeEnd::Pipe>();
  const auto back = both_ways ? std::make_shared<PipeEnd::Pipe>() : nullptr;
  const IoResult reader =
      Install(thread.process, std::make_shared<PipeEnd>(thread, object, forth, back), flags);
  const IoResult writer =
      Install(thread.process, std::make_shared<PipeEnd>(thread, object, back, forth), flags);
  if (writer < 0) {
    thread.process.descriptors.erase(static_cast<int>(reader));
    return writer;
  }
  descriptors[0] = static_cast<int>(reader);
  descriptors[1] = static_cast<int>(writer);
  return 0;
}

void AddPipeCalls(CallTable& table) {
  table.Add(DETSIM_CALL(pipe),
            [](Thread& thread, int* ends) { return OpenPipe(thread, ends, 0, false); });
  table.Add(DETSIM_CALL(pipe2), [](Thread& thread, int* ends, int flags) {
    return OpenPipe(thread, ends, flags, false);
  });
  table.Add(DETSIM_CALL(eventfd2), [](Thread& thread, unsigned count, int flags) {
    return Install(
        thread.process,
        std::make_shared<EventCounter>(NewObject(thread), count, (flags & EFD_SEMAPHORE) != 0),
        flags);
  });
  table.Add(DETSIM_CALL(timerfd_create), [](Thread& thread, clockid_t clock, int flags) {
    return Install(thread.process, std::make_shared<Timer>(thread, clock), flags);
  });
  table.Add(DETSIM_CALL(timerfd_settime),
            [](Thread& thread, int descriptor, int flags, const itimerspec* to, itimerspec* old) {
              return With<Timer>(thread, descriptor, EINVAL, [&](Timer& timer) {
                return timer.Set(thread, (flags & TFD_TIMER_ABSTIME) != 0, *to, old);
              });
            });
  table.Add(DETSIM_CALL(timerfd_gettime), [](Thread& thread, int descriptor, itimerspec* setting) {
    return With<Timer>(thread, descriptor, EINVAL,
                       [&](Timer& it) { return *setting = it.Get(), 0; });
  });
}

}  // namespace detsim::internal::posix
