// waiting_program CASE [fixed]: bugs of locks and waits, and programs that only look like them.

#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <future>
#include <map>
#include <mutex>
#include <optional>
#include <shared_mutex>
#include <string>
#include <thread>

namespace {

using std::chrono::hours;
using std::chrono::milliseconds;
using std::chrono::seconds;

bool fixed = false;

void Require(bool holds, const char* otherwise) {
  if (holds) return;
  std::puts(otherwise);
  std::exit(3);
}

void Await(const std::atomic<bool>& flag) {
  while (!flag) std::this_thread::yield();
}

// ---- Locks whose lives have ended

// A thread says that it is done, and then uses the lock once more.
void UseWhileDestroying(const std::function<void()>& use, const std::function<void()>& destroy) {
  std::atomic<bool> done = false;
  std::thread user([&] {
    if (fixed) use();
    done = true;
    if (!fixed) use();
  });
  Await(done);
  destroy();
  user.join();
}

void GlobalMutex() {
  static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  for (int life = 0; life < 2; ++life) {
    UseWhileDestroying([] { pthread_mutex_lock(&mutex), pthread_mutex_unlock(&mutex); },
                       [] { pthread_mutex_destroy(&mutex); });
    mutex = PTHREAD_MUTEX_INITIALIZER;
  }
}

void PooledCondition() {
  static std::optional<std::condition_variable> slot;
  for (int life = 0; life < 2; ++life) {
    std::condition_variable& condition = slot.emplace();
    UseWhileDestroying([&] { condition.notify_all(); }, [] { slot.reset(); });
  }
}

void ReadWriteLock() {
  static pthread_rwlock_t lock;
  for (int life = 0; life < 2; ++life) {
    pthread_rwlock_init(&lock, nullptr);
    UseWhileDestroying([] { pthread_rwlock_rdlock(&lock), pthread_rwlock_unlock(&lock); },
                       [] { pthread_rwlock_destroy(&lock); });
  }
}

void Semaphore() {
  sem_t posts;
  for (int life = 0; life < 2; ++life) {
    sem_init(&posts, 0, 0);
    UseWhileDestroying([&] { sem_post(&posts); }, [&] { sem_destroy(&posts); });
  }
}

// No call destroys a std::mutex.
[[gnu::noinline]] std::thread LendMutex() {
  static std::atomic<bool> done;
  std::mutex mutex;
  done = false;
  std::thread borrower([&mutex] {
    if (!fixed) done = true;
    mutex.lock();
    mutex.unlock();
    if (fixed) done = true;
  });
  Await(done);
  return borrower;
}

void ReturnedMutex() {
  for (int life = 0; life < 2; ++life) LendMutex().join();
}

void MutexOfEndedThread() {
  for (int life = 0; life < 2; ++life) {
    std::thread borrower;
    std::thread([&] { borrower = LendMutex(); }).join();
    borrower.join();
  }
}

void DestroyUnderWaiter() {
  std::mutex mutex;
  std::optional<std::condition_variable> changed(std::in_place);
  bool waiting = false;
  bool stop = false;
  std::thread waiter([&] {
    std::unique_lock lock(mutex);
    waiting = true;
    changed->wait(lock, [&] { return stop; });
  });
  for (bool done = false; !done; std::this_thread::yield()) {
    const std::lock_guard lock(mutex);
    done = stop = waiting;
    if (done && fixed) changed->notify_all();
    if (done) changed.reset();
  }
  waiter.join();
}

// ---- Results that are rare

void WeakTryLock() {
  std::atomic<int> owner = 0;
  int none = 0;
  Require(fixed ? owner.compare_exchange_strong(none, 1) : owner.compare_exchange_weak(none, 1),
          "a free lock was refused");
}

void LateFuture() {
  std::future<int> answer = std::async(std::launch::async, [] { return usleep(1000); });
  const bool ready = answer.wait_for(hours(1)) == std::future_status::ready;
  Require(ready || fixed, "gave up on the answer");
}

void LateLock() {
  std::timed_mutex mutex;
  int inside = 0;
  const auto visit = [&] {
    const std::unique_lock lock(mutex, seconds(5));
    if (fixed && !lock) return;
    Require(++inside == 1, "two are inside");
    usleep(1000);
    --inside;
  };
  std::thread other(visit);
  visit();
  other.join();
}

void LatePoll() {
  std::array<int, 2> ends = {};
  Require(pipe(ends.data()) == 0, "no pipe");
  std::thread writer([&] { Require(write(ends[1], "x", 1) == 1, "no write"); });
  pollfd readable = {ends[0], POLLIN, 0};
  Require(poll(&readable, 1, 2000) == 1 || fixed, "took a slow writer for a dead one");
  writer.join();
}

// ---- Beside a ticker

class Ticker {
 public:
  explicit Ticker(std::chrono::microseconds period)
      : thread_([this, period] {
          while (!stop_) std::this_thread::sleep_for(period);
        }) {}
  ~Ticker() {
    stop_ = true;
    thread_.join();
  }

