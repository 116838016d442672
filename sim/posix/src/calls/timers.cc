// Timers: those that are read from a descriptor, and those that send a signal.

#include <sys/time.h>
#include <sys/timerfd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstring>
#include <map>

#include "calls/descriptors.h"
#include "calls/system_calls.h"

namespace detsim::internal::posix {
namespace {

// When a timer expires. Work takes no time, so one of processor time stands still.
class Countdown {
 public:
  Countdown(Process& process, clockid_t clock) : process_(process), clock_(clock) {}

  Time due() const { return process_.node.clock.TrueTimeOf(due_); }

  // Moves past the expirations so far, and counts them.
  std::uint64_t CatchUp() {
    const Instant now = process_.node.env.Now();
    if (now < due_) return 0;
    const std::int64_t missed = period_ == Duration() ? 0 : (now - due_) / period_;
    due_ = period_ == Duration() ? kNever : After(due_ + missed * period_, period_);
    return missed + 1;
  }

  itimerspec Get() const {
    if (IsProcessorClock(clock_)) return {ToTimespec(period_), ToTimespec(standing_at_)};
    Countdown current = *this;
    current.CatchUp();
    if (current.due_ == kNever) return {ToTimespec(period_), {}};
    return {ToTimespec(period_), ToTimespec(std::max(current.due_ - Reading(), Duration(1)))};
  }

  void Set(const Thread& thread, bool absolute, const itimerspec& setting) {
    const Duration value = ToDuration(setting.it_value);
    const Duration wait = absolute ? value - thread.ReadClock(clock_) : value;
    due_ = wait > Duration() ? After(Reading(), wait) : process_.node.env.Now() + wait;
    if (value == Duration() || IsProcessorClock(clock_)) due_ = kNever;
    standing_at_ = value == Duration() ? value : std::max(wait, Duration(1));
    period_ = ToDuration(setting.it_interval);
  }

 private:
  Instant Reading() const { return process_.node.clock.Monotonic(process_.layer.ClockTime()); }

  Process& process_;
  const clockid_t clock_;
  Instant due_ = kNever;
  Duration period_{};
  Duration standing_at_{};
};

bool IsValidSetting(const itimerspec& setting) {
  return IsValidTimeout(&setting.it_value) && IsValidTimeout(&setting.it_interval);
}

// It needs no event of its own: those that wait for it set their deadlines by Polled::next.
class TimerFile final : public Description {
 public:
  TimerFile(Thread& thread, clockid_t clock)
      : object_(NewObject(thread)), countdown_(thread.process, clock) {}

  IoResult Read(Thread& thread, std::span<char> buffer) override {
    if (buffer.size() < sizeof unread_) return -EINVAL;
    thread.Step(object_);
    if (const IoResult ended = Await(thread, POLLIN, blocks() ? kEndOfTime : 0)) return ended;
    std::memcpy(buffer.data(), &unread_, sizeof unread_);
    unread_ = 0;
    return sizeof unread_;
  }

  Polled Poll() override {
    const std::uint64_t expired = countdown_.CatchUp();
    if (unread_ == 0 && expired > 0) ++arrivals_;
    unread_ += expired;
    return {.events = unread_ > 0 ? POLLIN : 0U,
            .next = unread_ > 0 ? kEndOfTime : countdown_.due(),
            .arrivals = arrivals_};
  }

  itimerspec Get() const { return countdown_.Get(); }

  IoResult Set(Thread& thread, bool absolute, itimerspec setting, itimerspec* old) {
    thread.Step(object_);
    if (old != nullptr) *old = Get();
    countdown_.Set(thread, absolute, setting);
    unread_ = 0;
    WakePollers(thread.node);
    return 0;
  }

 private:
  const ObjectId object_;
  Countdown countdown_;
  std::uint64_t unread_ = 0;
  std::uint64_t arrivals_ = 0;
};

// As on Linux, it has one signal pending at most, and runs on only once that has been taken. So a
// timer whose signal is blocked or ignored cannot keep a run alive.
class SignalTimer : public std::enable_shared_from_this<SignalTimer> {
 public:
  // `target` is a thread's id, or 0 for the process. It sends nothing if `info` names no signal.
  SignalTimer(Process& process, clockid_t clock, const siginfo_t& info, int target)
      : process_(process), countdown_(process, clock), info_(info), target_(target) {}

  itimerspec Get() const { return countdown_.Get(); }
  int overruns() const { return overruns_; }

  void Set(Thread& thread, bool absolute, const itimerspec& setting) {
    countdown_.Set(thread, absolute, setting);
    overruns_ = 0;
    // The loop `while (!expired) {}` must let time pass.
    if (countdown_.due() < kEndOfTime) thread.layer.WatchForSpinLoops();
    Schedule();
  }

