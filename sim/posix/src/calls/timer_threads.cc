// Timers that run a function in a new thread. The C library would start its threads by a way that
// goes around this layer, so the same is done here: a helper waits for the timers' signal.

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <ctime>
#include <memory>
#include <vector>

#include "core/thread.h"

namespace detsim::internal::posix {
namespace {

constexpr int kTimerSignal = 32;  // The C library keeps it from programs.

struct Notification {
  void (*function)(sigval);
  sigval value;
};

struct TimerThreads {
  int helper = 0;                           // Its id.
  std::vector<Notification> notifications;  // The signal's value is an index.
};

void* RunNotification(void* given) {
  const Notification notification =
      *std::unique_ptr<Notification>(static_cast<Notification*>(given));
  notification.function(notification.value);
  return nullptr;
}

void* AwaitTimers(void* /*argument*/) {
  constexpr SignalSet kAwaited = SignalBit(kTimerSignal);
  for (siginfo_t info = {};;) {
    if (syscall(SYS_rt_sigtimedwait, &kAwaited, &info, nullptr, sizeof kAwaited) < 0) continue;
    const Notification notification =
        DETSIM_ENTER(timer_create,
                     thread.process.StateOf<TimerThreads>().notifications[info.si_value.sival_int]);
    pthread_t runner = {};
    if (pthread_create(&runner, nullptr, RunNotification, new Notification(notification)) == 0) {
      pthread_detach(runner);
    }
  }
}

SignalSet ExchangeMask(Thread& thread, SignalSet mask) {
  const SignalSet before = thread.signals.mask;
  thread.process.signals.SetMask(thread, mask);
  return before;
}

// Gives its id, or 0. It inherits a mask that blocks every signal.
int HelperOfProcess() {
  TimerThreads* const state = DETSIM_ENTER(timer_create, &thread.process.StateOf<TimerThreads>());
  if (state->helper != 0) return state->helper;
  const SignalSet mask = DETSIM_ENTER(timer_create, ExchangeMask(thread, ~SignalSet{0}));
  if (pthread_t helper = {}; pthread_create(&helper, nullptr, AwaitTimers, nullptr) == 0) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): a pthread_t is a thread pointer.
    state->helper = current_thread->layer.threads.at(reinterpret_cast<void*>(helper))->id;
  }
  DETSIM_ENTER(timer_create, ExchangeMask(thread, mask));
  return state->helper;
}

int AddNotification(Thread& thread, const sigevent& event) {
  auto& notifications = thread.process.StateOf<TimerThreads>().notifications;
  notifications.push_back({event.sigev_notify_function, event.sigev_value});
  return static_cast<int>(notifications.size() - 1);
}

}  // namespace

extern "C" int timer_create(clockid_t clock, sigevent* event, timer_t* timer) noexcept {
  if (current_thread == nullptr || event == nullptr || event->sigev_notify != SIGEV_THREAD) {
    return DETSIM_REAL(timer_create)(clock, event, timer);
  }
  const int index = DETSIM_ENTER(timer_create, AddNotification(thread, *event));
  sigevent to_helper = {{.sival_int = index}, kTimerSignal, SIGEV_THREAD_ID};
  to_helper._sigev_un._tid = HelperOfProcess();
  return DETSIM_REAL(timer_create)(clock, &to_helper, timer);
}

}  // namespace detsim::internal::posix
