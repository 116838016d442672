// poll, select and epoll. Each looks at its descriptors again whenever the node's pollers wake.

#include <sys/epoll.h>
#include <sys/select.h>

#include <algorithm>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "calls/descriptors.h"
#include "calls/resource_limits.h"
#include "calls/signals.h"
#include "calls/system_calls.h"

namespace detsim::internal::posix {
namespace {

constexpr std::uint32_t kAlwaysReported = POLLERR | POLLHUP;

// Gives only the events that were asked for.
Polled PollFor(Description& description, std::uint32_t wanted) {
  Polled polled = description.Poll();
  if ((polled.events & POLLIN) != 0) polled.events |= POLLRDNORM;
  if ((polled.events & POLLOUT) != 0) polled.events |= POLLWRNORM;
  polled.events &= wanted;
  return polled;
}

// `look` counts what is ready, and lowers its argument to when that may change by itself.
IoResult AwaitReadiness(Thread& thread, Time deadline, const SignalSet* mask,
                        absl::FunctionRef<IoResult(Time&)> look) {
  thread.Step(0);
  return WithSignalMask(thread, mask, [&]() -> IoResult {
    for (;;) {
      Time next = deadline;
      const IoResult ready = look(next);
      if (ready != 0) return ready;
      if (thread.process.signals.DueFor(thread) != 0) return -EINTR;
      if (thread.engine.scheduler.now() >= deadline) return thread.Spin(/*is_waiting=*/true), 0;
      if (const IoResult ended = Interruption(thread)) return ended;
      thread.WaitForEvents("an event in", next);
    }
  });
}

Time DeadlineInMillis(const Thread& thread, int timeout) {
  return timeout < 0 ? kEndOfTime : thread.DeadlineIn(std::chrono::milliseconds(timeout));
}

IoResult PollUntil(Thread& thread, std::span<pollfd> watched, Time deadline,
                   const SignalSet* mask) {
  if (watched.size() > LimitOf(thread.process, RLIMIT_NOFILE).rlim_cur) return -EINVAL;
  return AwaitReadiness(thread, deadline, mask, [&](Time& next) {
    for (pollfd& entry : watched) {
      const std::shared_ptr<Description> description = Find(thread, entry.fd);
      entry.revents = description == nullptr && entry.fd >= 0 ? POLLNVAL : 0;
      if (description == nullptr) continue;
      const Polled polled = PollFor(*description, entry.events | kAlwaysReported);
      entry.revents = static_cast<std::int16_t>(polled.events);
      next = std::min(next, polled.next);
    }
    return std::ranges::count_if(watched, [](const pollfd& entry) { return entry.revents != 0; });
  });
}

// A descriptor in one of select's sets, which may be longer than an fd_set.
struct Selected {
  std::uint64_t* word;
  int descriptor;
  std::uint32_t events;
  bool is_ready = false;
};

IoResult Select(Thread& thread, int count, std::uint64_t* reads, std::uint64_t* writes,
                std::uint64_t* urgent, timespec* timeout, const SignalSet* const* mask) {
  if (count < 0 || !IsValidTimeout(timeout)) return -EINVAL;
  // Programs pass the limit on descriptors, and Linux looks no further than its table.
  const auto& open = thread.process.descriptors;
  count = std::min(count, std::max(FD_SETSIZE, open.empty() ? 0 : open.rbegin()->first + 1));
  const std::pair<std::uint64_t*, std::uint32_t> sets[] = {
      {reads, POLLIN | POLLHUP | POLLERR}, {writes, POLLOUT | POLLERR}, {urgent, POLLPRI}};
  std::vector<Selected> watched;
  for (const auto& [set, events] : sets) {
    for (int number = 0; set != nullptr && number < count; ++number) {
      if ((set[number / 64] >> number % 64 & 1) == 0) continue;
      if (Find(thread, number) == nullptr) return -EBADF;
      watched.push_back({&set[number / 64], number, events});
    }
  }
  const Time deadline = thread.DeadlineIn(timeout);
  const IoResult ready = AwaitReadiness(thread, deadline, mask ? *mask : nullptr, [&](Time& next) {
    for (Selected& it : watched) {
      const std::shared_ptr<Description> description = Find(thread, it.descriptor);
      const Polled polled = description ? PollFor(*description, it.events) : Polled{POLLNVAL};
      it.is_ready = polled.events != 0;
      next = std::min(next, polled.next);
    }
    return std::ranges::count(watched, true, &Selected::is_ready);
  });
  if (timeout != nullptr) {
    const Duration left(std::max<Time>(deadline - thread.engine.scheduler.now(), 0));
    *timeout = ToTimespec(std::min(left, ToDuration(*timeout)));
  }
  if (ready < 0) return ready;
  for (const auto& [set, events] : sets) {
    if (set != nullptr) std::fill_n(set, (count + 63) / 64, 0);
  }
  for (const Selected& it : watched) *it.word |= std::uint64_t{it.is_ready} << it.descriptor % 64;
  return ready;
}

IoResult SelectWithMicroseconds(Thread& thread, int count, std::uint64_t* reads,
                                std::uint64_t* writes, std::uint64_t* urgent, timeval* timeout) {
  timespec exact = timeout != nullptr ? ToTimespec(*timeout) : timespec{};
  const IoResult result =
      Select(thread, count, reads, writes, urgent, timeout != nullptr ? &exact : nullptr, nullptr);
  if (timeout != nullptr && result != -EINVAL) *timeout = ToTimeval(ToDuration(exact));
  return result;
}

class Epoll final : public Description {
 public:
  IoResult Change(Thread& thread, int operation, int descriptor, const epoll_event* event) {
    if (operation != EPOLL_CTL_DEL && event == nullptr) return -EFAULT;
    const std::shared_ptr<Description> target = Find(thread, descriptor);
    if (target == nullptr) return -EBADF;
    if (!target->SupportsEpoll()) return -EPERM;
    if (target.get() == this || operation < EPOLL_CTL_ADD || operation > EPOLL_CTL_MOD)
      return -EINVAL;
    const Key key = {descriptor, target->serial};
    const auto found = interests_.find(key);
    const bool present = found != interests_.end();
    if (operation == EPOLL_CTL_DEL) return present ? (interests_.erase(found), 0) : -ENOENT;
    const auto* const inner = dynamic_cast<Epoll*>(target.get());
    if ((event->events & EPOLLEXCLUSIVE) != 0 &&
        (operation == EPOLL_CTL_MOD || inner != nullptr || (event->events & EPOLLONESHOT) != 0)) {
      return -EINVAL;
    }
    if (present == (operation == EPOLL_CTL_ADD)) return present ? -EEXIST : -ENOENT;
    if (present && (found->second.events & EPOLLEXCLUSIVE) != 0) return -EINVAL;
    if (inner != nullptr && inner->LeadsBackOrTooDeep(*this, 1)) return -ELOOP;
    interests_[key] = {target, event->events | kAlwaysReported, event->data.u64};
    ++changes_;
    WakePollers(thread.node);
    return 0;
  }