 private:
  void Schedule() {
    if (is_pending_ || info_.si_signo == 0 || countdown_.due() >= scheduled_) return;
    Scheduler& scheduler = process_.layer.engine.scheduler;
    scheduled_ = std::max(countdown_.due(), scheduler.now());
    scheduler.At(scheduled_, [weak = weak_from_this(), time = scheduled_] {
      if (const auto timer = weak.lock(); timer && timer->scheduled_ == time) timer->Expire();
    });
  }

  void Expire() {
    scheduled_ = kEndOfTime;
    const std::uint64_t expired = countdown_.CatchUp();
    if (expired == 0) return Schedule();
    const auto target = process_.signals.threads().find(target_);
    if (target_ != 0 && target == process_.signals.threads().end()) return;
    is_pending_ = true;
    const auto on_taken = [weak = weak_from_this(), expired](siginfo_t& info) {
      if (const auto timer = weak.lock()) timer->OnTaken(expired, info);
    };
    process_.signals.Send({info_, target_ != 0 ? target->second : nullptr, on_taken});
  }

  void OnTaken(std::uint64_t expired, siginfo_t& info) {
    is_pending_ = false;
    overruns_ =
        static_cast<int>(std::min<std::uint64_t>(expired - 1 + countdown_.CatchUp(), INT_MAX));
    if (info.si_code == SI_TIMER) info.si_overrun = overruns_;
    Schedule();
  }

