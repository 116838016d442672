#include "core/signals.h"

#include <ucontext.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "core/thread.h"

namespace detsim::internal::posix {
namespace {

constexpr int kFirstQueuedSignal = 32;  // Each one below it is pending once at most.
constexpr SignalSet kIgnoredByDefault =
    SignalBit(SIGCHLD) | SignalBit(SIGURG) | SignalBit(SIGWINCH) | SignalBit(SIGCONT);
constexpr SignalSet kStopping =
    SignalBit(SIGSTOP) | SignalBit(SIGTSTP) | SignalBit(SIGTTIN) | SignalBit(SIGTTOU);

void TakeDefaultAction(Thread& thread, int signal) {
  if ((SignalBit(signal) & kStopping) != 0) thread.Refuse(" and was stopped by a signal");
  if (signal != SIGABRT || thread.call.text() != "tgkill") {
    thread.Fail("fatal-signal", Concat("the process got signal ", signal, ": ", strsignal(signal)));
  }
  // It stays blocked until the system call returns, so the backtrace starts in the program.
  sigset_t only = {};
  sigaddset(&only, signal);
  sigprocmask(SIG_BLOCK, &only, nullptr);
  std::raise(signal);
}

}  // namespace

void Signals::AddThread(Thread& thread) { threads_[thread.id] = &thread; }

void Signals::RemoveThread(Thread& thread) {
  threads_.erase(thread.id);
  const auto is_its = [&](const Pending& it) { return it.target == &thread; };
  pending_.remove_if(is_its);
  ignored_.remove_if(is_its);
  WakeRecipients();
}

SignalAction Signals::ActionOf(int signal) const {
  const auto found = actions_.find(signal);
  return found != actions_.end() ? found->second : SignalAction();
}

bool Signals::Ignores(int signal) const {
  const auto handler = ActionOf(signal).handler;
  if (handler == nullptr) return (SignalBit(signal) & kIgnoredByDefault) != 0;
  return reinterpret_cast<void*>(handler) == reinterpret_cast<void*>(SIG_IGN);
}

void Signals::SetAction(int signal, const SignalAction& action) {
  actions_[signal] = action;
  const bool ignores = Ignores(signal);
  std::list<Pending>& from = ignores ? pending_ : ignored_;
  for (auto next = from.begin(); next != from.end();) {
    const auto it = next++;
    if (it->info.si_signo != signal) continue;
    if (it->on_taken) it->on_taken(it->info);
    from.erase(it);
  }
}

void Signals::SetMask(Thread& thread, SignalSet mask) {
  thread.signals.mask = mask & ~kUnblockable;
  DiscardIgnored();
  WakeRecipients();
}

// As on Linux, the main thread gets a signal to the process if it can.
Thread* Signals::RecipientOf(const Pending& signal) const {
  const auto takes = [&](const Thread& thread) {
    const SignalSet blocked = thread.signals.mask & ~thread.signals.awaited;
    return !thread.finished && (blocked & SignalBit(signal.info.si_signo)) == 0;
  };
  if (signal.target != nullptr) return takes(*signal.target) ? signal.target : nullptr;
  for (const auto& [id, thread] : threads_) {
    if (takes(*thread)) return thread;
  }
  return nullptr;
}

void Signals::WakeRecipients() {
  for (const Pending& signal : pending_) {
    if (Thread* const recipient = RecipientOf(signal)) recipient->Interrupt();
  }
}

// One that is blocked stays, since its action may change before it is unblocked.
void Signals::DiscardIgnored() {
  for (auto next = pending_.begin(); next != pending_.end();) {
    const auto it = next++;
    const int signal = it->info.si_signo;
    const Thread* const recipient = Ignores(signal) ? RecipientOf(*it) : nullptr;
    if (recipient == nullptr || (recipient->signals.mask & SignalBit(signal)) != 0) continue;
    if (it->on_taken) ignored_.push_back(std::move(*it));
    pending_.erase(it);
  }
}

void Signals::Send(Pending signal) {
  const auto is_same = [&](const Pending& it) {
    return it.info.si_signo == signal.info.si_signo && it.target == signal.target;
  };
  const bool merges = signal.info.si_signo < kFirstQueuedSignal && !signal.on_taken;
  if (threads_.empty() || (merges && std::ranges::any_of(pending_, is_same))) return;
  pending_.push_back(std::move(signal));
  ++arrivals_;
  DiscardIgnored();
  WakeRecipients();
  Machine& node = threads_.begin()->second->node;
  if (!pending_.empty()) node.engine.scheduler.WakeAll(node.pollers);  // For a signalfd.
}

SignalSet Signals::PendingFor(const Thread& thread) const {
  SignalSet set = 0;
  for (const Pending& it : pending_) {
    if (it.target == nullptr || it.target == &thread) set |= SignalBit(it.info.si_signo);
  }
  return set;
}

std::optional<siginfo_t> Signals::Take(Thread& thread, SignalSet wanted) {
  const auto rank = [](const Pending& it) { return std::pair(!it.target, it.info.si_signo); };
  auto best = pending_.end();
  for (auto it = pending_.begin(); it != pending_.end(); ++it) {
    if (it->target != nullptr && it->target != &thread) continue;
    if ((SignalBit(it->info.si_signo) & wanted) == 0) continue;
    if (best == pending_.end() || rank(*it) < rank(*best)) best = it;
  }
  if (best == pending_.end()) return std::nullopt;
  Pending taken = std::move(*best);
  pending_.erase(best);
  if (taken.on_taken) taken.on_taken(taken.info);
  return taken.info;
}

int Signals::FindDue(const Thread& thread) const {
  int lowest = 0;
  for (const Pending& it : pending_) {
    const int signal = it.info.si_signo;
    if ((thread.signals.mask & SignalBit(signal)) != 0 || Ignores(signal)) continue;
    if (RecipientOf(it) == &thread && (lowest == 0 || signal < lowest)) lowest = signal;
  }
  return lowest;
}

std::optional<Signals::HandlerCall> Signals::BeginHandler(Thread& thread) {
  const int signal = DueFor(thread);
  if (signal == 0) return std::nullopt;
  const SignalAction action = ActionOf(signal);
  const SignalSet mask = thread.signals.mask;
  const HandlerCall call = {action.handler, *Take(thread, SignalBit(signal)),
                            std::exchange(thread.signals.suspended_mask, {}).value_or(mask)};
  if (action.handler == nullptr) return TakeDefaultAction(thread, signal), std::nullopt;
  if (thread.process.call_order != nullptr) thread.process.call_order->BeforeHandler(thread);
  if ((action.flags & SA_RESETHAND) != 0) actions_[signal].handler = nullptr;
  SetMask(thread, mask | action.mask | ((action.flags & SA_NODEFER) != 0 ? 0 : SignalBit(signal)));
  return call;
}

// A handler may leave by siglongjmp, so nothing here has a destructor.
void Signals::RunHandlers(Thread& thread) {
  while (DueFor(thread) != 0) {
    std::optional<HandlerCall> call;
    RunAsHarness([&] { call = BeginHandler(thread); });
    if (!call) return;
    ucontext_t context = {};
    std::memcpy(&context.uc_sigmask, &call->earlier_mask, sizeof(SignalSet));
    const Thread::Delegated* const delegated = std::exchange(thread.delegated, nullptr);
    call->handler(call->info.si_signo, &call->info, &context);
    thread.delegated = delegated;
    std::memcpy(&call->earlier_mask, &context.uc_sigmask, sizeof(SignalSet));
    RunAsHarness([&] { SetMask(thread, call->earlier_mask); });
  }
}

}  // namespace detsim::internal::posix
