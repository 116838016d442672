// poll, select and epoll. Each looks at its descriptors again whenever the node's pollers wake.

#include <sys/epoll.h>
#include <sys/select.h>

#include <algorithm>
#include <map>

#include "calls/descriptors.h"
#include "calls/files.h"
#include "calls/system_calls.h"

namespace detsim::internal::posix {
namespace {

constexpr std::uint32_t kAlwaysReported = POLLERR | POLLHUP;

// `look` counts what is ready, and lowers its argument to when that may change by itself.
IoResult AwaitReadiness(Thread& thread, Time deadline, absl::FunctionRef<IoResult(Time&)> look) {
  thread.Step(0);
  for (;;) {
    Time next = deadline;
    const IoResult ready = look(next);
    if (ready != 0) return ready;
    if (thread.engine.scheduler.now() >= deadline) {
      thread.Spin(/*is_waiting=*/true);
      return 0;
    }
    thread.WaitForEvents("an event in", next);
  }
}

Time DeadlineInMillis(const Thread& thread, int timeout) {
  return timeout < 0 ? kEndOfTime : thread.DeadlineIn(std::chrono::milliseconds(timeout));
}

IoResult PollUntil(Thread& thread, std::span<pollfd> watched, Time deadline) {
  if (watched.size() > kMaxDescriptors) return -EINVAL;
  return AwaitReadiness(thread, deadline, [&](Time& next) {
    for (pollfd& entry : watched) {
      const std::shared_ptr<Description> description = Find(thread, entry.fd);
      entry.revents = description == nullptr && entry.fd >= 0 ? POLLNVAL : 0;
      if (description == nullptr) continue;
      const Polled polled = description->Poll();
      const std::uint32_t events = polled.events |
                                   ((polled.events & POLLIN) != 0 ? POLLRDNORM : 0) |
                                   ((polled.events & POLLOUT) != 0 ? POLLWRNORM : 0);
      entry.revents = static_cast<std::int16_t>(events & (entry.events | kAlwaysReported));
      next = std::min(next, polled.next);
    }
    return std::ranges::count_if(watched, [](const pollfd& entry) { return entry.revents != 0; });
  });
}

IoResult Select(Thread& thread, int count, fd_set* reads, fd_set* writes, fd_set* urgent,
                timespec* timeout) {
  if (count < 0 || count > FD_SETSIZE) return -EINVAL;
  const auto has = [](fd_set* set, int number) { return set != nullptr && FD_ISSET(number, set); };
  std::vector<pollfd> watched;
  for (int number = 0; number < count; ++number) {
    const int events = (has(reads, number) ? POLLIN : 0) | (has(writes, number) ? POLLOUT : 0);
    if (events != 0) watched.push_back({number, static_cast<std::int16_t>(events)});
  }
  const Time deadline = thread.DeadlineIn(timeout);
  PollUntil(thread, watched, deadline);
  if (std::ranges::any_of(watched, [](const pollfd& it) { return it.revents == POLLNVAL; })) {
    return -EBADF;
  }
  IoResult ready = 0;
  for (const pollfd& entry : watched) {
    for (const auto& [set, event] : {std::pair(reads, POLLIN), std::pair(writes, POLLOUT)}) {
      if (!has(set, entry.fd)) continue;
      if ((entry.revents & (event | kAlwaysReported)) != 0) {
        ++ready;
      } else {
        FD_CLR(entry.fd, set);
      }
    }
  }
  for (int number = 0; urgent != nullptr && number < count; ++number) FD_CLR(number, urgent);
  if (timeout != nullptr) {
    *timeout = ToTimespec(Duration(std::max<Time>(deadline - thread.engine.scheduler.now(), 0)));
  }
  return ready;
}

class Epoll final : public Description {
 public:
  IoResult Control(Thread& thread, int operation, int descriptor, const epoll_event* event) {
    const std::shared_ptr<Description> target = Find(thread, descriptor);
    if (target == nullptr) return -EBADF;
    if (dynamic_cast<RegularFile*>(target.get()) != nullptr) return -EPERM;
    const auto* const inner = dynamic_cast<Epoll*>(target.get());
    if (inner == this || (inner != nullptr && inner->watches_epoll_)) return -ELOOP;
    const auto found = interests_.find(descriptor);
    const bool present = found != interests_.end() && found->second.target.lock() == target;
    if (present == (operation == EPOLL_CTL_ADD)) return present ? -EEXIST : -ENOENT;
    if (operation == EPOLL_CTL_DEL) return interests_.erase(found), 0;
    interests_[descriptor] = {target, event->events | kAlwaysReported, event->data.u64};
    watches_epoll_ = watches_epoll_ || inner != nullptr;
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
      if (polled.events == 0) continue;
      events[count++] = {polled.events, {.u64 = interest.data}};
      if ((interest.events & EPOLLET) != 0) interest.reported = polled.changes;
      if ((interest.events & EPOLLONESHOT) != 0) interest.events = 0;
      last_reported_ = entry->first;
    }
    return static_cast<IoResult>(count);
  }

