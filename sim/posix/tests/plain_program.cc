// An ordinary program, which knows nothing of detsim. Its first argument picks what it does, and a
// second, "fixed", the corrected form of a bug.

#include <arpa/inet.h>
#include <fcntl.h>
#include <netdb.h>
#include <poll.h>
#include <pwd.h>
#include <semaphore.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <future>
#include <latch>
#include <map>
#include <mutex>
#include <random>
#include <shared_mutex>
#include <string>
#include <thread>
#include <vector>

#include "check.h"

namespace {

using std::chrono::hours;
using std::chrono::steady_clock;

std::string argument;  // Made by a constructor, which each run must have called.

bool Fixed() { return argument == "fixed"; }

void SleepForAnHour() {
  const auto start = steady_clock::now();
  std::thread([] { std::this_thread::sleep_for(hours(1)); }).join();
  CHECK(steady_clock::now() - start >= hours(1));
}

void LockOrder() {
  std::mutex a;
  std::mutex b;
  const auto take = [](std::mutex& first, std::mutex& second) {
    const std::lock_guard outer(first);
    const std::lock_guard inner(second);
  };
  const std::jthread one([&] { take(a, b); });
  const std::jthread two([&] { Fixed() ? take(a, b) : take(b, a); });
}

void LostWakeUp() {
  std::mutex mutex;
  std::condition_variable changed;
  std::atomic<bool> ready = false;
  const std::jthread waiter([&] {
    std::unique_lock lock(mutex);
    while (!ready) changed.wait(lock);
  });
  const std::jthread setter([&] {
    std::unique_lock lock(mutex, std::defer_lock);
    if (Fixed()) lock.lock();
    ready = true;
    changed.notify_one();
  });
}

void CheckThenAct() {
  std::recursive_mutex mutex;
  int balance = 100;
  const auto locked = [&](auto work) {
    const std::lock_guard lock(mutex);
    return work();
  };
  const auto withdraw = [&] {
    std::unique_lock whole(mutex, std::defer_lock);
    if (Fixed()) whole.lock();
    if (locked([&] { return balance >= 70; })) locked([&] { return balance -= 70; });
  };
  {
    const std::jthread one(withdraw);
    const std::jthread two(withdraw);
  }
  std::printf("the balance is %d\n", balance);
  if (balance < 0) std::exit(3);
}

void Synchronize() {
  static std::atomic<int> destroyed = 0;
  struct Own {
    ~Own() { ++destroyed; }
    int value = 0;
  };
  pthread_key_t key = 0;
  pthread_key_create(&key, [](void* /*value*/) { ++destroyed; });
  pthread_barrier_t barrier;
  pthread_barrier_init(&barrier, nullptr, 3);
  sem_t semaphore;
  sem_init(&semaphore, 0, 0);
  std::shared_mutex mutex;
  std::once_flag once;
  std::latch started(3);
  int total = 0;
  const auto work = [&](int number) {
    thread_local Own own;
    own.value = number;
    pthread_setspecific(key, &own);
    std::call_once(once, [&] { std::this_thread::sleep_for(hours(1)), total += 100; });
    static const int slow = (std::this_thread::sleep_for(hours(1)), 7);
    started.arrive_and_wait();
    pthread_barrier_wait(&barrier);
    const std::unique_lock lock(mutex);
    const int before = total;
    std::this_thread::yield();
    total = before + own.value * slow;
    CHECK(pthread_getspecific(key) == &own && std::isalpha('a') != 0);
    sem_post(&semaphore);
    if (number == 3) pthread_exit(nullptr);
  };
  std::vector<std::thread> threads;
  for (const int number : {1, 2, 3}) threads.emplace_back(work, number);
  for (std::size_t i = 0; i < threads.size(); ++i) sem_wait(&semaphore);
  for (std::thread& thread : threads) thread.join();
  CHECK(total == 142 && destroyed == 6);
  std::promise<int> never;
  CHECK(never.get_future().wait_for(hours(1)) == std::future_status::timeout);
  CHECK(std::async(std::launch::async, [] { return 5; }).get() == 5);
}

void SpinWait() {
  std::atomic<int> stage = 0;
  std::mutex mutex;
  const std::jthread sleeper([&] {
    for (const int seconds : {1, 3600})
      std::this_thread::sleep_for(std::chrono::seconds(seconds)), ++stage;
  });
  while (stage < 1) const std::lock_guard lock(mutex);
  while (stage < 2) std::this_thread::yield();
  for (const auto end = steady_clock::now() + hours(1); steady_clock::now() < end;) {
  }
}

// None of these loops makes a call.
void SpinInPlace() {
  std::atomic<int> tickets = 0;
  std::atomic<int> serving = 0;
  std::atomic_flag lock;
  const auto work = [&] {
    for (const int ticket = tickets++; serving != ticket;) continue;
    std::this_thread::sleep_for(hours(1));
    while (lock.test_and_set()) continue;
    if (Fixed()) ++serving;
    std::this_thread::sleep_for(hours(2));
    lock.clear();
  };
  const std::jthread one(work);
  const std::jthread two(work);
}

// The count is in memory, and never in a register.
void CountInPlace() {
  std::thread([] {
    for (int i = 0; i < 100'000'000; ++i) continue;
  }).join();
}

// A thread uses an object that the main one deletes, in the way that the argument names.
void UseAfterFree() {
  struct Shared {
    std::mutex mutex;
    int value = 0;
  };
  auto* const shared = new Shared;
  const std::jthread user([shared] {
    if (argument == "write") shared->value = 1;
    if (argument == "delete") delete shared;
    if (argument == "lock") const std::lock_guard lock(shared->mutex);
  });
  delete shared;
}

void ReturnBeforeAThreadEnds() {
  static std::atomic<bool> returning = false;
  std::thread([] { CHECK(!returning); }).detach();
  returning = !Fixed();
}

// Fails, so that its output is shown.
void PrintEntropy() {
  unsigned from_device = 0;
  std::ifstream("/dev/urandom").read(reinterpret_cast<char*>(&from_device), sizeof from_device);
  unsigned from_calls[2] = {};
  CHECK(getrandom(&from_calls[0], 4, 0) == 4 && getentropy(&from_calls[1], 4) == 0);
  std::printf("drew %u %u %u %u", std::random_device()(), from_device, from_calls[0],
              from_calls[1]);
#if __GLIBC_PREREQ(2, 36)
  std::printf(" %u %u", arc4random(), arc4random_uniform(1'000'000));
  for (unsigned bound = 1; bound < 100; ++bound) CHECK(arc4random_uniform(bound) < bound);
#endif
  std::printf(" at %ld\n", std::time(nullptr));
  std::exit(1);
}

std::string Contents(const std::string& path) {
  std::string text;
  std::getline(std::ifstream(path), text, '\0');
  return text;
}

// The working directory has a file "given", which says "host".
void UseFiles() {
  namespace fs = std::filesystem;
  CHECK(Contents("given") == "host");
  std::ofstream("given", std::ios::app) << " and guest";
  CHECK(Contents("given") == "host and guest");
  fs::create_directories("made/inner");
  std::FILE* const log = std::fopen("made/log", "w");
  {
    const auto print = [&] { std::fputs("line\n", log), std::fflush(log); };
    const std::jthread one(print);
    const std::jthread two(print);
  }
  const int reader = open("made/log", O_RDONLY);
  const auto* const mapped =
      static_cast<char*>(mmap(nullptr, 4096, PROT_READ, MAP_SHARED, reader, 0));
  CHECK(std::fputs("end", log) >= 0 && std::fclose(log) == 0);
  CHECK(std::string(mapped) == "line\nline\nend");
  fs::rename("made/log", "made/inner/moved");
  CHECK(fs::file_size("made/inner/moved") == 13 && !fs::exists("made/log"));
  char pattern[] = "made/tXXXXXX";
  CHECK(mkstemp(pattern) >= 0 && std::tmpfile() != nullptr);
  CHECK(fs::remove_all("made") == 4 && fs::remove("given") && !fs::exists("given"));
}

// By number, since the headers may be older than the calls.
void MakeNewerCalls() {
  constexpr int kFchmodat2 = 452;
  constexpr int kMseal = 462;
  CHECK(syscall(kFchmodat2, AT_FDCWD, ".", 0700, AT_SYMLINK_NOFOLLOW) == 0);
  CHECK(syscall(kFchmodat2, AT_FDCWD, "absent", 0700, 0) == -1 && errno == ENOENT);
  CHECK(syscall(kMseal, nullptr, 0, 0) == -1 && errno == ENOSYS);
}

// Careless of EINTR, or of a short write, if the argument says so.
void BeInterrupted() {
  int ends[2] = {};
  CHECK(pipe(ends) == 0);
  const std::jthread writer([&] {
    std::this_thread::sleep_for(hours(1));
    CHECK(write(ends[1], "x", 1) == 1);
  });
  char byte = 0;
  while (read(ends[0], &byte, 1) < 0) CHECK(errno == EINTR && argument != "read");
  const int file = creat("made", 0644);
  for (std::string rest = "a record"; !rest.empty();) {
    const ssize_t written = write(file, rest.data(), rest.size());
    rest.erase(0, argument == "write" ? rest.size() : written);
  }
  CHECK(Contents("made") == "a record");
}

void BreakAPipe() {
  int ends[2] = {};
  CHECK(pipe(ends) == 0 && close(ends[0]) == 0);
  if (Fixed()) std::signal(SIGPIPE, SIG_IGN);
  CHECK(write(ends[1], "x", 1) == -1 && errno == EPIPE);
}

// The signal may come between the test and the wait.
void AwaitASignal() {
  static volatile std::sig_atomic_t signalled = 0;
  std::signal(SIGUSR1, [](int /*signal*/) { signalled = 1; });
  sigset_t mask = {};
  if (Fixed()) sigaddset(&mask, SIGUSR1);
  pthread_sigmask(SIG_BLOCK, &mask, &mask);
  const std::jthread sender([waiter = pthread_self()] { pthread_kill(waiter, SIGUSR1); });
  while (signalled == 0) Fixed() ? sigsuspend(&mask) : pause();
}

sockaddr* Generic(sockaddr_in& address) { return reinterpret_cast<sockaddr*>(&address); }

void UseSockets() {
  sockaddr_in address = {AF_INET, htons(7000), {htonl(INADDR_LOOPBACK)}};
  const int listener = socket(AF_INET, SOCK_STREAM, 0);
  int client = socket(AF_INET, SOCK_STREAM, 0);
  CHECK(connect(client, Generic(address), sizeof address) == -1 && errno == ECONNREFUSED);
  CHECK(bind(listener, Generic(address), sizeof address) == 0 && listen(listener, 1) == 0);
  const std::jthread echo([&] {
    const int connection = accept(listener, nullptr, nullptr);
    char bytes[4];
    for (ssize_t got = 0; (got = read(connection, bytes, sizeof bytes)) > 0;) {
      CHECK(write(connection, bytes, got) == got);
    }
    close(connection);
  });
  addrinfo* found = nullptr;
  CHECK(getaddrinfo("localhost", "7000", nullptr, &found) == 0);
  CHECK(connect(client, found->ai_addr, found->ai_addrlen) == 0);
  freeaddrinfo(found);
  char reply[16] = {};
  CHECK(write(client, "hello there", 11) == 11 && shutdown(client, SHUT_WR) == 0);
  CHECK(recv(client, reply, sizeof reply, MSG_WAITALL) == 11 &&
        std::string(reply) == "hello there");

  const int receiver = socket(AF_INET, SOCK_DGRAM, 0);
  client = socket(AF_INET, SOCK_DGRAM, 0);
  CHECK(bind(receiver, Generic(address), sizeof address) == 0);
  CHECK(sendto(client, "ping", 4, 0, Generic(address), sizeof address) == 4);
  pollfd watched = {receiver, POLLIN};
  CHECK(poll(&watched, 1, -1) == 1 && recv(receiver, reply, 2, 0) == 2 &&
        poll(&watched, 1, 99) == 0);
}

void UseSocketPair() {
  int ends[2] = {};
  CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
  const timeval patience = {.tv_sec = 60};
  CHECK(setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience) == 0);
  int type = 0;
  socklen_t size = sizeof type;
  CHECK(getsockopt(ends[0], SOL_SOCKET, SO_TYPE, &type, &size) == 0 && type == SOCK_STREAM);
  const std::jthread writer([&] {
    for (const char* part : {"ab", "cd"}) CHECK(write(ends[1], part, 2) == 2 && sleep(1) == 0);
  });
  char bytes[5] = {};
  CHECK(recv(ends[0], bytes, 4, MSG_WAITALL) == 4 && std::string(bytes) == "abcd");
  CHECK(read(ends[0], bytes, 1) == -1 && errno == EAGAIN);
}

