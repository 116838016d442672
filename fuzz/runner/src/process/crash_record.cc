#include "detsim/internal/process/crash_record.h"

#include <execinfo.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>

#include "detsim/internal/controls.h"
#include "detsim/internal/process/code_coverage.h"

// Null unless a sanitizer is linked in.
extern "C" __attribute__((weak)) void __sanitizer_set_death_callback(void (*callback)());

namespace detsim::runner {
namespace {

constexpr std::array kFatalSignals = {SIGSEGV, SIGBUS, SIGABRT, SIGILL, SIGFPE,
                                      SIGTRAP, SIGSYS, SIGPIPE, SIGINT, SIGTERM};

CrashRecord* crash_record = nullptr;

void OnFatalSignal(int signal, siginfo_t* info, void* /*context*/) {
  // A job's manager sends these to all its processes, and it is for the parent to act on them.
  if ((signal == SIGINT || signal == SIGTERM) && info->si_pid != getpid()) return;
  if (CrashRecord* const record = UnusedCrashRecord()) {
    const void* address = signal == SIGSEGV && info->si_code > 0 ? info->si_addr : nullptr;
    record->signal = signal;
    record->null_pointer = signal == SIGSEGV && info->si_code == SEGV_MAPERR &&
                           reinterpret_cast<std::uintptr_t>(address) < 4096;
    record->Capture(CrashRecord::Cause::kSignal, __builtin_return_address(0), address);
  }
  ExitChild(EXIT_FAILURE);
}

void OnExitCall(int status, void* /*argument*/) {
  if (CrashRecord* const record = UnusedCrashRecord()) {
    record->Capture(CrashRecord::Cause::kExit, __builtin_return_address(0));
  }
  std::fflush(nullptr);
  ExitChild(status);  // The remaining exit handlers belong to the parent.
}

// A sanitizer prints its own backtrace.
void OnSanitizerReport() {
  if (CrashRecord* const record = UnusedCrashRecord()) {
    record->Capture(CrashRecord::Cause::kSanitizer, nullptr);
  }
}

}  // namespace

// Unwinding comes last, because it can fault on a damaged stack.
void CrashRecord::Capture(Cause why, void* handler, const void* fault_address) {
  cause = why;
  allocation_failed = errno == ENOMEM;
  if (const auto position = internal::CurrentPosition(fault_address)) {
    position->node.copy(node.data(), node.size() - 1);
    position->task.copy(task.data(), task.size() - 1);
    steps = position->steps;
    time_ns = position->time_ns;
    trace_hash = position->trace_hash;
    stack_bytes = position->stack_bytes;
    if (position->deviations != nullptr) deviations = *position->deviations;
    if (position->stack_overflow) cause = Cause::kStackOverflow;
  }
  handler_return = handler;
  if (handler != nullptr) backtrace(frames.data(), kMaxFrames);
}

void LoadUnwinder() {
  [[maybe_unused]] static const int frames_found = [] {
    void* frame = nullptr;
    return backtrace(&frame, 1);
  }();
}

void RecordCrashesIn(CrashRecord& record) {
  crash_record = &record;
  static std::array<char, std::size_t{256} * 1024> handler_stack;
  const stack_t stack = {.ss_sp = handler_stack.data(), .ss_size = handler_stack.size()};
  sigaltstack(&stack, nullptr);
  for (const int signal : kFatalSignals) HandleOnOwnStack(signal, OnFatalSignal);
  on_exit(OnExitCall, nullptr);
  if (__sanitizer_set_death_callback != nullptr) __sanitizer_set_death_callback(OnSanitizerReport);
}

void StopRecordingCrashes() {
  crash_record = nullptr;
  for (const int signal : kFatalSignals) {
    struct sigaction action = {};
    sigaction(signal, nullptr, &action);
    if (action.sa_sigaction == OnFatalSignal) std::signal(signal, SIG_DFL);
  }
}

CrashRecord* UnusedCrashRecord() {
  const bool unused = crash_record != nullptr && crash_record->cause == CrashRecord::Cause::kNone;
  return unused ? crash_record : nullptr;
}

void ExitChild(int status) {
  WriteCodeCoverage();
  if (crash_record != nullptr) crash_record->exiting = true;
  _exit(status);
}

void HandleOnOwnStack(int signal, void (*handler)(int, siginfo_t*, void*)) {
  struct sigaction action = {};
  action.sa_sigaction = handler;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART;
  sigfillset(&action.sa_mask);
  sigaction(signal, &action, nullptr);
}

}  // namespace detsim::runner

// With g++, UndefinedBehaviorSanitizer is a library of its own, which the death callback misses.
extern "C" __attribute__((weak)) void __ubsan_on_report() { detsim::runner::OnSanitizerReport(); }
