// The calls that send, block and wait for signals.

#include "calls/signals.h"

#include <sys/signalfd.h>

#include <algorithm>
#include <csignal>
#include <cstring>

#include "calls/descriptors.h"
#include "calls/system_calls.h"

namespace detsim::internal::posix {
namespace {

IoResult SetAction(Thread& thread, int signal, const SignalAction* action, SignalAction* old) {
  if (!IsSignal(signal) || (action != nullptr && (SignalBit(signal) & kUnblockable) != 0)) {
    return -EINVAL;
  }
  const SignalAction before = thread.process.signals.ActionOf(signal);
  if (action != nullptr) thread.process.signals.SetAction(signal, *action);
  if (old != nullptr) *old = before;
  return 0;
}

IoResult ChangeMask(Thread& thread, int how, const SignalSet* set, SignalSet* old) {
  const SignalSet before = thread.signals.mask;
  if (set != nullptr) {
    if (how != SIG_BLOCK && how != SIG_UNBLOCK && how != SIG_SETMASK) return -EINVAL;
    thread.process.signals.SetMask(
        thread, how == SIG_UNBLOCK ? before & ~*set : *set | (how == SIG_BLOCK ? before : 0));
  }
  if (old != nullptr) *old = before;
  return 0;
}

// The setting is only kept: handlers run on the thread's own stack.
IoResult SetSignalStack(Thread& thread, const stack_t* stack, stack_t* old) {
  constexpr std::size_t kSmallestStack = 2048;
  constexpr unsigned kAutoDisarm = 1U << 31;
  const stack_t before = thread.signals.stack;
  if (stack != nullptr) {
    const unsigned mode = stack->ss_flags & ~kAutoDisarm;
    if (mode != 0 && mode != SS_DISABLE && mode != SS_ONSTACK) return -EINVAL;
    if (mode != SS_DISABLE && stack->ss_size < kSmallestStack) return -ENOMEM;
    thread.signals.stack = mode == SS_DISABLE ? stack_t{.ss_flags = SS_DISABLE} : *stack;
  }
  if (old != nullptr) *old = before;
  return 0;
}

siginfo_t InfoFrom(const Thread& sender, int signal, int code) {
  siginfo_t info = {};
  info.si_signo = signal;
  info.si_code = code;
  info.si_pid = sender.process.id;
  info.si_uid = kUserId;
  return info;
}

// `target` is a thread's id, or 0 for the process.
IoResult SendSignal(Thread& thread, int target, int signal, siginfo_t info) {
  constexpr std::size_t kMaxQueued = 4096;
  Signals& signals = thread.process.signals;
  if (signal != 0 && !IsSignal(signal)) return -EINVAL;
  if (signal != 0 && target != thread.id && thread.process.live_threads > 1) thread.Step(0);
  const auto found = signals.threads().find(target);
  if (target != 0 && found == signals.threads().end()) {
    // pthread_kill accepts a thread that has ended but has not been joined.
    const auto is_it = [&](const auto& entry) {
      return entry.second->id == target && &entry.second->process == &thread.process;
    };
    return std::ranges::any_of(thread.layer.threads, is_it) ? 0 : -ESRCH;
  }
  if (signal == 0) return 0;
  if (signal >= SIGRTMIN && signals.queued() >= kMaxQueued) return -EAGAIN;
  info.si_signo = signal;
  signals.Send({info, target != 0 ? found->second : nullptr});
  return 0;
}

// The node has no other process that the user may signal.
IoResult SendToProcess(Thread& thread, int process, int signal, const siginfo_t* info) {
  if (process == 1) return -EPERM;
  if (process != 0 && std::abs(process) != thread.process.id) return -ESRCH;
  return SendSignal(thread, 0, signal, *info);
}

IoResult SendToThread(Thread& thread, int process, int target, int signal, const siginfo_t* info) {
  // With this one, setuid and its kin call on the real threads, whose ids may be those of others
  // here.
  constexpr int kChangeOfIds = 33;
  if (process <= 0 || target <= 0) return -EINVAL;
  if (signal == kChangeOfIds) return -ESRCH;
  return process == thread.process.id ? SendSignal(thread, target, signal, *info) : -ESRCH;
}

IoResult Suspend(Thread& thread, const SignalSet* mask) {
  thread.Step(0);
  return WithSignalMask(thread, mask, [&] {
    while (thread.process.signals.DueFor(thread) == 0) {
      thread.Wait("a signal in", nullptr, kEndOfTime);
    }
    return -EINTR;
  });
}

IoResult TakeSignal(Thread& thread, const SignalSet* set, siginfo_t* info, const timespec* time) {
  if (!IsValidTimeout(time)) return -EINVAL;
  const SignalSet wanted = *set & ~kUnblockable;
  const Time deadline = thread.DeadlineIn(time);
  thread.Step(0);
  for (;;) {
    if (const std::optional<siginfo_t> taken = thread.process.signals.Take(thread, wanted)) {
      if (info != nullptr) *info = *taken;
      return taken->si_signo;
    }
    if (thread.engine.scheduler.now() >= deadline) return -EAGAIN;
    if (const IoResult ended = Interruption(thread)) return ended;
    thread.signals.awaited = wanted;
    thread.Wait("a signal in", nullptr, deadline);
    thread.signals.awaited = 0;
  }
}

class SignalFile final : public Description {
 public:
  SignalFile(Thread& thread, SignalSet its_mask)
      : mask(its_mask), process_(thread.process), object_(NewObject(thread)) {}

