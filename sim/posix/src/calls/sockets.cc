// The system calls on sockets.

#include <algorithm>
#include <climits>
#include <cstring>

#include "calls/inet.h"
#include "calls/pipes.h"
#include "calls/signals.h"
#include "calls/system_calls.h"

namespace detsim::internal::posix {
namespace {

constexpr int kCreationFlags = SOCK_NONBLOCK | SOCK_CLOEXEC;

// It can only be opened, so that the C library can find its cache of user names missing.
class NamedSocket final : public Description {};

bool IsNameCache(const void* address, socklen_t size) {
  const std::string_view bytes(static_cast<const char*>(address), size);
  return bytes.find("/run/nscd/socket") != std::string_view::npos;
}

template <class Work>
IoResult WithSocket(Thread& thread, int descriptor, Work work) {
  if (Find<NamedSocket>(thread, descriptor) != nullptr) thread.Refuse(" on a named Unix socket");
  return With<InetSocket>(thread, descriptor, ENOTSOCK, work);
}

// Null unless it is an end of a pair of sockets.
std::shared_ptr<PipeEnd> FindPaired(Thread& thread, int descriptor) {
  const auto end = Find<PipeEnd>(thread, descriptor);
  return end != nullptr && end->is_socket() ? end : nullptr;
}

template <class Work>
IoResult WithAddress(const sockaddr_in* address, socklen_t size, Work work) {
  if (address == nullptr || size < sizeof *address) return -EINVAL;
  if (address->sin_family != AF_INET) return -EAFNOSUPPORT;
  return work(Address{ntohl(address->sin_addr.s_addr), ntohs(address->sin_port)});
}

// Cuts `value` to the room that `size` says there is.
IoResult GiveBytes(const void* value, std::size_t value_size, void* to, socklen_t* size) {
  if (to == nullptr || size == nullptr) return 0;
  std::memcpy(to, value, std::min<std::size_t>(*size, value_size));
  *size = static_cast<socklen_t>(value_size);
  return 0;
}

IoResult GiveAddress(Address address, void* to, socklen_t* size) {
  const sockaddr_in converted = {AF_INET, htons(address.port), {htonl(address.ip)}};
  return GiveBytes(&converted, sizeof converted, to, size);
}

IoResult OpenSocket(Thread& thread, int family, int type_and_flags) {
  const int type = type_and_flags & ~kCreationFlags;
  if (family == AF_INET6) return -EAFNOSUPPORT;
  if (family == AF_UNIX) {
    return Install(thread.process, std::make_shared<NamedSocket>(), type_and_flags);
  }
  if (family != AF_INET || (type != SOCK_STREAM && type != SOCK_DGRAM)) {
    thread.Refuse(Concat(" with family ", family, " and type ", type));
  }
  return Install(thread.process, InetSocket::Make(thread.node, type), type_and_flags);
}

IoResult OpenSocketPair(Thread& thread, int family, int type, int /*protocol*/, int* ends) {
  if (family != AF_UNIX) return -EOPNOTSUPP;
  if ((type & ~kCreationFlags) != SOCK_STREAM) thread.Refuse(" for other than a stream");
  return OpenPipe(thread, ends, type, /*both_ways=*/true);
}

IoResult ConnectSocket(Thread& thread, int descriptor, const sockaddr_in* to, socklen_t size) {
  if (Find<NamedSocket>(thread, descriptor) != nullptr && IsNameCache(to, size)) return -ENOENT;
  return WithSocket(thread, descriptor, [&](InetSocket& socket) {
    return WithAddress(to, size, [&](Address peer) { return socket.Connect(thread, peer); });
  });
}

IoResult AcceptConnection(Thread& thread, int descriptor, void* from, socklen_t* size, int flags) {
  return WithSocket(thread, descriptor, [&](InetSocket& listener) {
    std::shared_ptr<InetSocket> accepted;
    const IoResult result = thread.Resume(listener.Accept(thread, accepted));
    if (result < 0) return result;
    GiveAddress(*accepted->peer, from, size);
    return Install(thread.process, accepted, flags);
  });
}

IoResult SendMessage(Thread& thread, int descriptor, const msghdr* message, int how) {
  if (message->msg_iovlen > IOV_MAX) return -EMSGSIZE;
  if (message->msg_controllen != 0 || (how & MSG_OOB) != 0)
    thread.Refuse(" with control or urgent data");
  const std::string bytes = Gather({message->msg_iov, message->msg_iovlen});
  const auto send = [&](InetSocket& socket) {
    if (message->msg_name == nullptr || message->msg_namelen == 0) {
      return socket.Send(thread, bytes, how, std::nullopt);
    }
    return WithAddress(static_cast<const sockaddr_in*>(message->msg_name), message->msg_namelen,
                       [&](Address to) { return socket.Send(thread, bytes, how, to); });
  };
  const auto pair = FindPaired(thread, descriptor);
  const IoResult result = thread.Resume(pair != nullptr ? pair->Send(thread, bytes, how)
                                                        : WithSocket(thread, descriptor, send));
  if (result == -EPIPE && (how & MSG_NOSIGNAL) == 0) RaiseSignal(thread, SIGPIPE);
  return result;
}

IoResult ReceiveMessage(Thread& thread, int descriptor, msghdr* message, int how) {
  if (message->msg_iovlen > IOV_MAX) return -EMSGSIZE;
  if ((how & (MSG_OOB | MSG_ERRQUEUE)) != 0) return -EAGAIN;
  const auto pair = FindPaired(thread, descriptor);
  std::optional<Address> from;
  IoResult room = 0;
  const IoResult size = Scatter(thread, {message->msg_iov, message->msg_iovlen}, [&](auto buffer) {
    room = static_cast<IoResult>(buffer.size());
    if (pair != nullptr) {
      return pair->Receive(thread, buffer, how);
    }
    return WithSocket(thread, descriptor, [&](InetSocket& socket) {
      return socket.Receive(thread, buffer, how, from);
    });
  });
  if (size < 0) return size;
  if (from) GiveAddress(*from, message->msg_name, &message->msg_namelen);
  if (!from) message->msg_namelen = 0;
  message->msg_controllen = 0;
  message->msg_flags = size > room ? MSG_TRUNC : 0;
  return (how & MSG_TRUNC) != 0 ? size : std::min(size, room);
}

IoResult SendTo(Thread& thread, int descriptor, void* bytes, std::size_t size, int how, void* to,
                socklen_t to_size) {
  iovec part = {bytes, size};
  const msghdr message = {to, to_size, &part, 1};
  return SendMessage(thread, descriptor, &message, how);
}

IoResult ReceiveFrom(Thread& thread, int descriptor, void* bytes, std::size_t size, int how,
                     void* from, socklen_t* from_size) {
  iovec part = {bytes, size};
  msghdr message = {from, from_size != nullptr ? *from_size : 0, &part, 1};
  const IoResult result = ReceiveMessage(thread, descriptor, &message, how);
  if (result >= 0 && from_size != nullptr) *from_size = message.msg_namelen;
  return result;
}

IoResult ShutSocket(Thread& thread, int descriptor, int how) {
  if (const auto pair = FindPaired(thread, descriptor)) {
    return pair->Shut(how != SHUT_WR, how != SHUT_RD), 0;
  }
  return WithSocket(thread, descriptor, [&](InetSocket& socket) {
    return socket.Shut(how != SHUT_WR, how != SHUT_RD);
  });
}

template <class Work>
IoResult WithAnySocket(Thread& thread, int descriptor, Work work) {
  const auto pair = FindPaired(thread, descriptor);
  return pair != nullptr ? work(*pair) : WithSocket(thread, descriptor, work);
}

IoResult SetOption(Thread& thread, int descriptor, int level, int name, const char* value,
                   socklen_t size) {
  return WithAnySocket(thread, descriptor, [&](Endpoint& socket) {
    socket.options[{level, name}].assign(value, size);
    return IoResult{0};
  });
}

IoResult GetOption(Thread& thread, int descriptor, int level, int name, char* value,
                   socklen_t* size) {
  constexpr int kBufferBytes = 262'144;
  return WithAnySocket(thread, descriptor, [&](Endpoint& socket) {
    if (const auto set = socket.options.find({level, name}); set != socket.options.end()) {
      return GiveBytes(set->second.data(), set->second.size(), value, size);
    }
    auto* const inet = dynamic_cast<InetSocket*>(&socket);
    int number = 0;
    if (level == SOL_SOCKET && name == SO_ERROR && inet != nullptr) number = inet->error();
    if (level == SOL_SOCKET && name == SO_TYPE) number = inet != nullptr ? inet->type : SOCK_STREAM;
    if (level == SOL_SOCKET && (name == SO_SNDBUF || name == SO_RCVBUF)) number = kBufferBytes;
    std::memset(value, 0, *size);
    std::memcpy(value, &number, std::min<std::size_t>(*size, sizeof number));
    return IoResult{0};
  });
}

template <bool kOfPeer>
IoResult GetName(Thread& thread, int descriptor, void* to, socklen_t* size) {
  constexpr sa_family_t kUnnamed = AF_UNIX;
  if (FindPaired(thread, descriptor) != nullptr)
    return GiveBytes(&kUnnamed, sizeof kUnnamed, to, size);
  return WithSocket(thread, descriptor, [&](InetSocket& socket) {
    const std::optional<Address> address = kOfPeer ? socket.peer : socket.local;
    return address ? GiveAddress(*address, to, size) : -ENOTCONN;
  });
}

}  // namespace

void AddSocketCalls(CallTable& table) {
  table.Add(SYS_socket, OpenSocket);
  table.Add(SYS_socketpair, OpenSocketPair);
  table.Add(SYS_bind, [](Thread& thread, int descriptor, sockaddr_in* to, socklen_t size) {
    return WithSocket(thread, descriptor, [&](InetSocket& socket) {
      return WithAddress(to, size, [&](Address address) { return socket.Bind(address); });
    });
  });
  table.Add(SYS_connect, ConnectSocket);
  table.Add(SYS_listen, [](Thread& thread, int descriptor) {
    return WithSocket(thread, descriptor, [](InetSocket& socket) { return socket.Listen(); });
  });
  table.Add(SYS_accept4, AcceptConnection);
  table.Add(SYS_accept, [](Thread& thread, int descriptor, void* from, socklen_t* size) {
    return AcceptConnection(thread, descriptor, from, size, 0);
  });
  table.Add(SYS_getsockname, GetName</*kOfPeer=*/false>);
  table.Add(SYS_getpeername, GetName</*kOfPeer=*/true>);
  table.Add(SYS_sendmsg, SendMessage);
  table.Add(SYS_recvmsg, ReceiveMessage);
  table.Add(SYS_sendto, SendTo);
  table.Add(SYS_recvfrom, ReceiveFrom);
  table.Add(SYS_shutdown, ShutSocket);
  table.Add(SYS_setsockopt, SetOption);
  table.Add(SYS_getsockopt, GetOption);
  table.AddConstant({SYS_sendmmsg, SYS_recvmmsg}, -ENOSYS);
  table.MarkCancellable(
      {SYS_connect, SYS_accept, SYS_accept4, SYS_sendmsg, SYS_recvmsg, SYS_sendto, SYS_recvfrom});
}

}  // namespace detsim::internal::posix
