#include <sys/select.h>
#include <sys/timerfd.h>

#include "cases.h"

namespace linux_cases {
namespace {

CASE(PipeEnds) {
  std::signal(SIGPIPE, SIG_IGN);
  const auto [reader, writer] = Piped(O_NONBLOCK);
  EQ(Put(writer, std::string(100'000, 'x')), 65'536);
  FAILS(Put(writer, "x"), EAGAIN);
  FAILS(lseek(reader, 0, SEEK_SET), ESPIPE);
  TRUE(S_ISFIFO(Info(reader).st_mode));
  OK(close(reader));
  EQ(Polled(writer, 0), POLLERR);
  FAILS(Put(writer, "x"), EPIPE);
}

CASE(PipeSize) { EQ(fcntl(Piped().near, F_GETPIPE_SZ), 65'536); }

CASE(SelectOnABadDescriptor) {
  fd_set reads = {};
  const int gone = Create("a");
  OK(close(gone));
  FD_SET(gone, &reads);
  FAILS(select(gone + 1, &reads, nullptr, nullptr, nullptr), EBADF);
  EQ(Polled(gone, POLLIN), POLLNVAL);
}

CASE(EpollErrors) {
  const Epoll epoll;
  const int counter = eventfd(0, 0);
  FAILS(epoll.Add(Create("a"), EPOLLIN), EPERM);
  FAILS(epoll.Change(EPOLL_CTL_MOD, counter), ENOENT);
  OK(epoll.Add(counter, EPOLLIN));
  FAILS(epoll.Add(counter, EPOLLIN), EEXIST);
  OK(epoll_ctl(epoll.descriptor, EPOLL_CTL_DEL, counter, nullptr));
}

CASE(EpollEdges) {
  const Epoll epoll;
  const auto [reader, writer] = Piped();
  OK(epoll.Add(reader, EPOLLIN | EPOLLET));
  Put(writer, "ab");
  EQ(epoll.Next(), EPOLLIN);
  EQ(epoll.Next(), 0);
  Put(writer, "c");
  EQ(epoll.Next(), EPOLLIN);
  OK(epoll.Change(EPOLL_CTL_MOD, reader, EPOLLIN | EPOLLET));
  EQ(epoll.Next(), EPOLLIN);
  OK(close(writer));
  EQ(epoll.Next(), EPOLLIN | EPOLLHUP);
}

CASE(EpollEdgeOfACounter) {
  const Epoll epoll;
  const int counter = eventfd(0, 0);
  OK(epoll.Add(counter, EPOLLIN | EPOLLET));
  for (int round = 0; round < 2; ++round) {
    OK(eventfd_write(counter, 1));
    EQ(epoll.Next(), EPOLLIN);
    EQ(epoll.Next(), 0);
  }
}

// A reader that stops before it has seen the end of the stream is never told again.
CASE(EpollGivesNoEdgeForAShortRead) {
  const Epoll epoll;
  const auto [near, far] = Connected();
  Put(far, "x");
  OK(close(far));
  TRUE(Polled(near, POLLRDHUP) & POLLRDHUP);
  OK(epoll.Add(near, EPOLLIN | EPOLLET));
  EQ(epoll.Next(), EPOLLIN);
  EQ(Take(near), 1);
  EQ(epoll.Next(50), 0);
}

CASE(EpollOneShot) {
  const Epoll epoll;
  const auto [near, far] = Connected();
  OK(epoll.Add(near, EPOLLRDHUP | EPOLLONESHOT));
  OK(shutdown(far, SHUT_WR));
  EQ(epoll.Next(2000), EPOLLRDHUP);
  EQ(epoll.Next(), 0);
  OK(epoll.Change(EPOLL_CTL_MOD, near, EPOLLIN));
  EQ(epoll.Next(), EPOLLIN);
}

CASE(EpollFollowsTheDescription) {
  const Epoll epoll;
  const int counter = eventfd(1, 0);
  const int copy = dup(counter);
  OK(epoll.Add(counter, EPOLLIN));
  OK(close(counter));
  EQ(epoll.Next(), EPOLLIN);
  FAILS(epoll.Change(EPOLL_CTL_DEL, counter), EBADF);
  OK(close(copy));
  EQ(epoll.Next(), 0);
}

CASE(EpollKeepsBothUsersOfANumber) {
  const Epoll epoll;
  const int counter = eventfd(1, 0);
  TRUE(dup(counter) >= 0);
  OK(epoll.Add(counter, EPOLLIN));
  OK(close(counter));
  EQ(eventfd(0, 0), counter);
  OK(epoll.Add(counter, EPOLLIN));
  EQ(epoll.Next(), EPOLLIN);
}

CASE(EpollInEpoll) {
  const Epoll inner, middle, outer;
  OK(inner.Add(eventfd(1, 0), EPOLLIN));
  OK(middle.Add(inner.descriptor, EPOLLIN));
  EQ(middle.Next(), EPOLLIN);
  OK(outer.Add(middle.descriptor, EPOLLIN));
}

CASE(EventCounter) {
  const int counter = eventfd(2, EFD_NONBLOCK);
  OK(eventfd_write(counter, 3));
  EQ(Count(counter), 5);
  FAILS(Count(counter), EAGAIN);
  OK(eventfd_write(counter, UINT64_MAX - 1));
  FAILS(eventfd_write(counter, 1), EAGAIN);
  FAILS(eventfd_write(counter, UINT64_MAX), EINVAL);
  EQ(Count(eventfd(2, EFD_SEMAPHORE)), 1);
}

CASE(TimerDescriptor) {
  for (const clockid_t clock : {CLOCK_MONOTONIC, CLOCK_REALTIME, CLOCK_BOOTTIME}) {
    const int timer = timerfd_create(clock, TFD_NONBLOCK);
    FAILS(Count(timer), EAGAIN);
    itimerspec setting = {.it_interval = {0, 2'000'000}, .it_value = {0, 2'000'000}};
    OK(timerfd_settime(timer, 0, &setting, nullptr));
    std::this_thread::sleep_for(11ms);
    EQ(Polled(timer, POLLIN), POLLIN);
    TRUE(Count(timer) >= 5);
    setting = {.it_value = {0, 1}};
    OK(timerfd_settime(timer, TFD_TIMER_ABSTIME, &setting, nullptr));
    EQ(Polled(timer, POLLIN), POLLIN);
    EQ(Count(timer), 1);
  }
}

CASE(PipeTakesSmallWritesWhole) {
  const auto [reader, writer] = Piped(O_NONBLOCK);
  EQ(fcntl(writer, F_SETPIPE_SZ, 4000), 4096);
  EQ(Put(writer, std::string(4090, 'x')), 4090);
  FAILS(Put(writer, "1234567"), EAGAIN);
  EQ(Put(writer, "123456"), 6);
  EQ(Polled(writer, POLLOUT, 0), 0);
  FAILS(Put(reader, "x"), EBADF);
  FAILS(fcntl(Create("a"), F_GETPIPE_SZ), EBADF);
  EQ(Info(reader).st_ino, Info(writer).st_ino);
}

CASE(PipeBrokenDuringAWrite) {
  Handle(SIGPIPE);
  const auto [reader, writer] = Piped();
  const std::jthread closer([&] { Polled(reader, POLLIN), close(reader); });
  const long count = Put(writer, std::string(100'000, 'x'));
  TRUE(count > 0 && count <= 65'536 && caught == 1);
}

CASE(PipeWithAName) {
  OK(mkfifo("pipe", 0600));
  TRUE(S_ISFIFO(Info("pipe").st_mode));
  FAILS(open("pipe", O_WRONLY | O_NONBLOCK), ENXIO);
  const int early = open("pipe", O_RDONLY | O_NONBLOCK);
  EQ(Polled(early, POLLIN, 0), 0);
  OK(close(early));
  const std::jthread writer([] {
    const int end = open("pipe", O_WRONLY);
    Put(end, "x");
    close(end);
  });
  const int reader = open("pipe", O_RDONLY);
  char bytes[2];
  EQ(read(reader, bytes, 2), 1);
  EQ(read(reader, bytes, 2), 0);
}

CASE(SelectCountsEachSet) {
  const auto [near, far] = Paired();
  Put(far, "x");
  fd_set reads = {};
  FD_SET(near, &reads);
  FD_SET(far, &reads);
  fd_set writes = reads;
  fd_set urgent = reads;
  timeval timeout = {5, 0};
  EQ(select(FD_SETSIZE, &reads, &writes, &urgent, &timeout), 3);
  TRUE(FD_ISSET(near, &reads) && !FD_ISSET(far, &reads) && !FD_ISSET(near, &urgent));
  FD_ZERO(&reads);
  FD_SET(far, &reads);
  timeout = {0, 2000};
  EQ(select(far + 1, &reads, nullptr, nullptr, &timeout), 0);
  TRUE(!FD_ISSET(far, &reads) && timeout.tv_usec == 0);
}

CASE(EpollRefusals) {
  const Epoll inner;
  const Epoll outer;
  FAILS(inner.Add(inner.descriptor, EPOLLIN), EINVAL);
  OK(outer.Add(inner.descriptor, EPOLLIN));
  FAILS(inner.Add(outer.descriptor, EPOLLIN), ELOOP);
  FAILS(inner.Add(open(".", O_RDONLY), EPOLLIN), EPERM);
  FAILS(inner.Add(open("/dev/null", O_RDONLY), EPOLLIN), EPERM);
  FAILS(inner.Change(9, eventfd(0, 0)), EINVAL);
  FAILS(inner.Change(EPOLL_CTL_DEL, eventfd(0, 0)), ENOENT);
  FAILS(epoll_create(0), EINVAL);
  FAILS(epoll_create1(1), EINVAL);
}

CASE(EpollGivesAnEdgeOnlyForWhatWasAsked) {
  const Epoll epoll;
  const auto [near, far] = Connected();
  OK(epoll.Add(near, EPOLLOUT | EPOLLET));
  EQ(epoll.Next(), EPOLLOUT);
  Put(far, "x");
  EQ(Polled(near, POLLIN), POLLIN);
  EQ(Put(near, "x"), 1);
  EQ(epoll.Next(20), 0);
}

CASE(EpollGivesAnEdgeForRoom) {
  for (const Ends ends : {Connected(), Paired()}) {
    const Epoll epoll;
    OK(epoll.Add(ends.near, EPOLLOUT | EPOLLET));
    EQ(epoll.Next(), EPOLLOUT);
    std::string bytes(Fill(ends.near), '\0');
    EQ(recv(ends.far, bytes.data(), bytes.size(), MSG_WAITALL), bytes.size());
    EQ(epoll.Next(2000), EPOLLOUT);
  }
}

CASE(EpollGivesAnEdgeForEachConnection) {
  const Epoll epoll;
  Bound listener(SOCK_STREAM);
  OK(epoll.Add(listener.socket, EPOLLIN | EPOLLET));
  for (int round = 0; round < 2; ++round) {
    OK(listener.ConnectFrom(socket(AF_INET, SOCK_STREAM, 0)));
    EQ(epoll.Next(2000), EPOLLIN);
    EQ(epoll.Next(), 0);
  }
  TRUE(accept(listener.socket, nullptr, nullptr) >= 0);
  EQ(epoll.Next(20), 0);
}

CASE(EpollGivesNoEdgeForARead) {
  const Epoll epoll;
  const int counter = eventfd(2, EFD_SEMAPHORE);
  const auto [near, far] = Paired();
  Put(far, "ab");
  for (const int watched : {counter, near}) {
    OK(epoll.Add(watched, EPOLLIN | EPOLLET));
    EQ(epoll.Next(), EPOLLIN);
  }
  EQ(Count(counter), 1);
  EQ(Take(near, 0, 1), 1);
  EQ(epoll.Next(), 0);
}

CASE(EpollSeesAnAdditionWhileItWaits) {
  const Epoll epoll;
  const std::jthread waiter([&] { EQ(epoll.Next(-1), EPOLLIN); });
  Nap();
  OK(epoll.Add(eventfd(1, 0), EPOLLIN));
}

CASE(TimerDescriptorIsSetAgain) {
  const int timer = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK);
  itimerspec setting = {.it_value = {0, 1}};
  OK(timerfd_settime(timer, 0, &setting, nullptr));
  EQ(Polled(timer, POLLIN), POLLIN);
  setting = {.it_interval = {7, 0}, .it_value = {100, 0}};
  OK(timerfd_settime(timer, 0, &setting, nullptr));
  FAILS(Count(timer), EAGAIN);
  OK(timerfd_gettime(timer, &setting));
  TRUE(setting.it_interval.tv_sec == 7 && setting.it_value.tv_sec > 50 &&
       setting.it_value.tv_sec <= 100);
  setting.it_value = {-1, 0};
  FAILS(timerfd_settime(timer, 0, &setting, nullptr), EINVAL);
  FAILS(timerfd_gettime(eventfd(0, 0), &setting), EINVAL);
}

CASE(PipeSplicedFromAFileToASocket) {
  const int file = Create("a", "abcdef");
  const auto [reader, writer] = Piped();
  const auto [copy_reader, copy_writer] = Piped();
  const auto [near, far] = Paired();
  FAILS(splice(file, nullptr, near, nullptr, 4, 0), EINVAL);
  FAILS(splice(reader, nullptr, near, nullptr, 4, SPLICE_F_NONBLOCK), EAGAIN);
  off_t offset = 2;
  FAILS(splice(reader, &offset, near, nullptr, 4, 0), ESPIPE);
  EQ(splice(file, &offset, writer, nullptr, 100, 0), 4);
  EQ(offset, 6);
  EQ(tee(reader, copy_writer, 3, 0), 3);
  EQ(splice(reader, nullptr, near, nullptr, 1, 0), 1);
  EQ(Take(far), 1);
  EQ(splice(reader, nullptr, copy_writer, nullptr, 100, 0), 3);
  EQ(splice(copy_reader, nullptr, file, &offset, 100, 0), 6);
  TRUE(Contents(file) == "abcdefcdedef");
  OK(close(writer));
  EQ(splice(reader, nullptr, near, nullptr, 4, 0), 0);
}

}  // namespace
}  // namespace linux_cases
