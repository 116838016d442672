#include "core/spin_loops.h"

#include <fcntl.h>
#include <sys/time.h>
#include <ucontext.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <optional>
#include <span>
#include <string_view>
#include <utility>

#include "core/thread.h"

namespace detsim::internal::posix {
namespace {

constexpr greg_t kTrapFlag = 0x100;
constexpr greg_t kArithmeticFlags = 0x8d5;
constexpr std::size_t kLongestLoop = 512;  // In instructions.
// A counter in memory may show only in the flags, which can be the same for a few turns.
constexpr std::size_t kTurnsToBeSure = 4;
constexpr int kMaxSkippedTicks = 16;

// A thread, between two instructions.
struct Snapshot {
  std::pair<const char*, const char*> place;  // Its stack pointer and its next instruction.
  std::uint64_t registers;                    // Their hash.

  bool operator==(const Snapshot&) const = default;
};

Snapshot SnapshotOf(const ucontext_t& context) {
  const mcontext_t& machine = context.uc_mcontext;
  std::uint64_t hash = machine.gregs[REG_EFL] & kArithmeticFlags;
  for (int i = 0; i < REG_RIP; ++i) hash = Mix(hash, machine.gregs[i]);
  for (const auto& vector : machine.fpregs->_xmm) {
    for (const std::uint32_t part : vector.element) hash = Mix(hash, part);
  }
  for (const auto& number : machine.fpregs->_st) {
    for (const std::uint16_t part : number.significand) hash = Mix(hash, part);
  }
  return {{AddressIn(context, REG_RSP), AddressIn(context, REG_RIP)}, hash};
}

// Where a loop is stopped must not depend on where it was interrupted. This is the last of the
// places in its outermost frame that it passes only once a turn.
std::optional<std::size_t> StopOf(std::span<const Snapshot> loop) {
  std::optional<std::size_t> stop;
  for (std::size_t i = 0; i < loop.size(); ++i) {
    if (stop && loop[i].place <= loop[*stop].place) continue;
    if (std::ranges::count(loop, loop[i].place, &Snapshot::place) == 1) stop = i;
  }
  return stop;
}

// Tells from a thread's successive snapshots whether it is in a spin loop.
class Probe {
 public:
  enum class Finding { kNothingYet, kNoLoop, kAtStop };

  void Begin() { seen_ = period_ = 0; }

  Finding See(const Snapshot& now) {
    const std::size_t index = seen_++;
    if (period_ == 0 && (index == 0 || now != loop_[0])) {
      if (index == loop_.size()) return Finding::kNoLoop;
      loop_[index] = now;
      return Finding::kNothingYet;
    }
    if (period_ == 0) {
      period_ = index;
      const std::optional<std::size_t> stop = StopOf(std::span(loop_).first(period_));
      if (!stop) return Finding::kNoLoop;
      stop_ = (kTurnsToBeSure - 1) * period_ + *stop;
    }
    if (now != loop_[index % period_]) return Finding::kNoLoop;
    return index == stop_ ? Finding::kAtStop : Finding::kNothingYet;
  }

  bool is_before_stop() const { return period_ != 0 && seen_ == stop_; }
  std::size_t period() const { return period_; }

