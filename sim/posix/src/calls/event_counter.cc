#include "calls/event_counter.h"

#include <sys/eventfd.h>

#include <algorithm>
#include <cstring>

#include "calls/system_calls.h"

namespace detsim::internal::posix {

IoResult EventCounter::Read(Thread& thread, std::span<char> buffer) {
  if (buffer.size() < sizeof count_) return -EINVAL;
  thread.Step(object_);
  if (const IoResult ended = Await(thread, POLLIN, blocks() ? kEndOfTime : 0)) return ended;
  const std::uint64_t taken = is_semaphore_ ? 1 : count_;
  count_ -= taken;
  ++reads_;
  WakePollers(node_);
  std::memcpy(buffer.data(), &taken, sizeof taken);
  return sizeof taken;
}

IoResult EventCounter::Write(Thread& thread, std::string_view bytes) {
  std::uint64_t added = 0;
  if (bytes.size() < sizeof added) return -EINVAL;
  std::memcpy(&added, bytes.data(), sizeof added);
  if (added > kMaxCount) return -EINVAL;
  thread.Step(object_);
  const IoResult ended = AwaitCondition(thread, "room to write in", blocks() ? kEndOfTime : 0,
                                        [&] { return added <= kMaxCount - count_; });
  if (ended != 0) return ended;
  Add(added);
  return sizeof added;
}

Polled EventCounter::Poll() {
  return {.events = (count_ > 0 ? POLLIN : 0U) | (count_ < kMaxCount ? POLLOUT : 0U),
          .arrivals = writes_,
          .openings = reads_};
}

void EventCounter::Add(std::uint64_t amount) {
  count_ += std::min(amount, kMaxCount - count_);
  ++writes_;
  WakePollers(node_);
}

void AddEventCalls(CallTable& table) {
  table.Add(SYS_eventfd2, [](Thread& thread, unsigned count, int flags) -> IoResult {
    if ((flags & ~(EFD_SEMAPHORE | EFD_NONBLOCK | EFD_CLOEXEC)) != 0) return -EINVAL;
    const bool is_semaphore = (flags & EFD_SEMAPHORE) != 0;
    return Install(thread.process, std::make_shared<EventCounter>(thread, count, is_semaphore),
                   flags);
  });
  table.Add(SYS_eventfd, [](Thread& thread, unsigned count) {
    return Install(thread.process, std::make_shared<EventCounter>(thread, count, false), 0);
  });
}

}  // namespace detsim::internal::posix
