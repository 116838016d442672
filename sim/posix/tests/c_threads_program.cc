// Like plain_program, for the C interfaces to threads. Its argument picks what it does.

#include <netinet/in.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/times.h>
#include <threads.h>
#include <unistd.h>

#include <csignal>
#include <map>
#include <string_view>

#include "check.h"

namespace {

pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
int count = 0;

template <class Work>
pthread_t Start(Work /*work*/) {
  pthread_t thread = {};
  const auto run = [](void* /*argument*/) -> void* { return Work()(), nullptr; };
  CHECK(pthread_create(&thread, nullptr, run, nullptr) == 0);
  return thread;
}

void* Join(pthread_t thread) {
  void* result = nullptr;
  CHECK(pthread_join(thread, &result) == 0);
  return result;
}

void UseC11() {
  static mtx_t lock;
  static cnd_t changed;
  static tss_t key;
  static int destroyed = 0;
  CHECK(mtx_init(&lock, mtx_timed) == thrd_success && cnd_init(&changed) == thrd_success);
  CHECK(tss_create(&key, [](void* /*value*/) { ++destroyed; }) == thrd_success);
  const auto work = [](void* exits) {
    tss_set(key, static_cast<void*>(&exits));
    mtx_lock(&lock);
    ++count;
    cnd_signal(&changed);
    mtx_unlock(&lock);
    CHECK(tss_get(key) == static_cast<void*>(&exits));
    if (exits != nullptr) thrd_exit(-7);
    return 4;
  };
  thrd_t threads[2] = {};
  CHECK(thrd_create(&threads[0], work, nullptr) == thrd_success);
  CHECK(thrd_create(&threads[1], work, &count) == thrd_success);
  mtx_lock(&lock);
  while (count < 2) cnd_wait(&changed, &lock);
  CHECK(mtx_trylock(&lock) == thrd_busy);
  const timespec past = {};
  while (cnd_timedwait(&changed, &lock, &past) != thrd_timedout) continue;
  int result = 0;
  CHECK(thrd_join(threads[0], &result) == thrd_success && result == 4);
  CHECK(thrd_join(threads[1], &result) == thrd_success && result == -7 && destroyed == 2);
}

void AwaitCancellation() {
  static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
  const auto unlock = [](void* /*argument*/) {
    CHECK(pthread_mutex_trylock(&mutex) == EBUSY);
    ++count;
    pthread_mutex_unlock(&mutex);
  };
  pthread_mutex_lock(&mutex);
  pthread_cleanup_push(unlock, nullptr);
  for (;;) pthread_cond_wait(&never, &mutex);
  pthread_cleanup_pop(0);
}

void Cancel() {
  static sem_t semaphore;
  static int ends[2];
  static const int listener = socket(AF_INET, SOCK_STREAM, 0);
  static bool slept = false;
  CHECK(sem_init(&semaphore, 0, 0) == 0 && pipe(ends) == 0 && listen(listener, 1) == 0);
  const auto sleep_first = [] {
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, nullptr);
    slept = sleep(3600) == 0;
    pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, nullptr);
    for (;;) pthread_testcancel();
  };
  static pthread_t main_thread = pthread_self();
  for (const pthread_t thread :
       {Start([] { AwaitCancellation(); }), Start([] { sem_wait(&semaphore); }),
        Start([] { CHECK(read(ends[0], &count, 1) == 1); }), Start([] { sleep(3600); }),
        Start([] { CHECK(accept(listener, nullptr, nullptr) >= 0); }),
        Start([] { Join(main_thread); }), Start(sleep_first)}) {
    CHECK(pthread_cancel(thread) == 0 && Join(thread) == PTHREAD_CANCELED);
  }
  CHECK(count == 1 && slept);
}

void JoinMain() {
  static pthread_t main_thread = pthread_self();
  Start([] { std::exit(Join(main_thread) == &count ? 0 : 3); });
  pthread_exit(&count);
}

// The handler lets other threads run.
void ExitTwice() {
  std::atexit([] { sleep(1); });
  Start([] { std::exit(0); });
  Start([] { std::exit(0); });
}

void AskAboutThreads() {
  const pthread_t thread = Start([] {
    pthread_attr_t attributes;
    void* lowest = nullptr;
    std::size_t size = 0;
    CHECK(pthread_getattr_np(pthread_self(), &attributes) == 0);
    pthread_attr_getstack(&attributes, &lowest, &size);
    CHECK(static_cast<std::size_t>(reinterpret_cast<char*>(&size) - static_cast<char*>(lowest)) <
          size);
    *static_cast<volatile char*>(lowest) = 1;
    sleep(3600);
  });
  char name[16] = {};
  CHECK(pthread_setname_np(thread, "worker") == 0 && pthread_kill(thread, 0) == 0);
  CHECK(pthread_getname_np(thread, name, sizeof name) == 0 && std::string_view(name) == "worker");
  int policy = -1;
  sched_param parameters = {};
  CHECK(pthread_getschedparam(thread, &policy, &parameters) == 0 && policy == SCHED_OTHER);
  unsigned processor = 1;
  CHECK(getcpu(&processor, nullptr) == 0 && processor == 0);
  Join(thread);
  CHECK(times(nullptr) >= 3600 * sysconf(_SC_CLK_TCK));

  pthread_mutexattr_t inheriting;
  pthread_mutexattr_init(&inheriting);
  pthread_mutexattr_setprotocol(&inheriting, PTHREAD_PRIO_INHERIT);
  CHECK(pthread_mutex_init(&mutex, &inheriting) == 0 && pthread_mutex_lock(&mutex) == 0);
  CHECK(pthread_mutex_destroy(&mutex) == EBUSY);
}

void KeepSpinLock() {
  static pthread_spinlock_t lock;
  pthread_spin_init(&lock, PTHREAD_PROCESS_PRIVATE);
  pthread_spin_lock(&lock);
  const pthread_t first = Start([] { pthread_spin_lock(&lock); });
  sleep(1);
  pthread_spin_unlock(&lock);
  Join(first);
  pthread_spin_lock(&lock);
}

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string_view, void (*)()> modes = {
      {"c11", UseC11},           {"cancel", Cancel},       {"join-main", JoinMain},
      {"exit-twice", ExitTwice}, {"ask", AskAboutThreads}, {"spin-lock", KeepSpinLock}};
  modes.at(argc > 1 ? argv[1] : "")();
}
