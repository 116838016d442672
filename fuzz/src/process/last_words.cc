#include "process/last_words.h"

#include <execinfo.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <optional>

#include "detsim/internal/controls.h"

// Null unless a sanitizer is linked in.
extern "C" __attribute__((weak)) void __sanitizer_set_death_callback(void (*callback)());

namespace detsim::runner {
namespace {

using Cause = LastWords::Cause;

constexpr Duration kLongestCpuTick = std::chrono::milliseconds(100);

// Counts the ticks of one timer for which the run has not taken a step.
struct StallCounter {
  int Tick(std::uint64_t epoch_now, std::uint64_t steps_now) {
    ticks = epoch == epoch_now && steps == steps_now ? ticks + 1 : 0;
    epoch = epoch_now;
    steps = steps_now;
    return ticks;
  }

  std::uint64_t epoch = 0;
  std::uint64_t steps = 0;
  int ticks = 0;
};

// All that the signal handlers know.
struct Deathwatch {
  LastWords* words = nullptr;
  std::uint64_t memory_mib = 0;
  std::uint64_t starting_mib = 0;
  std::int64_t cpu_ticks_allowed = 0;
  std::atomic<bool> watching = false;
  std::atomic<std::uint64_t> epoch = 0;
  StallCounter cpu;
  StallCounter wall;
};

Deathwatch deathwatch;

std::uint64_t PeakResidentMib() {
  rusage usage = {};
  getrusage(RUSAGE_SELF, &usage);
  return static_cast<std::uint64_t>(usage.ru_maxrss) / 1024;
}

// The first cause wins. Unwinding comes last, because it can fault on a damaged stack.
void WriteLastWords(Cause cause, void* handler_return, const void* fault_address = nullptr) {
  if (deathwatch.words == nullptr || deathwatch.words->cause != Cause::kNone) return;
  LastWords& words = *deathwatch.words;
  deathwatch.watching = false;
  words.cause = cause;
  if (const auto position = internal::CurrentPosition(fault_address)) {
    position->node.copy(words.node.data(), words.node.size() - 1);
    position->task.copy(words.task.data(), words.task.size() - 1);
    words.steps = position->steps;
    words.time_ns = position->time_ns;
    words.trace_hash = position->trace_hash;
    words.stack_bytes = position->stack_bytes;
    if (position->deviations != nullptr) words.deviations = *position->deviations;
    if (position->stack_overflow) words.cause = Cause::kStackOverflow;
  }
  words.handler_return = handler_return;
  if (handler_return != nullptr) backtrace(words.frames.data(), LastWords::kMostFrames);
}

void OnFatalSignal(int signal, siginfo_t* info, void* /*context*/) {
  const void* address = signal == SIGSEGV && info->si_code > 0 ? info->si_addr : nullptr;
  deathwatch.words->signal = signal;
  deathwatch.words->null_pointer = signal == SIGSEGV && info->si_code == SEGV_MAPERR &&
                                   reinterpret_cast<std::uintptr_t>(address) < 4096;
  WriteLastWords(Cause::kSignal, __builtin_return_address(0), address);
  _exit(EXIT_FAILURE);
}

// From outside, these reach the whole process group, and it is for the parent to act on them.
void OnInterruptInChild(int signal, siginfo_t* info, void* /*context*/) {
  if (info->si_pid != getpid()) return;
  deathwatch.words->signal = signal;
  WriteLastWords(Cause::kSignal, __builtin_return_address(0));
  _exit(EXIT_FAILURE);
}

int CpuTickSignal() { return SIGRTMAX - 3; }
int WallTickSignal() { return SIGRTMAX - 4; }

void OnWatchdogTick(int signal, siginfo_t* /*info*/, void* /*context*/) {
  if (!deathwatch.watching) return;
  const std::optional<internal::Position> position = internal::CurrentPosition();
  const std::uint64_t steps = position ? position->steps : 0;
  Cause cause = Cause::kNone;
  if (signal == WallTickSignal()) {
    if (deathwatch.wall.Tick(deathwatch.epoch, steps) >= Limits::kBlockedFactor) {
      cause = Cause::kBlocked;
    }
  } else if (ResidentGrowthMib() > deathwatch.memory_mib) {
    cause = Cause::kOutOfMemory;
  } else if (deathwatch.cpu.Tick(deathwatch.epoch, steps) >= deathwatch.cpu_ticks_allowed) {
    cause = Cause::kEndlessLoop;
  }
  if (cause == Cause::kNone) return;
  WriteLastWords(cause, __builtin_return_address(0));
  _exit(EXIT_FAILURE);
}

void OnExitCall(int status, void* /*argument*/) {
  WriteLastWords(Cause::kExit, __builtin_return_address(0));
  std::fflush(nullptr);
  _exit(status);  // The remaining exit handlers belong to the parent.
}

// A sanitizer prints its own backtrace.
void OnSanitizerReport() { WriteLastWords(Cause::kSanitizer, nullptr); }

void HandleOnOwnStack(int signal, void (*handler)(int, siginfo_t*, void*)) {
  struct sigaction action = {};
  action.sa_sigaction = handler;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART;
  sigfillset(&action.sa_mask);
  sigaction(signal, &action, nullptr);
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

}  // namespace

void PrepareForLastWords() {
  [[maybe_unused]] static const int frames_found = [] {
    void* frame = nullptr;
    return backtrace(&frame, 1);
  }();
}

void LeaveLastWordsIn(LastWords& words, const Limits& limits) {
  const Duration cpu_tick = std::min(kLongestCpuTick, limits.hang);
  deathwatch.words = &words;
  deathwatch.memory_mib = limits.memory_mib;
  deathwatch.starting_mib = PeakResidentMib();
  deathwatch.cpu_ticks_allowed = limits.hang / cpu_tick;

  static std::array<char, std::size_t{256} * 1024> handler_stack;
  const stack_t stack = {.ss_sp = handler_stack.data(), .ss_size = handler_stack.size()};
  sigaltstack(&stack, nullptr);
  for (const int signal : {SIGSEGV, SIGBUS, SIGABRT, SIGILL, SIGFPE, SIGTRAP, SIGSYS, SIGPIPE}) {
    HandleOnOwnStack(signal, OnFatalSignal);
  }
  for (const int signal : {SIGINT, SIGTERM}) HandleOnOwnStack(signal, OnInterruptInChild);
  StartTicks(CLOCK_PROCESS_CPUTIME_ID, CpuTickSignal(), cpu_tick);
  StartTicks(CLOCK_MONOTONIC, WallTickSignal(), limits.hang);
  on_exit(OnExitCall, nullptr);
  if (__sanitizer_set_death_callback != nullptr) __sanitizer_set_death_callback(OnSanitizerReport);
}

void WatchRun(bool watching) {
  constexpr auto kRelaxed = std::memory_order_relaxed;  // Only this thread's handlers read them.
  deathwatch.epoch.store(deathwatch.epoch.load(kRelaxed) + 1, kRelaxed);
  deathwatch.watching.store(watching, kRelaxed);
}

bool WatchingRun() { return deathwatch.watching; }

std::uint64_t ResidentGrowthMib() { return PeakResidentMib() - deathwatch.starting_mib; }

}  // namespace detsim::runner

// With g++, UndefinedBehaviorSanitizer is a library of its own, which the death callback misses.
extern "C" __attribute__((weak)) void __ubsan_on_report() { detsim::runner::OnSanitizerReport(); }