  Process& process_;
  Countdown countdown_;
  const siginfo_t info_;
  const int target_;
  Time scheduled_ = kEndOfTime;  // Of the callback that counts.
  bool is_pending_ = false;
  int overruns_ = 0;
};

struct SignalTimers {
  std::array<std::shared_ptr<SignalTimer>, ITIMER_PROF + 1> alarms;
  std::map<int, std::shared_ptr<SignalTimer>> by_id;
  int made = 0;
};

SignalTimer& AlarmOf(Process& process, int which = ITIMER_REAL) {
  std::shared_ptr<SignalTimer>& alarm = process.StateOf<SignalTimers>().alarms[which];
  const clockid_t clock = which == ITIMER_REAL ? CLOCK_MONOTONIC : CLOCK_PROCESS_CPUTIME_ID;
  siginfo_t info = {};
  info.si_signo = SIGALRM;
  info.si_code = SI_KERNEL;
  if (alarm == nullptr) alarm = std::make_shared<SignalTimer>(process, clock, info, 0);
  return *alarm;
}

IoResult SetAlarm(Thread& thread, unsigned seconds) {
  const timespec left = AlarmOf(thread.process).Get().it_value;
  AlarmOf(thread.process).Set(thread, /*absolute=*/false, {.it_value = {.tv_sec = seconds}});
  // To the nearest second, but never 0 for an alarm that was set.
  return left.tv_sec + (left.tv_nsec >= (left.tv_sec == 0 ? 1 : 500'000'000) ? 1 : 0);
}

IoResult GetIntervalTimer(Thread& thread, int which, itimerval* setting) {
  if (which != ITIMER_REAL && which != ITIMER_VIRTUAL && which != ITIMER_PROF) return -EINVAL;
  const itimerspec exact = AlarmOf(thread.process, which).Get();
  const auto round_up = [](const timespec& time) {
    return ToTimeval(std::chrono::ceil<std::chrono::microseconds>(ToDuration(time)));
  };
  if (setting != nullptr) *setting = {round_up(exact.it_interval), round_up(exact.it_value)};
  return 0;
}

IoResult SetIntervalTimer(Thread& thread, int which, const itimerval* setting, itimerval* old) {
  const itimerval given = setting != nullptr ? *setting : itimerval{};
  itimerspec exact = {ToTimespec(given.it_interval), ToTimespec(given.it_value)};
  if (!IsValidSetting(exact)) return -EINVAL;
  if (const IoResult result = GetIntervalTimer(thread, which, old); result < 0) return result;
  if (ToDuration(exact.it_value) == Duration()) exact = {};
  AlarmOf(thread.process, which).Set(thread, /*absolute=*/false, exact);
  return 0;
}

bool IsTimerClock(clockid_t clock) {
  return clock == CLOCK_REALTIME || clock == CLOCK_MONOTONIC || clock == CLOCK_BOOTTIME;
}

IoResult CreateTimer(Thread& thread, clockid_t clock, const sigevent* given, int* id) {
  if (!IsClock(clock)) return -EINVAL;
  if (!IsTimerClock(clock) && clock != CLOCK_TAI && !IsProcessorClock(clock)) return -EOPNOTSUPP;
  auto& timers = thread.process.StateOf<SignalTimers>();
  const sigevent usual = {{.sival_int = timers.made}, SIGALRM, SIGEV_SIGNAL};
  const sigevent& event = given != nullptr ? *given : usual;
  const int how = event.sigev_notify;
  if (how != SIGEV_NONE && how != SIGEV_SIGNAL && how != SIGEV_THREAD_ID) return -EINVAL;
  if (how != SIGEV_NONE && !IsSignal(event.sigev_signo)) return -EINVAL;
  const int target = how == SIGEV_THREAD_ID ? event._sigev_un._tid : 0;
  if (how == SIGEV_THREAD_ID && !thread.process.signals.threads().contains(target)) return -EINVAL;
  siginfo_t info = {};
  info.si_signo = how == SIGEV_NONE ? 0 : event.sigev_signo;
  info.si_code = SI_TIMER;
  info.si_timerid = *id = timers.made++;
  info.si_value = event.sigev_value;
  timers.by_id[*id] = std::make_shared<SignalTimer>(thread.process, clock, info, target);
  return 0;
}

template <class Work>
IoResult WithTimer(Thread& thread, int id, Work work) {
  auto& timers = thread.process.StateOf<SignalTimers>().by_id;
  const auto found = timers.find(id);
  return found != timers.end() ? work(*found->second) : -EINVAL;
}

IoResult SetTimer(Thread& thread, int id, int flags, const itimerspec* setting, itimerspec* old) {
  if (setting == nullptr || !IsValidSetting(*setting)) return -EINVAL;
  const itimerspec given = *setting;
  return WithTimer(thread, id, [&](SignalTimer& timer) {
    if (old != nullptr) *old = timer.Get();
    timer.Set(thread, (flags & TIMER_ABSTIME) != 0, given);
    return 0;
  });
}

IoResult SetTimerFile(Thread& thread, int descriptor, int flags, const itimerspec* setting,
                      itimerspec* old) {
  if (setting == nullptr) return -EFAULT;
  if ((flags & ~(TFD_TIMER_ABSTIME | TFD_TIMER_CANCEL_ON_SET)) != 0 || !IsValidSetting(*setting)) {
    return -EINVAL;
  }
  return With<TimerFile>(thread, descriptor, EINVAL, [&](TimerFile& timer) {
    return timer.Set(thread, (flags & TFD_TIMER_ABSTIME) != 0, *setting, old);
  });
}

}  // namespace

// A loop that reads a timer until it runs out must let time pass.
void AddTimerCalls(CallTable& table) {
  table.Add(SYS_alarm, SetAlarm);
  table.Add(SYS_setitimer, SetIntervalTimer);
  table.Add(SYS_getitimer, [](Thread& thread, int which, itimerval* setting) {
    thread.Spin(/*is_waiting=*/true);
    return GetIntervalTimer(thread, which, setting);
  });
  table.Add(SYS_timer_create, CreateTimer);
  table.Add(SYS_timer_settime, SetTimer);
  table.Add(SYS_timer_gettime, [](Thread& thread, int id, itimerspec* setting) {
    thread.Spin(/*is_waiting=*/true);
    return WithTimer(thread, id, [&](SignalTimer& it) { return *setting = it.Get(), 0; });
  });
  table.Add(SYS_timer_getoverrun, [](Thread& thread, int id) {
    return WithTimer(thread, id, [](SignalTimer& it) { return it.overruns(); });
  });
  table.Add(SYS_timer_delete, [](Thread& thread, int id) -> IoResult {
    return thread.process.StateOf<SignalTimers>().by_id.erase(id) != 0 ? 0 : -EINVAL;
  });
  table.Add(SYS_timerfd_create, [](Thread& thread, clockid_t clock, int flags) -> IoResult {
    if (!IsTimerClock(clock) || (flags & ~(TFD_NONBLOCK | TFD_CLOEXEC)) != 0) return -EINVAL;
    return Install(thread.process, std::make_shared<TimerFile>(thread, clock), flags);
  });
  table.Add(SYS_timerfd_settime, SetTimerFile);
  table.Add(SYS_timerfd_gettime, [](Thread& thread, int descriptor, itimerspec* setting) {
    thread.Spin(/*is_waiting=*/true);
    return With<TimerFile>(thread, descriptor, EINVAL,
                           [&](TimerFile& it) { return *setting = it.Get(), 0; });
  });
}

}  // namespace detsim::internal::posix
