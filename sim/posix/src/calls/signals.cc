// The only signals are those that a thread sends itself. The real handlers stay the harness's.

#include "calls/signals.h"

#include <cerrno>
#include <csignal>
#include <cstring>

#include "calls/system_calls.h"

namespace detsim::internal::posix {
namespace {

bool IsSignal(int signal) { return signal > 0 && signal < NSIG; }

IoResult SetAction(Thread& thread, int signal, const SignalAction* action, SignalAction* old) {
  if (!IsSignal(signal) || (action != nullptr && (signal == SIGKILL || signal == SIGSTOP))) {
    return -EINVAL;
  }
  SignalAction& kept = thread.process.signal_actions[signal];
  const SignalAction before = kept;
  if (action != nullptr) kept = *action;
  if (old != nullptr) *old = before;
  return 0;
}

IoResult SetMask(Thread& thread, int how, const std::uint64_t* set, std::uint64_t* old) {
  const std::uint64_t before = thread.signal_mask;
  if (set != nullptr) {
    if (how != SIG_BLOCK && how != SIG_UNBLOCK && how != SIG_SETMASK) return -EINVAL;
    thread.signal_mask =
        how == SIG_UNBLOCK ? before & ~*set : *set | (how == SIG_BLOCK ? before : 0);
  }
  if (old != nullptr) *old = before;
  return 0;
}

void TakeDefaultAction(Thread& thread, int signal) {
  if (signal == SIGCHLD || signal == SIGURG || signal == SIGWINCH || signal == SIGCONT) return;
  if (signal != SIGABRT) {
    thread.Fail("fatal-signal", Concat("the process got signal ", signal, ": ", strsignal(signal)));
  }
  // It stays blocked until the system call returns, so the backtrace starts in the program.
  sigset_t only = {};
  sigaddset(&only, signal);
  sigprocmask(SIG_BLOCK, &only, nullptr);
  std::raise(signal);
}

IoResult SendSignal(Thread& thread, bool to_itself, int signal) {
  if (!to_itself) thread.Refuse(" on another thread or process");
  if (signal == 0) return 0;
  if (!IsSignal(signal)) return -EINVAL;
  RaiseSignal(thread, signal);
  return 0;
}

}  // namespace

void RaiseSignal(Thread& thread, int signal) {
  SignalAction& action = thread.process.signal_actions[signal];
  const auto handler = action.handler;
  if (reinterpret_cast<void*>(handler) == reinterpret_cast<void*>(SIG_IGN)) return;
  if ((thread.signal_mask >> (signal - 1) & 1) != 0) {
    if (signal == SIGPIPE) return;
    thread.Refuse(" with a blocked signal");
  }
  if (handler == nullptr) return TakeDefaultAction(thread, signal);
  if ((action.flags & SA_RESETHAND) != 0) action = {};
  siginfo_t info = {};
  info.si_signo = signal;
  info.si_pid = thread.process.id;
  RunAsProgram(thread.pointer, [&] { handler(signal, &info, nullptr); });
}

void AddSignalCalls(CallTable& table) {
  table.Add(SYS_rt_sigaction, SetAction);
  table.Add(SYS_rt_sigprocmask, SetMask);
  table.Add(SYS_sigaltstack, [](Thread&, const stack_t*, stack_t* old) -> IoResult {
    if (old != nullptr) *old = {.ss_flags = SS_DISABLE};
    return 0;
  });
  table.Add(SYS_kill, [](Thread& thread, int process, int signal) {
    return SendSignal(thread, process == thread.process.id, signal);
  });
  table.Add(SYS_tgkill, [](Thread& thread, int /*process*/, int target, int signal) {
    return SendSignal(thread, target == thread.id || signal == 0, signal);
  });
  table.AddEach({SYS_pause, SYS_rt_sigsuspend}, [](Thread& thread) -> IoResult {
    thread.Wait("a signal in", nullptr, kEndOfTime);
    return -EINTR;
  });
  table.Add(SYS_rt_sigtimedwait,
            [](Thread& thread, const void*, void*, const timespec* timeout) -> IoResult {
              thread.Wait("a signal in", nullptr, thread.DeadlineIn(timeout));
              return -EAGAIN;
            });
  table.MarkCancellable({SYS_pause, SYS_rt_sigsuspend, SYS_rt_sigtimedwait});
}

}  // namespace detsim::internal::posix