 private:
  std::size_t seen_ = 0;
  std::size_t period_ = 0;
  std::size_t stop_ = 0;
  std::array<Snapshot, kLongestLoop> loop_ = {};
};

// A thread that has waited in a loop makes one more turn, which shows whether anything changed.
struct Retry {
  Thread* thread;
  Snapshot stop;
  std::size_t period;
  std::size_t left;
};

// All that the signal handlers know. Only the running thread can be stepped.
struct Stepping {
  bool has_begun = false;
  std::optional<struct sigaction> earlier_trap_action;  // Empty if stepping is not possible.
  bool active = false;
  int skipped_ticks = 0;
  int ticks_to_skip = 0;  // Grows while probes find threads at work.
  // Set while the last probe has found no loop: the run's step at the last tick.
  std::optional<std::uint64_t> step_at_tick;
  std::optional<Retry> retry;
  Probe probe;
};

constinit Stepping stepping;

// A debugger would take the traps for its own.
bool IsBeingDebugged() {
  std::array<char, 1024> status = {};
  const int file = open("/proc/self/status", O_RDONLY | O_CLOEXEC);
  const ssize_t size = read(file, status.data(), status.size());
  close(file);
  return size > 0 &&
         std::string_view(status.data(), size).find("TracerPid:\t0") == std::string_view::npos;
}

// A loop that leaves the program has steps of its own.
bool LeavesProgram(const ucontext_t& context) {
  const char* const next = AddressIn(context, REG_RIP);
  return current_thread == nullptr || (next[0] == 0x0f && next[1] == 0x05);  // `syscall`
}

void OnInstruction(int signal, siginfo_t* info, void* raw_context);

// A probe begins at any moment, so its signals must leave nothing on the thread's stack. But at the
// loop's stop the handler switches tasks, which takes that stack, and nothing masked.
void TrapInstructions(bool on_threads_stack, struct sigaction* earlier = nullptr) {
  struct sigaction action = {};
  action.sa_sigaction = OnInstruction;
  action.sa_flags = SA_SIGINFO | SA_NODEFER | (on_threads_stack ? 0 : SA_ONSTACK);
  InterruptAsHarness([&] { sigaction(SIGTRAP, &action, earlier); });
}

void AwaitChangeAt(Thread& thread, Snapshot stop, std::size_t period) {
  RunAsHarness([&] {
    stepping.active = false;
    thread.BeginCall("spin loop", stop.place.second, stop.place.first);
    thread.AwaitChange();
    TrapInstructions(/*on_threads_stack=*/true);
    stepping.active = true;
    stepping.ticks_to_skip = 0;
    stepping.step_at_tick.reset();
    stepping.retry = {&thread, stop, period, period};
  });
}

// Both of these give whether to go on stepping.
bool ContinueRetry(const ucontext_t& context) {
  Retry& retry = *stepping.retry;
  const bool leaves = LeavesProgram(context);
  if (!leaves && --retry.left > 0) return true;
  if (leaves || SnapshotOf(context) != retry.stop) {
    InterruptAsHarness([&] { retry.thread->Resume(); });
    return false;
  }
  AwaitChangeAt(*retry.thread, retry.stop, retry.period);
  return true;
}

bool ContinueProbe(const ucontext_t& context) {
  if (LeavesProgram(context)) return false;
  const Snapshot now = SnapshotOf(context);
  const Probe::Finding finding = stepping.probe.See(now);
  if (stepping.probe.is_before_stop()) TrapInstructions(/*on_threads_stack=*/true);
  if (finding == Probe::Finding::kAtStop)
    AwaitChangeAt(*current_thread, now, stepping.probe.period());
  if (finding != Probe::Finding::kNoLoop) return true;
  stepping.ticks_to_skip = std::min(2 * stepping.ticks_to_skip + 1, kMaxSkippedTicks);
  return false;
}

void OnInstruction(int signal, siginfo_t* info, void* raw_context) {
  if (info->si_code != TRAP_TRACE) {
    return InterruptAsHarness([&] {
      struct sigaction own = {};
      sigaction(signal, &*stepping.earlier_trap_action, &own);
      std::raise(signal);
      sigaction(signal, &own, nullptr);
    });
  }
  ucontext_t& context = *static_cast<ucontext_t*>(raw_context);
  if (stepping.active && (stepping.retry ? ContinueRetry(context) : ContinueProbe(context))) return;
  context.uc_mcontext.gregs[REG_EFL] &= ~kTrapFlag;
  stepping.active = false;
}

void BeginStepping() {
  stepping.has_begun = true;
  if (IsBeingDebugged()) return;
  TrapInstructions(/*on_threads_stack=*/false, &stepping.earlier_trap_action.emplace());
}

void OnTick(int /*signal*/, siginfo_t* /*info*/, void* raw_context) {
  ucontext_t& context = *static_cast<ucontext_t*>(raw_context);
  if (stepping.active || LeavesProgram(context)) return;
  // A probe costs as much as a tick lasts, so a program that keeps taking steps is left alone.
  const std::uint64_t step = current_thread->engine.scheduler.steps();
  if (std::exchange(stepping.step_at_tick, step).value_or(step) != step) return;
  if (stepping.skipped_ticks++ < stepping.ticks_to_skip) return;
  if (!stepping.has_begun) InterruptAsHarness(BeginStepping);
  if (!stepping.earlier_trap_action) return;
  TrapInstructions(/*on_threads_stack=*/false);
  stepping.active = true;
  stepping.skipped_ticks = 0;
  stepping.retry.reset();
  stepping.probe.Begin();
  context.uc_mcontext.gregs[REG_EFL] |= kTrapFlag;
}

void SetTicks(suseconds_t microseconds) {
  const itimerval schedule = {{0, microseconds}, {0, microseconds}};
  setitimer(ITIMER_VIRTUAL, &schedule, nullptr);
}

}  // namespace

SpinLoopFinder::SpinLoopFinder() {
  struct sigaction action = {};
  action.sa_sigaction = OnTick;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART;
  sigaction(SIGVTALRM, &action, &earlier_tick_action_);
  SetTicks(1000);
}

SpinLoopFinder::~SpinLoopFinder() {
  SetTicks(0);
  sigaction(SIGVTALRM, &earlier_tick_action_, nullptr);
  if (stepping.earlier_trap_action) sigaction(SIGTRAP, &*stepping.earlier_trap_action, nullptr);
  stepping.earlier_trap_action.reset();
  stepping.has_begun = stepping.active = false;
}

}  // namespace detsim::internal::posix
