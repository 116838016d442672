#ifndef DETSIM_POSIX_CORE_SIGNALS_H_
#define DETSIM_POSIX_CORE_SIGNALS_H_

#include <csignal>
#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <optional>

namespace detsim::internal::posix {

class Thread;

// As the kernel takes one.
using SignalSet = std::uint64_t;

constexpr SignalSet SignalBit(int signal) { return SignalSet{1} << (signal - 1); }
constexpr bool IsSignal(int signal) { return signal > 0 && signal < NSIG; }

inline constexpr SignalSet kUnblockable = SignalBit(SIGKILL) | SignalBit(SIGSTOP);

// As the kernel's rt_sigaction takes it.
struct SignalAction {
  void (*handler)(int, siginfo_t*, void*) = nullptr;
  std::uint64_t flags = 0;
  void* restorer = nullptr;
  SignalSet mask = 0;
};

// A thread's own part.
struct ThreadSignals {
  SignalSet mask = 0;
  SignalSet awaited = 0;  // In sigwait.
  // The mask from before a call such as sigsuspend, to be put back after the next handler.
  std::optional<SignalSet> suspended_mask;
  stack_t stack = {.ss_flags = SS_DISABLE};
};

// The signals of one process. They are all simulated: the real handlers stay the harness's.
class Signals {
 public:
  struct Pending {
    siginfo_t info;
    Thread* target = nullptr;  // Null for the process.
    // Called once the signal is no longer pending, or, if it was ignored, when that may change.
    std::function<void(siginfo_t&)> on_taken;
  };

  void AddThread(Thread& thread);
  void RemoveThread(Thread& thread);
  // Those that have not ended, by id.
  const std::map<int, Thread*>& threads() const { return threads_; }

  SignalAction ActionOf(int signal) const;
  void SetAction(int signal, const SignalAction& action);
  void SetMask(Thread& thread, SignalSet mask);

  // Takes no step, and may be called between tasks.
  void Send(Pending signal);
  std::size_t queued() const { return pending_.size(); }
  std::uint64_t arrivals() const { return arrivals_; }

  // All that are pending for the thread or its process.
  SignalSet PendingFor(const Thread& thread) const;
  // The lowest of those that is in `wanted`.
  std::optional<siginfo_t> Take(Thread& thread, SignalSet wanted);

  // The signal that the thread must act on next, or 0.
  int DueFor(const Thread& thread) const { return pending_.empty() ? 0 : FindDue(thread); }
  // On the program's side: acts on all that are due.
  void Deliver(Thread& thread) {
    if (!pending_.empty()) RunHandlers(thread);
  }

 private:
  struct HandlerCall {
    void (*handler)(int, siginfo_t*, void*);
    siginfo_t info;
    SignalSet earlier_mask;
  };

  bool Ignores(int signal) const;
  Thread* RecipientOf(const Pending& signal) const;
  void WakeRecipients();
  int FindDue(const Thread& thread) const;
  void DiscardIgnored();
  std::optional<HandlerCall> BeginHandler(Thread& thread);
  void RunHandlers(Thread& thread);

  std::map<int, Thread*> threads_;
  std::map<int, SignalAction> actions_;
  std::list<Pending> pending_;  // Oldest first.
  std::list<Pending> ignored_;  // Those with an on_taken.
  std::uint64_t arrivals_ = 0;
};

}  // namespace detsim::internal::posix

#endif  // DETSIM_POSIX_CORE_SIGNALS_H_