  Polled Poll() override {
    Polled all;
    for (const auto& [descriptor, interest] : interests_) {
      const Polled polled = interest.Poll();
      if (polled.events != 0) all.events = POLLIN;
      all.changes += polled.changes;
      all.next = std::min(all.next, polled.next);
    }
    return all;
  }

 private:
  struct Interest {
    // With only the events that are due to be reported.
    Polled Poll() const {
      const std::shared_ptr<Description> description = target.lock();
      Polled polled = description != nullptr ? description->Poll() : Polled();
      polled.events &= reported == polled.changes ? 0 : events;
      return polled;
    }

    std::weak_ptr<Description> target;
    std::uint32_t events;
    std::uint64_t data;
    std::optional<std::uint64_t> reported;  // The last edge.
  };

  std::map<int, Interest> interests_;
  int last_reported_ = -1;
  bool watches_epoll_ = false;
};

IoResult AwaitEpoll(Thread& thread, int descriptor, epoll_event* events, int most, Time deadline) {
  if (most <= 0) return -EINVAL;
  return With<Epoll>(thread, descriptor, EINVAL, [&](Epoll& epoll) {
    return AwaitReadiness(thread, deadline, [&](Time& next) {
      return epoll.Collect({events, static_cast<std::size_t>(most)}, next);
    });
  });
}

}  // namespace

void AddPollCalls(CallTable& table) {
  table.Add(SYS_poll, [](Thread& thread, pollfd* watched, nfds_t count, int timeout) {
    return PollUntil(thread, {watched, count}, DeadlineInMillis(thread, timeout));
  });
  table.Add(SYS_ppoll, [](Thread& thread, pollfd* watched, nfds_t count, timespec* time) {
    return PollUntil(thread, {watched, count}, thread.DeadlineIn(time));
  });
  table.Add(SYS_pselect6, Select);
  table.Add(SYS_epoll_create,
            [](Thread& thread) { return Install(thread.process, std::make_shared<Epoll>(), 0); });
  table.Add(SYS_epoll_create1, [](Thread& thread, int flags) {
    return Install(thread.process, std::make_shared<Epoll>(), flags);
  });
  table.Add(SYS_epoll_ctl, [](Thread& thread, int descriptor, int operation, int target,
                              const epoll_event* event) {
    return With<Epoll>(thread, descriptor, EINVAL, [&](Epoll& epoll) {
      return epoll.Control(thread, operation, target, event);
    });
  });
  table.AddEach({SYS_epoll_wait, SYS_epoll_pwait}, [](Thread& thread, int descriptor,
                                                      epoll_event* events, int most, int timeout) {
    return AwaitEpoll(thread, descriptor, events, most, DeadlineInMillis(thread, timeout));
  });
  table.Add(SYS_epoll_pwait2,
            [](Thread& thread, int descriptor, epoll_event* events, int most, timespec* time) {
              return AwaitEpoll(thread, descriptor, events, most, thread.DeadlineIn(time));
            });
  table.MarkCancellable(
      {SYS_poll, SYS_ppoll, SYS_pselect6, SYS_epoll_wait, SYS_epoll_pwait, SYS_epoll_pwait2});
}

}  // namespace detsim::internal::posix
