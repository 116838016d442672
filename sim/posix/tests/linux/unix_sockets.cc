#include <sys/un.h>

#include <cstddef>
#include <cstring>

#include "cases.h"

namespace linux_cases {
namespace {

struct UnixName {
  explicit UnixName(const std::string& path) : size(offsetof(sockaddr_un, sun_path) + path.size()) {
    path.copy(un.sun_path, sizeof un.sun_path);
  }
  sockaddr* address() { return reinterpret_cast<sockaddr*>(&un); }
  int Bind(int socket) { return bind(socket, address(), size); }
  int ConnectFrom(int socket) { return connect(socket, address(), size); }

  sockaddr_un un = {AF_UNIX};
  socklen_t size;
};

int NewUnix(int type = SOCK_STREAM) { return socket(AF_UNIX, type, 0); }

CASE(PairClosed) {
  const auto [near, far] = Paired();
  EQ(Put(far, "ab"), 2);
  OK(close(far));
  EQ(Polled(near, POLLIN | POLLRDHUP), POLLIN | POLLRDHUP | POLLHUP);
  EQ(Take(near), 2);
  EQ(Take(near), 0);
  FAILS(send(near, "x", 1, MSG_NOSIGNAL), EPIPE);
}

CASE(PairShutdownEndsAWait) {
  const auto [near, far] = Paired();
  std::jthread reader([&] { EQ(Take(near), 0); });
  OK(shutdown(near, SHUT_RDWR));
}

CASE(PairHoldsMoreThanAPipe) { EQ(Put(Paired().near, std::string(100'000, 'x')), 100'000); }

CASE(PairResetByUnreadBytes) {
  const auto [near, far] = Paired();
  Put(near, "x");
  OK(close(far));
  EQ(Polled(near, 0), POLLERR | POLLHUP);
  FAILS(Take(near), ECONNRESET);
  EQ(Take(near), 0);
}

CASE(PairHalfClosed) {
  Handle(SIGPIPE);
  const auto [near, far] = Paired();
  OK(shutdown(near, SHUT_RD));
  FAILS(Put(far, "x"), EPIPE);
  EQ(caught, 1);
  EQ(Put(near, "x"), 1);
  EQ(Polled(far, POLLIN | POLLRDHUP), POLLIN);
}

CASE(PairKeepsMessagesApart) {
  for (const int type : {SOCK_DGRAM, SOCK_SEQPACKET}) {
    int ends[2];
    OK(socketpair(AF_UNIX, type, 0, ends));
    Put(ends[0], "abc");
    Put(ends[0], "de");
    EQ(Take(ends[1], MSG_TRUNC, 1), 3);
    EQ(Take(ends[1]), 2);
    OK(close(ends[0]));
    EQ(Take(ends[1], MSG_DONTWAIT), type == SOCK_DGRAM ? -EAGAIN : 0);
    FAILS(send(ends[1], "x", 1, MSG_NOSIGNAL), type == SOCK_DGRAM ? ECONNREFUSED : EPIPE);
  }
}

CASE(PairCarriesMoreThanItHolds) {
  const auto [near, far] = Paired();
  const std::jthread writer([&] { EQ(Put(near, std::string(1 << 20, 'x')), 1 << 20); });
  std::string bytes(1 << 20, '\0');
  EQ(recv(far, bytes.data(), bytes.size(), MSG_WAITALL), 1 << 20);
  TRUE(bytes.find_first_not_of('x') == std::string::npos);
}

CASE(PairPassesADescriptor) {
  const auto [near, far] = Paired();
  int file = Create("a", "passed");
  char byte = 0;
  iovec part = {&byte, 1};
  alignas(cmsghdr) char control[CMSG_SPACE(sizeof file)] = {};
  msghdr message = {nullptr, 0, &part, 1, control, sizeof control};
  *CMSG_FIRSTHDR(&message) = {CMSG_LEN(sizeof file), SOL_SOCKET, SCM_RIGHTS};
  std::memcpy(CMSG_DATA(CMSG_FIRSTHDR(&message)), &file, sizeof file);
  EQ(sendmsg(near, &message, 0), 1);
  OK(close(file));
  std::memset(control, 0, sizeof control);
  EQ(recvmsg(far, &message, MSG_CMSG_CLOEXEC), 1);
  std::memcpy(&file, CMSG_DATA(CMSG_FIRSTHDR(&message)), sizeof file);
  TRUE(Contents(file) == "passed" && fcntl(file, F_GETFD) == FD_CLOEXEC);
}

CASE(UnixSocketAtAPath) {
  UnixName name("socket");
  FAILS(name.ConnectFrom(NewUnix()), ENOENT);
  const int listener = NewUnix();
  FAILS(listen(listener, 1), EINVAL);
  OK(name.Bind(listener));
  TRUE(S_ISSOCK(Info("socket").st_mode));
  FAILS(open("socket", O_RDONLY), ENXIO);
  FAILS(name.ConnectFrom(NewUnix()), ECONNREFUSED);
  OK(listen(listener, 1));
  FAILS(name.ConnectFrom(NewUnix(SOCK_DGRAM)), EPROTOTYPE);
  const int near = NewUnix();
  OK(name.ConnectFrom(near));
  FAILS(name.ConnectFrom(near), EISCONN);
  EQ(Put(near, "x"), 1);
  UnixName peer("");
  EQ(Take(accept(listener, peer.address(), &peer.size)), 1);
  EQ(peer.size, sizeof(sa_family_t));
  peer.size = sizeof peer.un;
  OK(getpeername(near, peer.address(), &peer.size));
  TRUE(std::string(peer.un.sun_path) == "socket" && peer.size == name.size + 1);
  ucred credentials = {};
  socklen_t size = sizeof credentials;
  OK(getsockopt(near, SOL_SOCKET, SO_PEERCRED, &credentials, &size));
  TRUE(credentials.pid == getpid() && credentials.uid == getuid());
}

// Servers must remove it before they start again.
CASE(UnixSocketLeavesItsFile) {
  UnixName name("socket");
  const int first = NewUnix();
  OK(name.Bind(first));
  OK(listen(first, 0));
  const int near = NewUnix();
  OK(name.ConnectFrom(near));
  FAILS(name.ConnectFrom(NewUnix(SOCK_STREAM | SOCK_NONBLOCK)), EAGAIN);
  OK(close(first));
  FAILS(Take(near), ECONNRESET);
  FAILS(name.ConnectFrom(NewUnix()), ECONNREFUSED);
  FAILS(name.Bind(NewUnix()), EADDRINUSE);
  OK(unlink("socket"));
  OK(name.Bind(NewUnix()));
}

CASE(UnixDatagramsByAbstractNames) {
  UnixName name('\0' + ("detsim-case-" + std::to_string(getpid())));
  const int server = NewUnix(SOCK_DGRAM);
  const int client = NewUnix(SOCK_DGRAM);
  FAILS(name.ConnectFrom(client), ECONNREFUSED);
  FAILS(Put(client, "x"), ENOTCONN);
  OK(name.Bind(server));
  FAILS(name.Bind(client), EADDRINUSE);
  OK(UnixName("").Bind(client));
  EQ(sendto(client, "x", 1, 0, name.address(), name.size), 1);
  UnixName from(std::string(100, '\0'));
  char byte = 0;
  EQ(recvfrom(server, &byte, 1, 0, from.address(), &from.size), 1);
  EQ(sendto(server, "ab", 2, 0, from.address(), from.size), 2);
  EQ(Take(client), 2);
  OK(close(server));
  OK(name.Bind(NewUnix(SOCK_DGRAM)));
}

}  // namespace
}  // namespace linux_cases
