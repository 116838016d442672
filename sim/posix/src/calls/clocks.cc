// Clocks and sleeps. The C library reads clocks without a system call, so those functions are
// replaced as well.

#include <sys/resource.h>
#include <sys/time.h>
#include <sys/times.h>
#include <unistd.h>

#include <cerrno>
#include <ctime>

#include "absl/time/clock.h"
#include "calls/system_calls.h"

namespace detsim::internal::posix {
namespace {

// A loop that waits for the clock must let time pass.
Duration SpinAndRead(Thread& thread, clockid_t clock) {
  thread.Spin(/*is_waiting=*/true);
  return thread.ReadClock(clock);
}

IoResult GetTime(Thread& thread, clockid_t clock, timespec* time) {
  *time = ToTimespec(SpinAndRead(thread, clock));
  return 0;
}

IoResult GetResolution(Thread& /*thread*/, clockid_t /*clock*/, timespec* resolution) {
  if (resolution != nullptr) *resolution = {0, 1};
  return 0;
}

timeval ToTimeval(Duration duration) {
  const timespec time = ToTimespec(duration);
  return {time.tv_sec, time.tv_nsec / 1000};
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

IoResult SleepOnClock(Thread& thread, clockid_t clock, int flags, const timespec* time) {
  if (!IsValid(*time) || time->tv_sec < 0) return -EINVAL;
  thread.SleepUntil((flags & TIMER_ABSTIME) != 0 ? thread.DeadlineAt(clock, time)
                                                 : thread.DeadlineIn(time));
  return 0;
}

IoResult SleepCancellably(Thread& thread, timespec time) {
  return thread.Cancellable([&] { return SleepOnClock(thread, CLOCK_MONOTONIC, 0, &time); });
}

}  // namespace

void AddClockCalls(CallTable& table) {
  table.Add(SYS_clock_gettime, GetTime);
  table.Add(SYS_clock_getres, GetResolution);
  table.Add(SYS_gettimeofday, GetTimeOfDay);
  table.Add(SYS_time, GetSeconds);
  table.Add(SYS_clock_nanosleep, SleepOnClock);
  table.Add(SYS_nanosleep, [](Thread& thread, const timespec* time) {
    return SleepOnClock(thread, CLOCK_MONOTONIC, 0, time);
  });
  table.Add(SYS_getrusage, [](Thread& thread, int /*who*/, rusage* usage) -> IoResult {
    *usage = {.ru_utime = ToTimeval(SpinAndRead(thread, CLOCK_PROCESS_CPUTIME_ID))};
    return 0;
  });
  table.Add(SYS_times, [](Thread& thread, tms* usage) -> IoResult {
    constexpr std::chrono::milliseconds kClockTick(10);
    const clock_t ticks = SpinAndRead(thread, CLOCK_PROCESS_CPUTIME_ID) / kClockTick;
    if (usage != nullptr) *usage = {.tms_utime = ticks};
    return ticks;
  });
  table.MarkCancellable({SYS_clock_nanosleep, SYS_nanosleep});
}

extern "C" {

int clock_gettime(clockid_t clock, timespec* time) noexcept {
  return DETSIM_INTERPOSE(clock_gettime, (clock, time),
                          static_cast<int>(GetTime(thread, clock, time)));
}

int clock_getres(clockid_t clock, timespec* resolution) noexcept {
  return DETSIM_INTERPOSE(clock_getres, (clock, resolution),
                          static_cast<int>(GetResolution(thread, clock, resolution)));
}

int gettimeofday(timeval* time, void* zone) noexcept {
  return DETSIM_INTERPOSE(gettimeofday, (time, zone),
                          static_cast<int>(GetTimeOfDay(thread, time, zone)));
}

time_t time(time_t* seconds) noexcept {
  return DETSIM_INTERPOSE(time, (seconds), GetSeconds(thread, seconds));
}

int timespec_get(timespec* time, int base) noexcept {
  return DETSIM_INTERPOSE(timespec_get, (time, base),
                          (GetTime(thread, CLOCK_REALTIME, time), base == TIME_UTC ? base : 0));
}

// Programs that poll sleep so often that the trap is worth avoiding.
int nanosleep(const timespec* time, timespec* left) {
  if (current_thread == nullptr) return DETSIM_REAL(nanosleep)(time, left);
  const IoResult result = DETSIM_ENTER(nanosleep, SleepCancellably(thread, *time));
  if (result < 0) errno = static_cast<int>(-result);
  return result < 0 ? -1 : 0;
}

int usleep(useconds_t length) {
  return DETSIM_INTERPOSE(
      usleep, (length),
      (SleepCancellably(thread, ToTimespec(std::chrono::microseconds(length))), 0));
}

unsigned sleep(unsigned seconds) {
  return DETSIM_INTERPOSE(sleep, (seconds), (SleepCancellably(thread, {.tv_sec = seconds}), 0U));
}

}  // extern "C"

}  // namespace detsim::internal::posix

// Abseil's own extrapolates from the processor's cycle counter.
[[gnu::weak]] std::int64_t absl::GetCurrentTimeNanos() {
  timespec now = {};
  clock_gettime(CLOCK_REALTIME, &now);
  return detsim::internal::posix::ToDuration(now).count();
}