 private:
  std::atomic<bool> stop_ = false;
  std::thread thread_;
};

void MissingPost() {
  const Ticker fast(milliseconds(100));
  const Ticker slow(milliseconds(250));
  sem_t posts;
  sem_init(&posts, 0, fixed ? 1 : 0);
  std::thread([&] { sem_wait(&posts); }).join();
}

void PolledForStuckThread() {
  std::promise<void> never;
  if (fixed) never.set_value();
  std::atomic<bool> done = false;
  std::thread waiter([&] { never.get_future().wait(), done = true; });
  while (!done) sleep(10);
  waiter.join();
}

void FastPollForStuckThread() {
  std::promise<void> never;
  std::thread waiter([&] { never.get_future().wait(); });
  for (;;) usleep(20'000);
}

void SleepBesideTicker() {
  const Ticker ticker(seconds(5));
  std::promise<void> slept;
  std::thread sleeper([&] {
    std::this_thread::sleep_for(hours(12));
    for (int minute = 0; minute < 12 * 60; ++minute) sleep(60);
    slept.set_value();
  });
  slept.get_future().wait();
  sleeper.join();
}

void SlowCount() {
  std::promise<void> counted;
  std::thread counter([&] {
    for (int i = 0; i < 12'000; ++i) sleep(1);
    counted.set_value();
  });
  counted.get_future().wait();
  counter.join();
}

// ---- Two bugs behind one function

using Locks = std::array<std::shared_mutex, 4>;

[[gnu::noinline]] void WithBoth(std::shared_mutex& first, std::shared_mutex& second) {
  const std::shared_lock outer(first);
  const std::lock_guard inner(second);
}

// The work after each call keeps it from becoming a jump.
[[gnu::noinline]] void Debit(Locks& locks) { WithBoth(locks[0], locks[1]), usleep(1); }
[[gnu::noinline]] void Audit(Locks& locks) { WithBoth(locks[1], locks[0]), usleep(2); }
[[gnu::noinline]] void Rename(Locks& locks) { WithBoth(locks[2], locks[3]), usleep(3); }
[[gnu::noinline]] void List(Locks& locks) { WithBoth(locks[3], locks[2]), usleep(4); }

[[gnu::noinline]] void Overlap(void (*own)(Locks&), void (*others)(Locks&)) {
  Locks locks;
  std::thread other(others, std::ref(locks));
  own(locks);
  other.join();
}

// The first bug comes up twice, by different ways.
void TwoCycles() {
  Overlap(Debit, Audit);
  Overlap(Rename, List);
  Overlap(Debit, Audit);
}

void ForgottenUnlock() {
  static std::mutex mutex;
  std::thread([] { mutex.lock(), usleep(1); }).join();
  mutex.lock();
}

}  // namespace

int main(int argc, char** argv) {
#define CASE(name) {#name, name}
  const std::map<std::string, void (*)()> cases = {CASE(GlobalMutex),
                                                   CASE(PooledCondition),
                                                   CASE(ReadWriteLock),
                                                   CASE(Semaphore),
                                                   CASE(ReturnedMutex),
                                                   CASE(MutexOfEndedThread),
                                                   CASE(DestroyUnderWaiter),
                                                   CASE(WeakTryLock),
                                                   CASE(LateFuture),
                                                   CASE(LateLock),
                                                   CASE(LatePoll),
                                                   CASE(MissingPost),
                                                   CASE(PolledForStuckThread),
                                                   CASE(FastPollForStuckThread),
                                                   CASE(SleepBesideTicker),
                                                   CASE(SlowCount),
                                                   CASE(TwoCycles),
                                                   CASE(ForgottenUnlock)};
  fixed = argc > 2;
  cases.at(argc > 1 ? argv[1] : "")();
}
