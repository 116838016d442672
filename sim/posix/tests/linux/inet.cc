#include <netdb.h>
#include <netinet/tcp.h>
#include <sys/ioctl.h>

#include "cases.h"

namespace linux_cases {
namespace {

// Stays bound, so that nothing else can listen on its port.
Bound Refusing() { return Bound(SOCK_STREAM, Bound::kNever); }

// Of this process alone, so that no connection of an earlier run lingers on one of its ports.
in_addr_t OtherLoopback() { return INADDR_LOOPBACK + getpid(); }

int StartRefusedConnection() {
  const int near = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
  FAILS(Refusing().ConnectFrom(near), EINPROGRESS);
  TRUE(Polled(near, POLLOUT) & POLLERR);
  return near;
}

void Enable(int socket, int option) {
  const int on = 1;
  OK(setsockopt(socket, SOL_SOCKET, option, &on, sizeof on));
}

CASE(TcpConnectWithoutWaiting) {
  Bound listener(SOCK_STREAM | SOCK_NONBLOCK);
  FAILS(accept(listener.socket, nullptr, nullptr), EAGAIN);
  const int near = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
  FAILS(listener.ConnectFrom(near), EINPROGRESS);
  EQ(Polled(near, POLLOUT), POLLOUT);
  EQ(Option(near, SO_ERROR), 0);
  EQ(Polled(listener.socket, POLLIN), POLLIN);
  const int far = accept(listener.socket, nullptr, nullptr);
  EQ(fcntl(far, F_GETFL) & O_NONBLOCK, 0);
  EQ(PortOf(far, getpeername), PortOf(near));
  EQ(PortOf(near, getpeername), listener.in.sin_port);
}

// One way to learn how a connection went is to connect again.
CASE(TcpConnectAgain) {
  Bound listener(SOCK_STREAM);
  const int near = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
  FAILS(listener.ConnectFrom(near), EINPROGRESS);
  EQ(Polled(near, POLLOUT), POLLOUT);
  OK(listener.ConnectFrom(near));
  FAILS(listener.ConnectFrom(near), EISCONN);
}

CASE(TcpRefused) {
  FAILS(Refusing().ConnectFrom(socket(AF_INET, SOCK_STREAM, 0)), ECONNREFUSED);
  EQ(Option(StartRefusedConnection(), SO_ERROR), ECONNREFUSED);
}

CASE(TcpErrorIsGivenOnce) {
  const int near = StartRefusedConnection();
  EQ(Option(near, SO_ERROR), ECONNREFUSED);
  EQ(Option(near, SO_ERROR), 0);
}

CASE(TcpKeepsItsBoundPort) {
  Bound listener(SOCK_STREAM);
  const Bound near = Refusing();
  OK(listener.ConnectFrom(near.socket));
  EQ(PortOf(near.socket), near.in.sin_port);
}

CASE(TcpListensOnlyOnItsAddress) {
  Bound listener(SOCK_STREAM);
  listener.in.sin_addr.s_addr = htonl(OtherLoopback());
  OK(bind(socket(AF_INET, SOCK_STREAM, 0), listener.address(), sizeof listener.in));
  FAILS(listener.ConnectFrom(socket(AF_INET, SOCK_STREAM, 0)), ECONNREFUSED);
}

CASE(TcpPeekAndWait) {
  const auto [near, far] = Connected();
  FAILS(Take(near, MSG_DONTWAIT), EAGAIN);
  std::jthread sender([&] { Put(far, "ab"), Put(far, "cde"), shutdown(far, SHUT_WR); });
  EQ(Take(near, MSG_PEEK, 1), 1);
  EQ(Take(near, MSG_WAITALL, 4), 4);
  EQ(Take(near, MSG_WAITALL, 4), 1);
  EQ(Take(near), 0);
}

CASE(TcpPeekAtAll) {
  const auto [near, far] = Connected();
  std::jthread sender([&] { Put(far, "ab"), std::this_thread::sleep_for(30ms), Put(far, "cd"); });
  EQ(Take(near, MSG_PEEK | MSG_WAITALL, 4), 4);
}

CASE(TcpHalfClosed) {
  const auto [near, far] = Connected();
  OK(shutdown(near, SHUT_WR));
  FAILS(send(near, "x", 1, MSG_NOSIGNAL), EPIPE);
  EQ(Polled(far, POLLIN | POLLRDHUP), POLLIN | POLLRDHUP);
  EQ(Take(far), 0);
  EQ(Put(far, "x"), 1);
  EQ(Take(near), 1);
  FAILS(shutdown(socket(AF_INET, SOCK_STREAM, 0), SHUT_RDWR), ENOTCONN);
}

CASE(TcpShutdownEndsWaits) {
  Bound listener(SOCK_STREAM);
  const auto [near, far] = Connected();
  std::jthread acceptor([&] { FAILS(accept(listener.socket, nullptr, nullptr), EINVAL); });
  std::jthread reader([&] { EQ(Take(near), 0); });
  std::this_thread::sleep_for(5ms);
  OK(shutdown(listener.socket, SHUT_RDWR));
  OK(shutdown(near, SHUT_RDWR));
}

CASE(TcpWriteToClosedPeer) {
  const auto [near, far] = Connected();
  OK(close(far));
  EQ(Take(near), 0);
  EQ(Put(near, "x"), 1);
  TRUE(Polled(near, 0) & POLLHUP);
  FAILS(send(near, "x", 1, MSG_NOSIGNAL), EPIPE);
}

CASE(TcpResetByUnreadBytes) {
  const auto [near, far] = Connected();
  Put(near, "x");
  EQ(Polled(far, POLLIN), POLLIN);
  OK(close(far));
  FAILS(Take(near), ECONNRESET);
}

CASE(TcpResetByLinger) {
  const auto [near, far] = Connected();
  const linger none = {1, 0};
  OK(setsockopt(far, SOL_SOCKET, SO_LINGER, &none, sizeof none));
  OK(close(far));
  FAILS(Take(near), ECONNRESET);
}

CASE(TcpReceiveTimeout) {
  const auto [near, far] = Connected();
  const timeval patience = {0, 20'000};
  OK(setsockopt(near, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience));
  FAILS(Take(near), EAGAIN);
}

CASE(TcpDescribesItself) {
  const int listener = Bound(SOCK_STREAM).socket;
  EQ(Option(listener, SO_TYPE), SOCK_STREAM);
  EQ(Option(listener, SO_DOMAIN), AF_INET);
  EQ(Option(listener, SO_ACCEPTCONN), 1);
}

CASE(UdpTruncates) {
  Bound receiver(SOCK_DGRAM);
  const int sender = socket(AF_INET, SOCK_DGRAM, 0);
  FAILS(Put(sender, "x"), EDESTADDRREQ);
  OK(receiver.ConnectFrom(sender));
  FAILS(Put(sender, std::string(70'000, 'x')), EMSGSIZE);
  EQ(Put(sender, "abcdef"), 6);
  EQ(Take(receiver.socket, MSG_PEEK | MSG_TRUNC, 2), 6);
  char byte;
  iovec part = {&byte, 1};
  msghdr message = {.msg_iov = &part, .msg_iovlen = 1};
  EQ(recvmsg(receiver.socket, &message, 0), 1);
  EQ(message.msg_flags, MSG_TRUNC);
  FAILS(Take(receiver.socket, MSG_DONTWAIT), EAGAIN);
  EQ(send(sender, "", 0, 0), 0);
  EQ(Take(receiver.socket), 0);
}

CASE(UdpRefused) {
  Bound gone(SOCK_DGRAM);
  const int sender = Bound(SOCK_DGRAM).socket;
  OK(gone.ConnectFrom(sender));
  OK(close(gone.socket));
  EQ(Put(sender, "x"), 1);
  EQ(Polled(sender, POLLIN), POLLERR);
  FAILS(Take(sender, MSG_DONTWAIT), ECONNREFUSED);
}

CASE(NameThatMustBeNumeric) {
  const addrinfo hints = {.ai_flags = AI_NUMERICHOST, .ai_family = AF_INET};
  addrinfo* answers = nullptr;
  OK(getaddrinfo("127.0.0.1", "80", &hints, &answers));
  EQ(getaddrinfo("localhost", "80", &hints, &answers), EAI_NONAME);
}

CASE(TcpPortIsTakenAtBind) {
  Bound first = Refusing();
  const int second = socket(AF_INET, SOCK_STREAM, 0);
  FAILS(bind(second, first.address(), sizeof first.in), EADDRINUSE);
  FAILS(bind(first.socket, first.address(), sizeof first.in), EINVAL);
  FAILS(bind(second, first.address(), 4), EINVAL);
}

CASE(TcpPortIsShared) {
  for (const int option : {SO_REUSEADDR, SO_REUSEPORT}) {
    sockaddr_in in = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
    const int sockets[] = {socket(AF_INET, SOCK_STREAM, 0), socket(AF_INET, SOCK_STREAM, 0)};
    for (const int each : sockets) {
      Enable(each, option);
      OK(bind(each, reinterpret_cast<sockaddr*>(&in), sizeof in));
      in.sin_port = PortOf(each);
    }
    OK(listen(sockets[0], 1));
    EQ(listen(sockets[1], 1), option == SO_REUSEPORT ? 0 : -EADDRINUSE);
  }
}

CASE(TcpListenersOnTwoAddresses) {
  Bound first(SOCK_STREAM | SOCK_NONBLOCK);
  Bound second = first;
  second.socket = socket(AF_INET, SOCK_STREAM, 0);
  second.in.sin_addr.s_addr = htonl(OtherLoopback());
  OK(bind(second.socket, second.address(), sizeof second.in));
  OK(listen(second.socket, 1));
  OK(second.ConnectFrom(socket(AF_INET, SOCK_STREAM, 0)));
  sockaddr_in local = {};
  socklen_t size = sizeof local;
  OK(getsockname(accept(second.socket, nullptr, nullptr), reinterpret_cast<sockaddr*>(&local),
                 &size));
  EQ(ntohl(local.sin_addr.s_addr), OtherLoopback());
  FAILS(accept(first.socket, nullptr, nullptr), EAGAIN);
}

CASE(TcpBeforeItIsConnected) {
  const int fresh = socket(AF_INET, SOCK_STREAM, 0);
  FAILS(Take(fresh), ENOTCONN);
  FAILS(send(fresh, "x", 1, MSG_NOSIGNAL), EPIPE);
  FAILS(accept(fresh, nullptr, nullptr), EINVAL);
  TRUE(PortOf(fresh, getpeername) == -1 && errno == ENOTCONN);
  EQ(Polled(fresh, POLLIN | POLLOUT), POLLOUT | POLLHUP);
  FAILS(Take(Bound(SOCK_STREAM).socket), ENOTCONN);
  FAILS(listen(Connected().near, 1), EINVAL);
  FAILS(listen(Piped().near, 1), ENOTSOCK);
  FAILS(listen(Bound(SOCK_DGRAM).socket, 1), EOPNOTSUPP);
  FAILS(socket(AF_INET, SOCK_STREAM, IPPROTO_UDP), EPROTONOSUPPORT);
  FAILS(shutdown(Connected().near, 9), EINVAL);
}

CASE(TcpResetIsGivenOnce) {
  Handle(SIGPIPE);
  const auto [near, far] = Connected();
  Put(near, "x");
  EQ(Polled(far, POLLIN), POLLIN);
  OK(close(far));
  EQ(Polled(near, 0), POLLERR | POLLHUP);
  EQ(Polled(near, POLLIN | POLLOUT | POLLRDHUP), POLLIN | POLLOUT | POLLRDHUP | POLLERR | POLLHUP);
  FAILS(Put(near, "x"), ECONNRESET);
  EQ(caught, 0);
  EQ(Polled(near, 0), POLLHUP);
  EQ(Take(near), 0);
  FAILS(Put(near, "x"), EPIPE);
  EQ(caught, 1);
  TRUE(PortOf(near, getpeername) == -1 && errno == ENOTCONN);
  FAILS(shutdown(near, SHUT_RDWR), ENOTCONN);
}

CASE(TcpWriteToClosedPeerSignals) {
  Handle(SIGPIPE);
  const auto [near, far] = Connected();
  OK(close(far));
  EQ(Take(near), 0);
  EQ(Put(near, "x"), 1);
  TRUE(Polled(near, 0) & POLLERR);
  EQ(Take(near), 0);
  FAILS(Put(near, "x"), EPIPE);
  EQ(caught, 1);
}

CASE(TcpAfterARefusal) {
  const int near = StartRefusedConnection();
  FAILS(Take(near), ECONNREFUSED);
  FAILS(send(near, "x", 1, MSG_NOSIGNAL), EPIPE);
  const int other = StartRefusedConnection();
  Bound listener(SOCK_STREAM);
  FAILS(listener.ConnectFrom(other), ECONNREFUSED);
  FAILS(listener.ConnectFrom(other), EINPROGRESS);
  EQ(Polled(other, POLLOUT), POLLOUT);
}

CASE(TcpResetByAClosedListener) {
  Bound listener(SOCK_STREAM);
  const int near = socket(AF_INET, SOCK_STREAM, 0);
  OK(listener.ConnectFrom(near));
  EQ(Polled(listener.socket, POLLIN), POLLIN);
  OK(close(listener.socket));
  FAILS(Take(near), ECONNRESET);
}

CASE(TcpWriterIsStoppedByAReset) {
  const auto [near, far] = Connected();
  Fill(near);
  const std::jthread closer([&] { Nap(), close(far); });
  const std::string more(1 << 20, 'x');
  while (send(near, more.data(), more.size(), MSG_NOSIGNAL) > 0) continue;
  EQ(errno, ECONNRESET);
}

CASE(TcpShutForReading) {
  const auto [near, far] = Connected();
  Put(far, "ab");
  EQ(Take(near, MSG_PEEK | MSG_WAITALL, 2), 2);
  int waiting = 0;
  OK(ioctl(near, FIONREAD, &waiting));
  EQ(waiting, 2);
  OK(shutdown(near, SHUT_RD));
  EQ(Take(near, MSG_WAITALL), 2);
  EQ(Take(near), 0);
  EQ(Polled(near, POLLIN | POLLRDHUP), POLLIN | POLLRDHUP);
  EQ(Put(near, "x"), 1);
}

CASE(TcpOptions) {
  const int near = Connected().near;
  const int seven = 7;
  OK(setsockopt(near, SOL_SOCKET, SO_KEEPALIVE, &seven, sizeof seven));
  EQ(Option(near, SO_KEEPALIVE), 1);
  const int bytes = 20'000;
  OK(setsockopt(near, SOL_SOCKET, SO_RCVBUF, &bytes, sizeof bytes));
  EQ(Option(near, SO_RCVBUF), 2L * bytes);
  EQ(Option(near, SO_PROTOCOL), IPPROTO_TCP);
  FAILS(setsockopt(near, SOL_SOCKET, SO_REUSEADDR, &seven, 1), EINVAL);
  FAILS(setsockopt(near, SOL_SOCKET, SO_TYPE, &seven, sizeof seven), ENOPROTOOPT);
  const timeval bad = {0, 1'000'000};
  FAILS(setsockopt(near, SOL_SOCKET, SO_RCVTIMEO, &bad, sizeof bad), EDOM);
  FAILS(setsockopt(Paired().near, SOL_TCP, TCP_NODELAY, &seven, sizeof seven), EOPNOTSUPP);
  FAILS(setsockopt(Bound(SOCK_DGRAM).socket, SOL_TCP, TCP_NODELAY, &seven, sizeof seven),
        ENOPROTOOPT);
}

CASE(UdpListensOnlyOnItsAddress) {
  Bound receiver(SOCK_DGRAM);
  const int sender = socket(AF_INET, SOCK_DGRAM, 0);
  receiver.in.sin_addr.s_addr = htonl(OtherLoopback());
  OK(receiver.ConnectFrom(sender));
  EQ(Put(sender, "x"), 1);
  FAILS(Take(sender), ECONNREFUSED);
  FAILS(Take(sender, MSG_DONTWAIT), EAGAIN);
  FAILS(Take(receiver.socket, MSG_DONTWAIT), EAGAIN);
}

CASE(UdpHearsOnlyItsPeer) {
  Bound receiver(SOCK_DGRAM);
  Bound peer(SOCK_DGRAM);
  OK(peer.ConnectFrom(receiver.socket));
  EQ(sendto(Bound(SOCK_DGRAM).socket, "x", 1, 0, receiver.address(), sizeof receiver.in), 1);
  EQ(Polled(receiver.socket, POLLIN, 20), 0);
  EQ(sendto(peer.socket, "ab", 2, 0, receiver.address(), sizeof receiver.in), 2);
  sockaddr_in from = {};
  socklen_t size = sizeof from;
  char byte = 0;
  EQ(recvfrom(receiver.socket, &byte, 1, 0, reinterpret_cast<sockaddr*>(&from), &size), 1);
  TRUE(from.sin_port == peer.in.sin_port && from.sin_addr.s_addr == peer.in.sin_addr.s_addr);
  const sockaddr nobody = {AF_UNSPEC};
  OK(connect(receiver.socket, &nobody, sizeof nobody));
  FAILS(Put(receiver.socket, "x"), EDESTADDRREQ);
}

CASE(UdpInBatches) {
  Bound receiver(SOCK_DGRAM);
  const int sender = socket(AF_INET, SOCK_DGRAM, 0);
  OK(receiver.ConnectFrom(sender));
  char bytes[] = "ab";
  iovec part = {bytes, 2};
  const mmsghdr one = {{.msg_iov = &part, .msg_iovlen = 1}};
  mmsghdr messages[] = {one, one};
  EQ(sendmmsg(sender, messages, 2, 0), 2);
  EQ(recvmmsg(receiver.socket, messages, 2, 0, nullptr), 2);
  EQ(messages[1].msg_len, 2);
}

CASE(UdpShutdownEndsAWait) {
  const int receiver = Bound(SOCK_DGRAM).socket;
  const std::jthread reader([&] { EQ(Take(receiver), 0); });
  FAILS(shutdown(receiver, SHUT_RD), ENOTCONN);
}

CASE(NamesThroughEachInterface) {
  addrinfo hints = {.ai_flags = AI_CANONNAME, .ai_family = AF_INET, .ai_socktype = SOCK_STREAM};
  addrinfo* answers = nullptr;
  OK(getaddrinfo("localhost", "80", &hints, &answers));
  const auto* const address = reinterpret_cast<sockaddr_in*>(answers->ai_addr);
  TRUE(ntohl(address->sin_addr.s_addr) == INADDR_LOOPBACK && ntohs(address->sin_port) == 80);
  TRUE(answers->ai_protocol == IPPROTO_TCP && answers->ai_canonname != nullptr);
  char host[64];
  char service[8];
  OK(getnameinfo(answers->ai_addr, answers->ai_addrlen, host, sizeof host, service, sizeof service,
                 NI_NAMEREQD | NI_NUMERICSERV));
  TRUE(std::string(host).starts_with("localhost") && std::string(service) == "80");
  freeaddrinfo(answers);
  hints = {.ai_flags = AI_NUMERICSERV};
  EQ(getaddrinfo("127.0.0.1", "web", &hints, &answers), EAI_NONAME);
  const hostent* const entry = gethostbyname("localhost");
  TRUE(entry != nullptr && entry->h_addr_list[0][0] == 127);
}

CASE(TcpShutAfterThePeerHasClosed) {
  const auto [near, far] = Connected();
  OK(close(far));
  EQ(Take(near), 0);
  Nap();
  OK(shutdown(near, SHUT_WR));
  Nap();
  EQ(Polled(near, 0), POLLHUP);
  EQ(Option(near, SO_ERROR), 0);
}

CASE(TcpReceivesNothing) {
  const auto [near, far] = Connected();
  FAILS(Take(near, MSG_DONTWAIT, 0), EAGAIN);
  EQ(Put(far, "x"), 1);
  EQ(Polled(near, POLLIN), POLLIN);
  EQ(Take(near, 0, 0), 0);
  EQ(Take(near), 1);
  int count = 0;
  FAILS(ioctl(Bound(SOCK_STREAM).socket, FIONREAD, &count), EINVAL);
}

CASE(UdpTellsWhereADatagramArrived) {
  Bound bound(SOCK_DGRAM);
  const int on = 1;
  OK(setsockopt(bound.socket, SOL_IP, IP_PKTINFO, &on, sizeof on));
  OK(bound.ConnectFrom(bound.socket));
  EQ(Put(bound.socket, "x"), 1);
  alignas(cmsghdr) char control[CMSG_SPACE(sizeof(in_pktinfo))] = {};
  char byte = 0;
  iovec part = {&byte, 1};
  msghdr message = {nullptr, 0, &part, 1, control, sizeof control};
  EQ(recvmsg(bound.socket, &message, 0), 1);
  const auto* const header = reinterpret_cast<cmsghdr*>(control);
  EQ(header->cmsg_type, IP_PKTINFO);
  EQ(reinterpret_cast<const in_pktinfo*>(CMSG_DATA(header))->ipi_addr.s_addr,
     htonl(INADDR_LOOPBACK));
  EQ(sendmsg(bound.socket, &message, 0), 1);
  EQ(Take(bound.socket), 1);
}

}  // namespace
}  // namespace linux_cases
