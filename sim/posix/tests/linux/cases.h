// Small programs that pass on Linux whatever the timing, and so must pass when simulated. Each runs
// in a temporary folder of its own, and uses only loopback addresses.

#ifndef DETSIM_POSIX_TESTS_LINUX_CASES_H_
#define DETSIM_POSIX_TESTS_LINUX_CASES_H_

#include <arpa/inet.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdint>
#include <string>
#include <thread>

// Defines a case. Its family is its file.
#define CASE(name)                                             \
  void name();                                                 \
  const bool name##_is_known = AddCase(__FILE__, #name, name); \
  void name()
#define EQ(call, wanted) Expect(__LINE__, #call, Result(call), wanted)
#define OK(call) EQ(call, 0)
#define FAILS(call, error) EQ(call, -(error))
#define TRUE(condition) Expect(__LINE__, #condition, (condition) ? 1 : 0, 1)

namespace linux_cases {

using std::chrono_literals::operator""s;
using std::chrono_literals::operator""ms;

bool AddCase(const char* file, const char* name, void (*run)());
void Expect(int line, const char* text, long got, long wanted);

// Folds errno into the result, as the kernel does.
inline long Result(long result) { return result == -1 ? -errno : result; }

inline void Nap() { std::this_thread::sleep_for(10ms); }

// Files.

inline long Put(int to, const std::string& text) { return write(to, text.data(), text.size()); }

inline int Create(const char* path, const std::string& text = "", int flags = 0) {
  const int file = open(path, O_RDWR | O_CREAT | O_TRUNC | flags, 0644);
  Put(file, text);
  return file;
}

inline std::string Contents(int file) {
  char bytes[256];
  return {bytes, static_cast<std::size_t>(std::max(0L, pread(file, bytes, sizeof bytes, 0)))};
}

inline struct stat Info(int file) {
  struct stat info = {};
  OK(fstat(file, &info));
  return info;
}

inline struct stat Info(const char* path) {
  struct stat info = {};
  OK(stat(path, &info));
  return info;
}

// Sockets and pipes.

struct Bound {
  enum Listens { kIfAStream, kNever };

  explicit Bound(int type, Listens listens = kIfAStream) : socket(::socket(AF_INET, type, 0)) {
    socklen_t size = sizeof in;
    OK(bind(socket, address(), size));
    OK(getsockname(socket, address(), &size));
    if (listens == kIfAStream && (type & ~SOCK_NONBLOCK) == SOCK_STREAM) OK(listen(socket, 8));
  }
  sockaddr* address() { return reinterpret_cast<sockaddr*>(&in); }
  int ConnectFrom(int from) { return connect(from, address(), sizeof in); }

  int socket;
  sockaddr_in in = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
};

struct Ends {
  int near, far;
};

inline Ends Connected() {
  Bound listener(SOCK_STREAM);
  const int near = socket(AF_INET, SOCK_STREAM, 0);
  OK(listener.ConnectFrom(near));
  return {near, accept(listener.socket, nullptr, nullptr)};
}

inline Ends Paired() {
  int ends[2];
  OK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
  return {ends[0], ends[1]};
}

inline Ends Piped(int flags = 0) {
  int ends[2];
  OK(pipe2(ends, flags));
  return {ends[0], ends[1]};
}

inline int Polled(int descriptor, short events, int milliseconds = 2000) {
  pollfd watched = {descriptor, events};
  poll(&watched, 1, milliseconds);
  return watched.revents;
}

inline int Option(int socket, int name) {
  int value = -2;
  socklen_t size = sizeof value;
  OK(getsockopt(socket, SOL_SOCKET, name, &value, &size));
  return value;
}

inline int PortOf(int socket, decltype(getsockname) get = getsockname) {
  sockaddr_in address = {};
  socklen_t size = sizeof address;
  return get(socket, reinterpret_cast<sockaddr*>(&address), &size) == 0 ? address.sin_port : -1;
}

inline long Take(int from, int flags = 0, std::size_t most = 64) {
  char bytes[64];
  return recv(from, bytes, most, flags);
}

// Writes until there is no more room, and gives how much fitted.
inline long Fill(int to) {
  const int flags = fcntl(to, F_GETFL);
  fcntl(to, F_SETFL, flags | O_NONBLOCK);
  long total = 0;
  for (long count = 0; (count = Put(to, std::string(65'536, 'x'))) > 0;) total += count;
  fcntl(to, F_SETFL, flags);
  return total;
}

// Events.

struct Epoll {
  int Change(int operation, int target, std::uint32_t events = EPOLLIN) const {
    epoll_event event = {events, {.fd = target}};
    return epoll_ctl(descriptor, operation, target, &event);
  }
  int Add(int target, std::uint32_t events) const { return Change(EPOLL_CTL_ADD, target, events); }
  std::uint32_t Next(int milliseconds = 0) const {
    epoll_event event = {};
    return epoll_wait(descriptor, &event, 1, milliseconds) == 1 ? event.events : 0;
  }

  int descriptor = epoll_create1(0);
};

inline long Count(int from) {
  eventfd_t count = 0;
  return eventfd_read(from, &count) == 0 ? static_cast<long>(count) : -1;
}

// Time.

inline timespec In(std::chrono::nanoseconds wait, clockid_t clock) {
  timespec time;
  clock_gettime(clock, &time);
  const long nanoseconds = time.tv_nsec + wait.count();
  return {time.tv_sec + nanoseconds / 1'000'000'000, nanoseconds % 1'000'000'000};
}

inline long NanosecondsSince(timespec then, clockid_t clock) {
  const timespec now = In(0s, clock);
  return (now.tv_sec - then.tv_sec) * 1'000'000'000 + now.tv_nsec - then.tv_nsec;
}

// Signals.

inline std::atomic<int> caught = 0;
inline void Catch(int /*signal*/) { ++caught; }

inline void Handle(int signal, int flags = 0, void (*handler)(int) = Catch) {
  struct sigaction action = {};
  action.sa_handler = handler;
  action.sa_flags = flags;
  OK(sigaction(signal, &action, nullptr));
}

inline sigset_t Block(int signal) {
  sigset_t only = {};
  sigaddset(&only, signal);
  OK(pthread_sigmask(SIG_BLOCK, &only, nullptr));
  return only;
}

}  // namespace linux_cases

#endif  // DETSIM_POSIX_TESTS_LINUX_CASES_H_