  // Starts after the last descriptor that it reported, so that none starves.
  IoResult Collect(std::span<epoll_event> events, Time& next) {
    std::erase_if(interests_, [](const auto& entry) { return entry.second.target.expired(); });
    std::size_t count = 0;
    auto entry = interests_.upper_bound(last_reported_);
    for (std::size_t left = interests_.size(); left > 0 && count < events.size(); --left, ++entry) {
      if (entry == interests_.end()) entry = interests_.begin();
      Interest& interest = entry->second;
      const Polled polled = interest.Poll();
      next = std::min(next, polled.next);
      if ((interest.events & EPOLLET) != 0) interest.reported = polled.changes;
      if (polled.events == 0) continue;
      events[count++] = {polled.events, {.u64 = interest.data}};
      if ((interest.events & EPOLLONESHOT) != 0) interest.events = 0;
      last_reported_ = entry->first;
    }
    return static_cast<IoResult>(count);
  }

  Polled Poll() override {
    Polled all = {.changes = changes_};
    for (const auto& [key, interest] : interests_) {
      const Polled polled = interest.Poll();
      if (polled.events != 0) all.events = POLLIN;
      all.changes += polled.changes;
      all.next = std::min(all.next, polled.next);
    }
    return all;
  }

 private:
  // A descriptor and the serial of its description, which stays watched until its last is closed.
  using Key = std::pair<int, std::uint64_t>;

