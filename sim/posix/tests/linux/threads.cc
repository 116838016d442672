#include <dlfcn.h>
#include <linux/futex.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/timerfd.h>

#include <ctime>
#include <mutex>

#include "cases.h"

decltype(&pthread_create) NextThreadCreator();

namespace linux_cases {
namespace {

long Futex(void* word, int operation, int value, const timespec* time = nullptr, int bits = -1) {
  return syscall(SYS_futex, word, operation | FUTEX_PRIVATE_FLAG, value, time, word, bits);
}

CASE(FutexWaits) {
  int word = 0;
  const timespec brief = {0, 1'000'000};
  FAILS(Futex(&word, FUTEX_WAIT, 1), EAGAIN);
  FAILS(Futex(&word, FUTEX_WAIT, 0, &brief), ETIMEDOUT);
  FAILS(Futex(&word, FUTEX_WAIT_BITSET, 0, &brief), ETIMEDOUT);
  const timespec soon = In(2ms, CLOCK_REALTIME);
  FAILS(Futex(&word, FUTEX_WAIT_BITSET | FUTEX_CLOCK_REALTIME, 0, &soon), ETIMEDOUT);
  TRUE(NanosecondsSince(soon, CLOCK_REALTIME) >= 0);
  EQ(Futex(&word, FUTEX_WAKE, 1), 0);
}

// The usual slip in the sum for a deadline.
CASE(FutexRefusesABadTime) {
  int word = 0;
  const timespec bad = {0, 1'000'000'000};
  FAILS(Futex(&word, FUTEX_WAIT, 0, &bad), EINVAL);
  FAILS(ppoll(nullptr, 0, &bad, nullptr), EINVAL);
}

CASE(FutexWakeAndChange) {
  int word = 0;
  EQ(Futex(&word, FUTEX_WAKE_OP, 1, nullptr, FUTEX_OP(FUTEX_OP_SET, 7, FUTEX_OP_CMP_EQ, 0)), 0);
  EQ(word, 7);
}

CASE(TimedWaitsOnEachClock) {
  pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  pthread_rwlock_t lock = PTHREAD_RWLOCK_INITIALIZER;
  sem_t semaphore;
  sem_init(&semaphore, 0, 0);
  pthread_mutex_lock(&mutex);
  pthread_rwlock_wrlock(&lock);
  for (const clockid_t clock : {CLOCK_MONOTONIC, CLOCK_REALTIME}) {
    const auto check = [&](auto wait, int wanted) {
      const timespec end = In(3ms, clock);
      EQ(wait(&end), wanted);
      TRUE(NanosecondsSince(end, clock) >= 0 && NanosecondsSince(end, clock) < 5'000'000'000);
    };
    std::jthread([&] {
      check([&](auto end) { return pthread_mutex_clocklock(&mutex, clock, end); }, ETIMEDOUT);
      check([&](auto end) { return pthread_rwlock_clockrdlock(&lock, clock, end); }, ETIMEDOUT);
    }).join();
    check([&](auto end) { return sem_clockwait(&semaphore, clock, end); }, -ETIMEDOUT);
    check([&](auto end) { return clock_nanosleep(clock, TIMER_ABSTIME, end, nullptr); }, 0);
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, clock);
    pthread_cond_t condition;
    pthread_cond_init(&condition, &attributes);
    const auto outlast_wake_ups = [&](auto end) {
      int result = 0;
      while (result == 0) result = pthread_cond_timedwait(&condition, &mutex, end);
      return result;
    };
    check(outlast_wake_ups, ETIMEDOUT);
  }
}

CASE(ClockThatDoesNotExist) {
  timespec time;
  FAILS(clock_gettime(99, &time), EINVAL);
  FAILS(timerfd_create(99, 0), EINVAL);
}

CASE(SleepTakesNoProcessorTime) {
  const timespec start = In(0s, CLOCK_THREAD_CPUTIME_ID);
  std::this_thread::sleep_for(200ms);
  TRUE(NanosecondsSince(start, CLOCK_THREAD_CPUTIME_ID) < 100'000'000);
}

// Programs take two readings for distinct stamps, and divide by their difference.
CASE(ClockMovesDuringWork) {
  const timespec start = In(0s, CLOCK_MONOTONIC);
  for (volatile int turn = 0; turn < 100'000;) turn = turn + 1;
  TRUE(NanosecondsSince(start, CLOCK_MONOTONIC) > 0);
}

CASE(MutexKinds) {
  pthread_mutex_t checked = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
  pthread_mutex_t recursive = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
  EQ(pthread_mutex_unlock(&checked), EPERM);
  OK(pthread_mutex_lock(&checked));
  EQ(pthread_mutex_lock(&checked), EDEADLK);
  EQ(pthread_mutex_trylock(&checked), EBUSY);
  EQ(pthread_mutex_destroy(&checked), EBUSY);
  OK(pthread_mutex_lock(&recursive));
  OK(pthread_mutex_trylock(&recursive));
  std::jthread([&] { EQ(pthread_mutex_unlock(&recursive), EPERM); });
}

CASE(ThreadAttributes) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  OK(pthread_attr_setstacksize(&attributes, 32 << 20));
  const auto use_stack = [](void* result) {
    volatile char frame[16 << 20];
    frame[0] = 1;
    return frame[0] == 1 ? result : nullptr;
  };
  pthread_t thread;
  OK(pthread_create(&thread, &attributes, use_stack, &caught));
  void* result = nullptr;
  OK(pthread_join(thread, &result));
  TRUE(result == &caught);
  EQ(pthread_join(pthread_self(), nullptr), EDEADLK);
}

CASE(ThreadDescribedByItsParent) {
  std::atomic<bool> done = false;
  std::jthread child([&] { done.wait(false); });
  pthread_attr_t attributes;
  OK(pthread_getattr_np(child.native_handle(), &attributes));
  done = true;
  done.notify_one();
}

CASE(ThreadNames) {
  char name[16] = "";
  OK(pthread_setname_np(pthread_self(), "first"));
  std::jthread([&] { OK(pthread_getname_np(pthread_self(), name, sizeof name)); }).join();
  TRUE(std::string(name) == "first");
}

CASE(SleepRefusesABadTime) {
  const timespec brief = {0, 1};
  const timespec negative = {-1, 0};
  FAILS(nanosleep(&negative, nullptr), EINVAL);
  EQ(clock_nanosleep(99, 0, &brief, nullptr), EINVAL);
  EQ(clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &brief, nullptr), 0);
  FAILS(clock_getres(99, nullptr), EINVAL);
  pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
  EQ(pthread_mutex_clocklock(&mutex, CLOCK_THREAD_CPUTIME_ID, &brief), EINVAL);
  EQ(pthread_cond_clockwait(&condition, &mutex, CLOCK_THREAD_CPUTIME_ID, &brief), EINVAL);
}

CASE(SleepLastsAfterManyReadings) {
  for (int i = 0; i < 20; ++i) In(0s, CLOCK_MONOTONIC);
  const timespec start = In(0s, CLOCK_MONOTONIC);
  OK(usleep(1000));
  TRUE(NanosecondsSince(start, CLOCK_MONOTONIC) >= 1'000'000);
}

CASE(SpinningTakesProcessorTime) {
  const timespec start = In(0s, CLOCK_MONOTONIC);
  for (const std::clock_t begun = std::clock(); std::clock() - begun < CLOCKS_PER_SEC / 200;)
    continue;
  TRUE(NanosecondsSince(start, CLOCK_MONOTONIC) >= 4'000'000);
}

CASE(ThreadNamedByPrctl) {
  char name[16] = "";
  OK(prctl(PR_SET_NAME, "a name that is too long"));
  OK(pthread_getname_np(pthread_self(), name, sizeof name));
  TRUE(std::string(name) == "a name that is ");
}

CASE(ThreadStartedThroughTheLoader) {
  void* const library = dlopen("libc.so.6", RTLD_NOW | RTLD_NOLOAD);
  const auto create = reinterpret_cast<decltype(&pthread_create)>(dlsym(library, "pthread_create"));
  for (const auto start : {create, NextThreadCreator()}) {
    pthread_t thread;
    OK(start(&thread, nullptr, [](void* given) { return given; }, &caught));
    void* result = nullptr;
    OK(pthread_join(thread, &result));
    TRUE(result == &caught);
  }
}

CASE(MutexOutlivesItsHolder) {
  pthread_mutexattr_t attributes;
  pthread_mutexattr_init(&attributes);
  OK(pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST));
  OK(pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED));
  pthread_mutex_t mutex;
  OK(pthread_mutex_init(&mutex, &attributes));
  std::atomic<bool> held = false;
  const std::jthread holder([&] {
    OK(pthread_mutex_lock(&mutex));
    held = true;
    held.notify_one();
    Nap();
  });
  held.wait(false);
  EQ(pthread_mutex_unlock(&mutex), EPERM);
  EQ(pthread_mutex_lock(&mutex), EOWNERDEAD);
  OK(pthread_mutex_consistent(&mutex));
  OK(pthread_mutex_unlock(&mutex));
  std::jthread([&] { OK(pthread_mutex_lock(&mutex)); }).join();
  EQ(pthread_mutex_trylock(&mutex), EOWNERDEAD);
  OK(pthread_mutex_unlock(&mutex));
  EQ(pthread_mutex_lock(&mutex), ENOTRECOVERABLE);
}

