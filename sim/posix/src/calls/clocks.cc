// Clocks and sleeps. The C library reads clocks without a system call, so those functions are
// replaced as well.

#include <sys/resource.h>
#include <sys/time.h>
#include <sys/times.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <ctime>

#include "absl/time/clock.h"
#include "calls/signals.h"
#include "calls/system_calls.h"
#include "core/loading.h"

namespace detsim::internal::posix {
namespace {

// A loop that waits for the clock must let time pass.
Duration SpinAndRead(Thread& thread, clockid_t clock) {
  thread.Spin(/*is_waiting=*/true);
  thread.TickClock();
  return thread.ReadClock(clock);
}

IoResult GetTime(Thread& thread, clockid_t clock, timespec* time) {
  if (!IsClock(clock)) return -EINVAL;
  *time = ToTimespec(SpinAndRead(thread, clock));
  return 0;
}

IoResult GetResolution(Thread& /*thread*/, clockid_t clock, timespec* resolution) {
  if (!IsClock(clock)) return -EINVAL;
  if (resolution != nullptr) *resolution = {0, 1};
  return 0;
}

IoResult GetTimeOfDay(Thread& thread, timeval* time, void* zone) {
  if (time != nullptr) *time = ToTimeval(SpinAndRead(thread, CLOCK_REALTIME));
  if (zone != nullptr) *static_cast<struct timezone*>(zone) = {};
  return 0;
}

IoResult GetSeconds(Thread& thread, time_t* seconds) {
  const time_t now = ToTimespec(SpinAndRead(thread, CLOCK_REALTIME)).tv_sec;
  if (seconds != nullptr) *seconds = now;
  return now;
}

IoResult SleepOnClock(Thread& thread, clockid_t clock, int flags, const timespec* time,
                      timespec* left) {
  if (!IsClock(clock)) return -EINVAL;
  if (clock == CLOCK_MONOTONIC_RAW || clock == CLOCK_REALTIME_COARSE ||
      clock == CLOCK_MONOTONIC_COARSE) {
    return -EOPNOTSUPP;
  }
  if (time == nullptr) return -EFAULT;
  if (!IsValidTimeout(time)) return -EINVAL;
  const bool absolute = (flags & TIMER_ABSTIME) != 0;
  const Duration length = ToDuration(*time);
  const Time deadline = absolute ? thread.DeadlineAt(clock, time) : thread.DeadlineIn(length);
  do {
    const Duration rest(deadline - thread.engine.scheduler.now());
    if (const IoResult ended = rest > Duration() ? Interruption(thread) : 0) {
      if (left != nullptr && !absolute) *left = ToTimespec(std::min(rest, length));
      return ended;
    }
  } while (!thread.SleepUntil(deadline));
  return 0;
}

IoResult SleepCancellably(Thread& thread, const timespec* time, timespec* left) {
  return thread.Cancellable([&] { return SleepOnClock(thread, CLOCK_MONOTONIC, 0, time, left); });
}

// On the program's side.
int WithErrno(IoResult result) {
  if (result < 0) errno = static_cast<int>(-result);
  return result < 0 ? -1 : 0;
}

}  // namespace

void AddClockCalls(CallTable& table) {
  table.Add(SYS_clock_gettime, GetTime);
  table.Add(SYS_clock_getres, GetResolution);
  table.Add(SYS_gettimeofday, GetTimeOfDay);
  table.Add(SYS_time, GetSeconds);
  table.Add(SYS_clock_nanosleep, SleepOnClock);
  table.Add(SYS_nanosleep, [](Thread& thread, const timespec* time, timespec* left) {
    return SleepOnClock(thread, CLOCK_MONOTONIC, 0, time, left);
  });
  table.Add(SYS_getrusage, [](Thread& thread, int who, rusage* usage) -> IoResult {
    if (who != RUSAGE_SELF && who != RUSAGE_THREAD && who != RUSAGE_CHILDREN) return -EINVAL;
    const clockid_t clock = who == RUSAGE_SELF ? CLOCK_PROCESS_CPUTIME_ID : CLOCK_THREAD_CPUTIME_ID;
    *usage = {};
    if (who != RUSAGE_CHILDREN) usage->ru_utime = ToTimeval(SpinAndRead(thread, clock));
    return 0;
  });
  table.Add(SYS_times, [](Thread& thread, tms* usage) -> IoResult {
    constexpr std::chrono::milliseconds kClockTick(10);
    const clock_t ticks = SpinAndRead(thread, CLOCK_PROCESS_CPUTIME_ID) / kClockTick;
    if (usage != nullptr) *usage = {.tms_utime = ticks};
    return thread.ReadClock(CLOCK_MONOTONIC) / kClockTick;
  });
  table.MarkCancellable({SYS_clock_nanosleep, SYS_nanosleep});
}

extern "C" {

int clock_gettime(clockid_t clock, timespec* time) noexcept {
  if (is_loading) return static_cast<int>(syscall(SYS_clock_gettime, clock, time));
  if (current_thread == nullptr) return DETSIM_REAL(clock_gettime)(clock, time);
  return WithErrno(DETSIM_ENTER(clock_gettime, GetTime(thread, clock, time)));
}

int clock_getres(clockid_t clock, timespec* resolution) noexcept {
  if (current_thread == nullptr) return DETSIM_REAL(clock_getres)(clock, resolution);
  return WithErrno(DETSIM_ENTER(clock_getres, GetResolution(thread, clock, resolution)));
}

int gettimeofday(timeval* time, void* zone) noexcept {
  if (is_loading) return static_cast<int>(syscall(SYS_gettimeofday, time, zone));
  return DETSIM_INTERPOSE(gettimeofday, (time, zone),
                          static_cast<int>(GetTimeOfDay(thread, time, zone)));
}

time_t time(time_t* seconds) noexcept {
  if (is_loading) return syscall(SYS_time, seconds);
  return DETSIM_INTERPOSE(time, (seconds), GetSeconds(thread, seconds));
}

int timespec_get(timespec* time, int base) noexcept {
  return DETSIM_INTERPOSE(timespec_get, (time, base),
                          (GetTime(thread, CLOCK_REALTIME, time), base == TIME_UTC ? base : 0));
}

// Programs that poll sleep so often that the trap is worth avoiding.
int nanosleep(const timespec* time, timespec* left) {
  if (current_thread == nullptr) return DETSIM_REAL(nanosleep)(time, left);
  return WithErrno(DETSIM_ENTER(nanosleep, SleepCancellably(thread, time, left)));
}

int usleep(useconds_t length) {
  if (current_thread == nullptr) return DETSIM_REAL(usleep)(length);
  const timespec time = ToTimespec(std::chrono::microseconds(length));
  return WithErrno(DETSIM_ENTER(usleep, SleepCancellably(thread, &time, nullptr)));
}

unsigned sleep(unsigned seconds) {
  if (current_thread == nullptr) return DETSIM_REAL(sleep)(seconds);
  timespec time = {.tv_sec = seconds};
  return WithErrno(DETSIM_ENTER(sleep, SleepCancellably(thread, &time, &time))) < 0 ? time.tv_sec
                                                                                    : 0;
}

}  // extern "C"

}  // namespace detsim::internal::posix

// Abseil's own extrapolates from the processor's cycle counter.
[[gnu::weak]] std::int64_t absl::GetCurrentTimeNanos() {
  timespec now = {};
  clock_gettime(CLOCK_REALTIME, &now);
  return detsim::internal::posix::ToDuration(now).count();
}
