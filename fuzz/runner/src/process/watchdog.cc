#include "detsim/internal/process/watchdog.h"

#include <sys/resource.h>
#include <sys/wait.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <ctime>
#include <utility>

#include "detsim/internal/controls.h"
#include "detsim/internal/process/crash_record.h"
#include "detsim/internal/process/forks.h"

namespace detsim::runner {
namespace {

constexpr Duration kLongestCpuTick = std::chrono::milliseconds(100);

// On a busy machine, a child may get no processor for some time.
constexpr Duration kShortestFatalSilence = std::chrono::seconds(2);

// Counts the ticks of one timer for which the run has not taken a step.
struct StallCounter {
  int Tick(std::uint64_t run_now) {
    const std::uint64_t step_now = internal::CurrentStep();
    ticks = run == run_now && step == step_now ? ticks + 1 : 0;
    run = run_now;
    step = step_now;
    return ticks;
  }

  std::uint64_t run = 0;
  std::uint64_t step = 0;
  int ticks = 0;
};

// All that the signal handler knows.
struct Watchdog {
  Heartbeat* heartbeat = nullptr;
  std::uint64_t memory_mib = 0;
  std::uint64_t starting_mib = 0;
  std::int64_t cpu_ticks_allowed = 0;
  std::atomic<std::uint64_t> run = 0;
  StallCounter cpu;
  StallCounter wall;
  rusage at_wall_tick = {};
};

Watchdog watchdog;

rusage Usage() {
  rusage usage = {};
  getrusage(RUSAGE_SELF, &usage);
  return usage;
}

std::uint64_t PeakResidentMib() { return static_cast<std::uint64_t>(Usage().ru_maxrss) / 1024; }

// Since the last wall tick, the process has lost its processor to others and has never given it up.
// On a busy machine, such a step is slow, and not blocked.
bool OnlyWaitedForAProcessor() {
  const rusage before = std::exchange(watchdog.at_wall_tick, Usage());
  const rusage& now = watchdog.at_wall_tick;
  return now.ru_nvcsw == before.ru_nvcsw && now.ru_nivcsw != before.ru_nivcsw;
}

int CpuTickSignal() { return SIGRTMAX - 3; }
int WallTickSignal() { return SIGRTMAX - 4; }

CrashRecord::Cause LimitPassed(int signal) {
  using enum CrashRecord::Cause;
  if (watchdog.heartbeat->stopped_too_long) return kStopped;
  if (watchdog.heartbeat->waiting_for_parent) return kNone;
  if (signal == WallTickSignal()) {
    if (OnlyWaitedForAProcessor()) return kNone;
    return watchdog.wall.Tick(watchdog.run) >= Limits::kBlockedFactor ? kBlocked : kNone;
  }
  if (ResidentGrowthMib() > watchdog.memory_mib) return kOutOfMemory;
  return watchdog.cpu.Tick(watchdog.run) >= watchdog.cpu_ticks_allowed ? kEndlessLoop : kNone;
}

void OnWatchdogTick(int signal, siginfo_t* /*info*/, void* /*context*/) {
  CrashRecord* const record = UnusedCrashRecord();
  if (record == nullptr || !watchdog.heartbeat->in_run) return;
  ++watchdog.heartbeat->beats;
  const CrashRecord::Cause cause = LimitPassed(signal);
  if (cause == CrashRecord::Cause::kNone) return;
  record->Capture(cause, __builtin_return_address(0));
  ExitChild(EXIT_FAILURE);
}

void StartTicks(clockid_t clock, int signal, Duration period) {
  HandleOnOwnStack(signal, OnWatchdogTick);
  sigevent event = {};
  event.sigev_notify = SIGEV_SIGNAL;
  event.sigev_signo = signal;
  const timespec interval = {.tv_sec = period / std::chrono::seconds(1),
                             .tv_nsec = (period % std::chrono::seconds(1)).count()};
  const itimerspec schedule = {.it_interval = interval, .it_value = interval};
  timer_t timer = {};
  if (timer_create(clock, &event, &timer) == 0) timer_settime(timer, 0, &schedule, nullptr);
}

bool IsStopped(pid_t child) {
  siginfo_t info = {};
  return waitid(P_PID, child, &info, WSTOPPED | WNOHANG | WNOWAIT) == 0 && info.si_pid != 0;
}

}  // namespace

void StartWatchdog(Heartbeat& heartbeat, const Limits& limits) {
  const Duration cpu_tick = std::min(kLongestCpuTick, limits.hang);
  watchdog.heartbeat = &heartbeat;
  watchdog.memory_mib = limits.memory_mib;
  watchdog.starting_mib = PeakResidentMib();
  watchdog.cpu_ticks_allowed = limits.hang / cpu_tick;
  StartTicks(CLOCK_PROCESS_CPUTIME_ID, CpuTickSignal(), cpu_tick);
  StartTicks(CLOCK_MONOTONIC, WallTickSignal(), limits.hang);
}

void BeginRun() {
  ++watchdog.run;
  ++watchdog.heartbeat->beats;
  watchdog.heartbeat->in_run = true;
}

void EndRun() {
  ExitIfForkedCopy();
  watchdog.heartbeat->in_run = false;
  CrashIfACopyReturned();
}

std::uint64_t ResidentGrowthMib() { return PeakResidentMib() - watchdog.starting_mib; }

bool HeartbeatMonitor::Check(pid_t child, Heartbeat& heartbeat, const Limits& limits) {
  const std::uint64_t beats = heartbeat.beats;
  silence_ = beats == beats_ && heartbeat.in_run ? silence_ + kPeriod : Duration::zero();
  beats_ = beats;
  const Duration allowed = limits.hang * Limits::kBlockedFactor;
  if (silence_ < allowed) return true;
  if (heartbeat.stopped_too_long || !IsStopped(child)) {
    return silence_ < allowed + kShortestFatalSilence;
  }
  heartbeat.stopped_too_long = true;
  kill(child, SIGCONT);  // A tick is waiting for it.
  return true;
}

}  // namespace detsim::runner