CASE(IdsCanBeSetToWhatTheyAre) {
  const std::jthread other(Nap);
  OK(setuid(getuid()));
  OK(setresgid(-1, getegid(), -1));
  FAILS(setgid(-1), EINVAL);
  std::uint32_t header[2] = {};
  OK(syscall(SYS_capget, header, nullptr));
  EQ(header[0], 0x20080522);
  EQ(prctl(PR_CAPBSET_READ, 1000), -EINVAL);
}

CASE(SchedulingIsDescribed) {
  std::uint32_t attributes[12] = {0, 7};
  OK(syscall(SYS_sched_getattr, 0, attributes, sizeof attributes, 0));
  EQ(attributes[0], sizeof attributes);
  FAILS(syscall(SYS_sched_getattr, 0, attributes, 8, 0), EINVAL);
  timespec slice = {-1};
  OK(sched_rr_get_interval(0, &slice));
  EQ(slice.tv_sec, 0);
}

CASE(SchedulingIsKeptAndInherited) {
  cpu_set_t set = {};
  FAILS(sched_setaffinity(0, sizeof set, &set), EINVAL);
  OK(sched_getaffinity(0, sizeof set, &set));
  int last = CPU_SETSIZE - 1;
  while (!CPU_ISSET(last, &set)) --last;
  CPU_ZERO(&set);
  CPU_SET(last, &set);
  OK(sched_setaffinity(0, sizeof set, &set));
  sched_param parameters = {1};
  FAILS(sched_setscheduler(0, SCHED_BATCH, &parameters), EINVAL);
  parameters = {};
  OK(sched_setscheduler(0, SCHED_BATCH, &parameters));
  OK(setpriority(PRIO_PROCESS, 0, 100));
  std::jthread([&] {
    EQ(sched_getcpu(), last);
    OK(pthread_getaffinity_np(pthread_self(), sizeof set, &set));
    EQ(CPU_COUNT(&set), 1);
    EQ(sched_getscheduler(0), SCHED_BATCH);
    EQ(getpriority(PRIO_PROCESS, 0), 19);
  }).join();
}

CASE(ReadingsAmongMuchWorkTakeLittleTime) {
  const timespec start = In(0s, CLOCK_MONOTONIC);
  std::mutex mutex;
  for (int i = 1; i <= 110'000; ++i) {
    const std::lock_guard lock(mutex);
    if (i % 51 == 0) In(0s, CLOCK_MONOTONIC);
  }
  TRUE(NanosecondsSince(start, CLOCK_MONOTONIC) < 10'000'000'000);
}

CASE(ThreadCancelledAsynchronously) {
  static std::atomic<bool> has_begun = false;
  const auto sleep_for_ever = [](void* /*argument*/) -> void* {
    pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, nullptr);
    for (has_begun = true;;) sleep(1);
  };
  pthread_t thread = {};
  OK(pthread_create(&thread, nullptr, sleep_for_ever, nullptr));
  while (!has_begun) Nap();
  OK(pthread_cancel(thread));
  void* result = nullptr;
  OK(pthread_join(thread, &result));
  TRUE(result == PTHREAD_CANCELED);
}

}  // namespace
}  // namespace linux_cases