  IoResult Read(Thread& thread, std::span<char> buffer) override {
    if (buffer.size() < sizeof(signalfd_siginfo)) return -EINVAL;
    thread.Step(object_);
    if (const IoResult ended = Await(thread, POLLIN, blocks() ? kEndOfTime : 0)) return ended;
    std::size_t used = 0;
    for (; buffer.size() - used >= sizeof(signalfd_siginfo); used += sizeof(signalfd_siginfo)) {
      const std::optional<siginfo_t> info = process_.signals.Take(thread, mask);
      if (!info) break;
      const signalfd_siginfo record = RecordOf(*info);
      std::memcpy(&buffer[used], &record, sizeof record);
    }
    return static_cast<IoResult>(used);
  }

  // It shows the signals of whichever thread asks.
  Polled Poll() override {
    const TaskId asker = process_.layer.engine.scheduler.actor().id;
    Polled polled = {.arrivals = process_.signals.arrivals()};
    for (const auto& [id, thread] : process_.signals.threads()) {
      if (thread->task_id != asker) continue;
      if ((process_.signals.PendingFor(*thread) & mask) != 0) polled.events = POLLIN;
    }
    return polled;
  }

  SignalSet mask;

 private:
  static signalfd_siginfo RecordOf(const siginfo_t& info) {
    signalfd_siginfo record = {};
    record.ssi_signo = info.si_signo;
    record.ssi_code = info.si_code;
    if (info.si_code == SI_TIMER) {
      record.ssi_tid = info.si_timerid;
      record.ssi_overrun = info.si_overrun;
    } else {
      record.ssi_pid = info.si_pid;
      record.ssi_uid = info.si_uid;
    }
    record.ssi_int = info.si_value.sival_int;
    record.ssi_ptr = reinterpret_cast<std::uintptr_t>(info.si_value.sival_ptr);
    return record;
  }