void UseEvents() {
  int ends[2] = {};
  CHECK(pipe(ends) == 0);
  const int counter = eventfd(0, 0);
  const int timer = timerfd_create(CLOCK_MONOTONIC, 0);
  const int epoll = epoll_create1(0);
  for (const int descriptor : {ends[0], counter, timer}) {
    epoll_event interest = {EPOLLIN | EPOLLET, {.fd = descriptor}};
    CHECK(epoll_ctl(epoll, EPOLL_CTL_ADD, descriptor, &interest) == 0);
  }
  const itimerspec setting = {.it_value = {.tv_sec = 7200}};
  timerfd_settime(timer, 0, &setting, nullptr);
  const std::jthread other([&] {
    CHECK(write(ends[1], "x", 1) == 1);
    sleep(3600);
    eventfd_write(counter, 1);
  });
  epoll_event event = {};
  for (const int descriptor : {ends[0], counter, timer}) {
    CHECK(epoll_wait(epoll, &event, 1, -1) == 1 && event.data.fd == descriptor);
  }
  CHECK(epoll_wait(epoll, &event, 1, 1000) == 0);
}

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string, void (*)()> modes = {
      {"sleep", SleepForAnHour},
      {"lock-order", LockOrder},
      {"lost-wake-up", LostWakeUp},
      {"check-then-act", CheckThenAct},
      {"synchronize", Synchronize},
      {"spin", SpinWait},
      {"spin-in-place", SpinInPlace},
      {"count-in-place", CountInPlace},
      {"use-after-free", UseAfterFree},
      {"early-return", ReturnBeforeAThreadEnds},
      {"socket-pair", UseSocketPair},
      {"entropy", PrintEntropy},
      {"files", UseFiles},
      {"newer-calls", MakeNewerCalls},
      {"sockets", UseSockets},
      {"events", UseEvents},
      {"interrupted", BeInterrupted},
      {"broken-pipe", BreakAPipe},
      {"await-signal", AwaitASignal},
      {"user", [] { CHECK(getpwuid(0) != nullptr && getpwuid(getuid()) != nullptr); }},
      {"fork", [] { CHECK(fork() >= 0); }},
      {"inotify", [] { CHECK(inotify_init() >= 0); }},
      {"abort", [] { std::thread([] { CHECK(Fixed()); }).join(); }},
      {"segfault",
       [] {
         std::thread([] {
           std::printf("%d", *static_cast<volatile int*>(std::getenv("") ? &errno : nullptr));
         }).join();
       }},
      {"throw", [] { std::thread([] { throw std::runtime_error("thrown"); }).join(); }}};
  if (argc > 2) argument = argv[2];
  modes.at(argc > 1 ? argv[1] : "")();
}