  struct Interest {
    // With only the events that are due to be reported, and all edges that concern it as `changes`.
    Polled Poll() const {
      const std::shared_ptr<Description> description = target.lock();
      Polled polled = description != nullptr ? PollFor(*description, events) : Polled();
      if ((events & (EPOLLIN | EPOLLRDNORM)) != 0) polled.changes += polled.arrivals;
      if ((events & (EPOLLOUT | EPOLLWRNORM)) != 0) polled.changes += polled.openings;
      if (reported == polled.changes) polled.events = 0;
      return polled;
    }

    std::weak_ptr<Description> target;
    std::uint32_t events;
    std::uint64_t data;
    std::optional<std::uint64_t> reported;  // The last edge.
  };

  bool LeadsBackOrTooDeep(const Epoll& outer, int depth) const {
    constexpr int kDeepestNesting = 4;
    if (this == &outer || depth > kDeepestNesting) return true;
    return std::ranges::any_of(interests_, [&](const auto& entry) {
      const auto inner = std::dynamic_pointer_cast<Epoll>(entry.second.target.lock());
      return inner != nullptr && inner->LeadsBackOrTooDeep(outer, depth + 1);
    });
  }

  std::map<Key, Interest> interests_;
  Key last_reported_ = {-1, 0};
  std::uint64_t changes_ = 0;
};

IoResult AwaitEpoll(Thread& thread, int descriptor, epoll_event* events, int most, Time deadline,
                    const SignalSet* mask) {
  if (most <= 0) return -EINVAL;
  return With<Epoll>(thread, descriptor, EINVAL, [&](Epoll& epoll) {
    return AwaitReadiness(thread, deadline, mask, [&](Time& next) {
      return epoll.Collect({events, static_cast<std::size_t>(most)}, next);
    });
  });
}

IoResult OpenEpoll(Thread& thread, int flags) {
  if ((flags & ~EPOLL_CLOEXEC) != 0) return -EINVAL;
  return Install(thread.process, std::make_shared<Epoll>(), flags);
}

}  // namespace

void AddPollCalls(CallTable& table) {
  table.Add(SYS_poll, [](Thread& thread, pollfd* watched, nfds_t count, int timeout) {
    return PollUntil(thread, {watched, count}, DeadlineInMillis(thread, timeout), nullptr);
  });
  table.Add(SYS_ppoll,
            [](Thread& thread, pollfd* watched, nfds_t count, timespec* time, SignalSet* mask) {
              if (!IsValidTimeout(time)) return IoResult{-EINVAL};
              return PollUntil(thread, {watched, count}, thread.DeadlineIn(time), mask);
            });
  table.Add(SYS_pselect6, Select);
  table.Add(SYS_select, SelectWithMicroseconds);
  table.Add(SYS_epoll_create1, OpenEpoll);
  table.Add(SYS_epoll_create,
            [](Thread& thread, int size) { return size > 0 ? OpenEpoll(thread, 0) : -EINVAL; });
  table.Add(SYS_epoll_ctl, [](Thread& thread, int descriptor, int operation, int target,
                              const epoll_event* event) {
    return With<Epoll>(thread, descriptor, EINVAL, [&](Epoll& epoll) {
      return epoll.Change(thread, operation, target, event);
    });
  });
  table.Add(SYS_epoll_wait, [](Thread& thread, int epoll, epoll_event* events, int most, int time) {
    return AwaitEpoll(thread, epoll, events, most, DeadlineInMillis(thread, time), nullptr);
  });
  table.Add(SYS_epoll_pwait, [](Thread& thread, int epoll, epoll_event* events, int most, int time,
                                SignalSet* mask) {
    return AwaitEpoll(thread, epoll, events, most, DeadlineInMillis(thread, time), mask);
  });
  table.Add(SYS_epoll_pwait2, [](Thread& thread, int epoll, epoll_event* events, int most,
                                 timespec* time, SignalSet* mask) {
    if (!IsValidTimeout(time)) return IoResult{-EINVAL};
    return AwaitEpoll(thread, epoll, events, most, thread.DeadlineIn(time), mask);
  });
  table.MarkCancellable({SYS_poll, SYS_ppoll, SYS_select, SYS_pselect6, SYS_epoll_wait,
                         SYS_epoll_pwait, SYS_epoll_pwait2});
}

}  // namespace detsim::internal::posix
