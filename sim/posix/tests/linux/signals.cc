#include <pthread.h>
#include <semaphore.h>
#include <sys/select.h>
#include <sys/signalfd.h>
#include <sys/time.h>

#include <csetjmp>
#include <ctime>
#include <mutex>

#include "cases.h"

namespace linux_cases {
namespace {

// Signals the calling thread again and again, since it cannot tell when that has begun to wait.
std::jthread Pester() {
  return std::jthread([target = pthread_self()](std::stop_token stop) {
    while (!stop.stop_requested()) pthread_kill(target, SIGUSR1), usleep(1000);
  });
}

void SetAlarmIn(suseconds_t first, suseconds_t period = 0) {
  const itimerval setting = {{0, period}, {0, first}};
  OK(setitimer(ITIMER_REAL, &setting, nullptr));
}

CASE(SignalToItself) {
  std::signal(SIGUSR1, Catch);
  OK(raise(SIGUSR1));
  OK(kill(getpid(), SIGUSR1));
  OK(pthread_kill(pthread_self(), SIGUSR1));
  EQ(caught, 3);
}

CASE(SignalIsBlockedInItsHandler) {
  std::signal(SIGUSR1, [](int) {
    sigset_t mask;
    pthread_sigmask(SIG_BLOCK, nullptr, &mask);
    caught = sigismember(&mask, SIGUSR1);
  });
  OK(raise(SIGUSR1));
  EQ(caught, 1);
}

CASE(SignalWaitsWhileBlocked) {
  std::signal(SIGUSR1, Catch);
  const sigset_t only = Block(SIGUSR1);
  OK(raise(SIGUSR1));
  EQ(caught, 0);
  OK(pthread_sigmask(SIG_UNBLOCK, &only, nullptr));
  EQ(caught, 1);
}

CASE(SignalToTheProcess) {
  std::signal(SIGUSR1, Catch);
  Block(SIGUSR1);
  std::jthread sender([] {
    const sigset_t none = {};
    pthread_sigmask(SIG_SETMASK, &none, nullptr);
    OK(kill(getpid(), SIGUSR1));
  });
  sender.join();
  EQ(caught, 1);
}

CASE(SignalToAnotherThread) {
  static std::atomic<pthread_t> handled_in;
  Handle(SIGUSR1, 0, [](int) { handled_in = pthread_self(); });
  Block(SIGUSR1);
  std::jthread other([] {
    const sigset_t none = {};
    FAILS(sigsuspend(&none), EINTR);
    sigset_t mask;
    pthread_sigmask(SIG_BLOCK, nullptr, &mask);
    TRUE(handled_in == pthread_self() && sigismember(&mask, SIGUSR1) == 1);
  });
  OK(pthread_kill(other.native_handle(), SIGUSR1));
}

CASE(SignalEndsWaits) {
  Handle(SIGUSR1);
  const int connection = Connected().near;  // Before the signals, which would end its waits too.
  const std::jthread pester = Pester();
  char byte = 0;
  FAILS(read(Piped().near, &byte, 1), EINTR);
  FAILS(Take(connection), EINTR);
  FAILS(accept(Bound(SOCK_STREAM).socket, nullptr, nullptr), EINTR);
  FAILS(Count(eventfd(0, 0)), EINTR);
  sem_t semaphore;
  sem_init(&semaphore, 0, 0);
  FAILS(sem_wait(&semaphore), EINTR);
  FAILS(pause(), EINTR);
  const long count = Put(Piped().far, std::string(100'000, 'x'));
  TRUE(count > 0 && count <= 65'536);
}

CASE(SignalRestartsOnlySomeCalls) {
  Handle(SIGUSR1, SA_RESTART);
  const auto [near, far] = Paired();
  const std::jthread pester = Pester();
  const std::jthread writer([&] { Nap(), Put(far, "x"); });
  EQ(Take(near), 1);
  FAILS(poll(nullptr, 0, -1), EINTR);
  epoll_event event = {};
  FAILS(epoll_wait(Epoll().descriptor, &event, 1, -1), EINTR);
  timespec time = {100, 0};
  FAILS(nanosleep(&time, &time), EINTR);
  TRUE(time.tv_sec > 50 && sleep(100) > 50);
  const timeval patience = {100, 0};
  OK(setsockopt(near, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience));
  FAILS(Take(near), EINTR);
}

CASE(SignalIsHandledDuringALock) {
  static sem_t handled;
  sem_init(&handled, 0, 0);
  Handle(SIGUSR1, 0, [](int) { sem_post(&handled); });
  std::mutex mutex;
  std::unique_lock held(mutex);
  std::jthread locker([&] {
    const std::lock_guard lock(mutex);
    TRUE(caught == 1);
  });
  std::jthread joiner([&, handle = locker.native_handle()] {
    Nap();
    OK(pthread_kill(handle, SIGUSR1));
    OK(sem_wait(&handled));
    caught = 1;
    std::this_thread::yield();
  });
  joiner.join();
  held.unlock();
}

CASE(SignalIsHandledDuringAJoin) {
  Handle(SIGUSR1);
  bool finished = false;
  std::jthread([&, joiner = pthread_self()] {
    OK(pthread_kill(joiner, SIGUSR1));
    while (caught == 0) Nap();
    finished = true;
  }).join();
  TRUE(finished);
}

CASE(SignalsAreTakenByAThread) {
  const sigset_t only = Block(SIGTERM);
  const std::jthread taker([&] {
    siginfo_t info = {};
    EQ(sigwaitinfo(&only, &info), SIGTERM);
    TRUE(info.si_pid == getpid() && info.si_code == SI_USER);
    const timespec brief = {0, 1'000'000};
    FAILS(sigtimedwait(&only, nullptr, &brief), EAGAIN);
  });
  OK(kill(getpid(), SIGTERM));
}

CASE(SignalsQueueOnlyInRealTime) {
  Handle(SIGUSR1);
  const sigset_t plain = Block(SIGUSR1);
  const sigset_t queued = Block(SIGRTMIN);
  for (const int value : {1, 2}) {
    OK(raise(SIGUSR1));
    OK(sigqueue(getpid(), SIGRTMIN, {.sival_int = value}));
  }
  sigset_t pending;
  OK(sigpending(&pending));
  TRUE(sigismember(&pending, SIGUSR1) == 1 && sigismember(&pending, SIGUSR2) == 0);
  OK(pthread_sigmask(SIG_UNBLOCK, &plain, nullptr));
  EQ(caught, 1);
  for (const int value : {1, 2}) {
    siginfo_t info = {};
    EQ(sigwaitinfo(&queued, &info), SIGRTMIN);
    TRUE(info.si_value.sival_int == value && info.si_code == SI_QUEUE);
  }
}

CASE(SignalActions) {
  Handle(SIGUSR1, SA_RESETHAND);
  OK(raise(SIGUSR1));
  TRUE(std::signal(SIGUSR1, Catch) == SIG_DFL);
  const sigset_t only = Block(SIGUSR1);
  OK(raise(SIGUSR1));
  std::signal(SIGUSR1, SIG_IGN);  // Discards it.
  Handle(SIGUSR1);
  OK(pthread_sigmask(SIG_UNBLOCK, &only, nullptr));
  EQ(caught, 1);
  OK(raise(SIGCHLD));
  TRUE(std::signal(SIGKILL, Catch) == SIG_ERR);
  FAILS(kill(getpid(), 99), EINVAL);
  OK(kill(getpid(), 0));
}

// How libraries write to a pipe without touching the program's handler.
CASE(SignalOfABrokenPipeIsTaken) {
  const sigset_t only = Block(SIGPIPE);
  const auto [reader, writer] = Piped();
  OK(close(reader));
  FAILS(Put(writer, "x"), EPIPE);
  const timespec at_once = {};
  EQ(sigtimedwait(&only, nullptr, &at_once), SIGPIPE);
}

CASE(SignalIsLetInByAPoll) {
  Handle(SIGUSR1);
  Block(SIGUSR1);
  const sigset_t none = {};
  epoll_event event = {};
  OK(raise(SIGUSR1));
  FAILS(ppoll(nullptr, 0, nullptr, &none), EINTR);
  OK(raise(SIGUSR1));
  FAILS(pselect(0, nullptr, nullptr, nullptr, nullptr, &none), EINTR);
  OK(raise(SIGUSR1));
  FAILS(epoll_pwait(Epoll().descriptor, &event, 1, -1, &none), EINTR);
  OK(raise(SIGUSR1));
  EQ(caught, 3);
}

CASE(SignalReadFromADescriptor) {
  const sigset_t only = Block(SIGUSR1);
  const int file = signalfd(-1, &only, SFD_NONBLOCK);
  signalfd_siginfo info = {};
  FAILS(read(file, &info, sizeof info), EAGAIN);
  const Epoll epoll;
  OK(epoll.Add(file, EPOLLIN));
  const std::jthread sender([] { kill(getpid(), SIGUSR1); });
  EQ(epoll.Next(-1), EPOLLIN);
  EQ(read(file, &info, sizeof info), sizeof info);
  TRUE(info.ssi_signo == SIGUSR1 && epoll.Next() == 0);
}

CASE(AlarmIsReplaced) {
  EQ(alarm(100), 0);
  TRUE(alarm(0) > 50);
  EQ(alarm(0), 0);
  const itimerval off = {};
  OK(setitimer(ITIMER_PROF, &off, nullptr));
  FAILS(setitimer(9, &off, nullptr), EINVAL);
}

CASE(AlarmEndsALoop) {
  Handle(SIGALRM);
  SetAlarmIn(1000, 1000);
  while (caught < 2) continue;
  while (caught < 4) std::this_thread::yield();
  while (caught < 6) pause();
  SetAlarmIn(0);
}

CASE(AlarmJumpsOutOfACall) {
  static sigjmp_buf back;
  Handle(SIGALRM, SA_RESTART, [](int) { siglongjmp(back, 1); });
  const int reader = Piped().near;
  for (caught = 0; caught < 2; ++caught) {
    if (sigsetjmp(back, 1) != 0) continue;
    SetAlarmIn(1000);
    char byte = 0;
    TRUE(read(reader, &byte, 1) == 99);
  }
}

CASE(TimerCountsOverruns) {
  const sigset_t only = Block(SIGRTMIN);
  sigevent event = {{.sival_int = 5}, SIGRTMIN, SIGEV_SIGNAL};
  timer_t timer;
  OK(timer_create(CLOCK_MONOTONIC, &event, &timer));
  const itimerspec setting = {{0, 1'000'000}, {0, 1'000'000}};
  OK(timer_settime(timer, 0, &setting, nullptr));
  Nap();
  siginfo_t info = {};
  EQ(sigwaitinfo(&only, &info), SIGRTMIN);
  TRUE(info.si_code == SI_TIMER && info.si_value.sival_int == 5 && timer_getoverrun(timer) >= 5);
  EQ(sigwaitinfo(&only, &info), SIGRTMIN);
  OK(timer_delete(timer));
  FAILS(timer_create(99, &event, &timer), EINVAL);
}

CASE(TimerRunsAFunction) {
  static sem_t ran;
  sem_init(&ran, 0, 0);
  sigevent event = {{.sival_ptr = &ran}, 0, SIGEV_THREAD};
  event.sigev_notify_function = [](sigval value) {
    sem_post(static_cast<sem_t*>(value.sival_ptr));
  };
  timer_t timer;
  OK(timer_create(CLOCK_MONOTONIC, &event, &timer));
  const itimerspec setting = {{0, 1'000'000}, {0, 1'000'000}};
  OK(timer_settime(timer, 0, &setting, nullptr));
  for (int round = 0; round < 2; ++round) OK(sem_wait(&ran));
  OK(timer_delete(timer));
}

CASE(TimerOfProcessorTimeOutlastsASleep) {
  timer_t timer = {};
  OK(timer_create(CLOCK_THREAD_CPUTIME_ID, nullptr, &timer));
  itimerspec setting = {.it_value = {.tv_sec = 100}};
  OK(timer_settime(timer, 0, &setting, nullptr));
  itimerval profile = {.it_value = {.tv_sec = 100}};
  OK(setitimer(ITIMER_PROF, &profile, nullptr));
  Nap();
  OK(timer_gettime(timer, &setting));
  OK(getitimer(ITIMER_PROF, &profile));
  TRUE(setting.it_value.tv_sec >= 99 && profile.it_value.tv_sec >= 99);
  EQ(alarm(0), 0);
}

}  // namespace
}  // namespace linux_cases