  Process& process_;
  const ObjectId object_;
};

IoResult OpenSignalFile(Thread& thread, int descriptor, const SignalSet* set, std::size_t /*size*/,
                        int flags) {
  if ((flags & ~(SFD_NONBLOCK | SFD_CLOEXEC)) != 0) return -EINVAL;
  const SignalSet mask = *set & ~kUnblockable;
  if (descriptor == -1) {
    return Install(thread.process, std::make_shared<SignalFile>(thread, mask), flags);
  }
  return With<SignalFile>(thread, descriptor, EINVAL, [&](SignalFile& file) {
    file.mask = mask;
    WakePollers(thread.node);
    return descriptor;
  });
}

}  // namespace

IoResult Interruption(Thread& thread, IoResult for_signal) {
  if (thread.process.signals.DueFor(thread) != 0) return for_signal;
  if (!thread.process.options.interruptions) return 0;
  const Label label = Label::Intern(Concat("EINTR from ", thread.site().label.text()));
  return thread.engine.injector.Choose(thread.node, label, 2, thread.site().where) != 0 ? -EINTR
                                                                                        : 0;
}

IoResult EndOrRestart(const Thread& thread, IoResult result) {
  const Signals& signals = thread.process.signals;
  const int signal = signals.DueFor(thread);
  if (signal == 0) return result;
  // It came at the step with which the call begins, and so before the call.
  if (!thread.has_waited() && !thread.signals.suspended_mask) return kRestart;
  return (signals.ActionOf(signal).flags & SA_RESTART) != 0 ? result : -EINTR;
}

IoResult WithSignalMask(Thread& thread, const SignalSet* mask, absl::FunctionRef<IoResult()> wait) {
  if (mask == nullptr) return wait();
  Signals& signals = thread.process.signals;
  const SignalSet before = thread.signals.mask;
  signals.SetMask(thread, *mask);
  const IoResult result = wait();
  if (result == -EINTR && signals.DueFor(thread) != 0) {
    thread.signals.suspended_mask = before;
  } else {
    signals.SetMask(thread, before);
  }
  return result;
}

void RaiseSignal(Thread& thread, int signal) {
  thread.process.signals.Send({InfoFrom(thread, signal, SI_USER), &thread});
}

void AddSignalCalls(CallTable& table) {
  table.Add(SYS_rt_sigaction, SetAction);
  table.Add(SYS_rt_sigprocmask, ChangeMask);
  table.Add(SYS_rt_sigpending, [](Thread& thread, SignalSet* set) -> IoResult {
    thread.Spin(/*is_waiting=*/true);
    *set = thread.process.signals.PendingFor(thread) & thread.signals.mask;
    return 0;
  });
  table.Add(SYS_sigaltstack, SetSignalStack);
  table.Add(SYS_rt_sigqueueinfo, SendToProcess);
  table.Add(SYS_rt_tgsigqueueinfo, SendToThread);
  table.Add(SYS_kill, [](Thread& thread, int process, int signal) {
    const siginfo_t info = InfoFrom(thread, signal, SI_USER);
    return SendToProcess(thread, process, signal, &info);
  });
  table.Add(SYS_tgkill, [](Thread& thread, int process, int target, int signal) {
    const siginfo_t info = InfoFrom(thread, signal, SI_TKILL);
    return SendToThread(thread, process, target, signal, &info);
  });
  table.Add(SYS_tkill, [](Thread& thread, int target, int signal) {
    const siginfo_t info = InfoFrom(thread, signal, SI_TKILL);
    return SendToThread(thread, thread.process.id, target, signal, &info);
  });
  table.Add(SYS_pause, [](Thread& thread) { return Suspend(thread, nullptr); });
  table.Add(SYS_rt_sigsuspend, Suspend);
  table.Add(SYS_rt_sigtimedwait, TakeSignal);
  table.Add(SYS_signalfd4, OpenSignalFile);
  table.Add(SYS_signalfd, [](Thread& thread, int descriptor, SignalSet* set, std::size_t size) {
    return OpenSignalFile(thread, descriptor, set, size, 0);
  });
  table.MarkCancellable({SYS_pause, SYS_rt_sigsuspend, SYS_rt_sigtimedwait});
}

}  // namespace detsim::internal::posix
