// The system calls on sockets.

#include <algorithm>
#include <climits>
#include <cstring>

#include "calls/inet.h"
#include "calls/pipes.h"
#include "calls/signals.h"
#include "core/system_calls.h"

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
  const auto pair = Find<PipeEnd>(thread, descriptor);
  const IoResult result =
      thread.Resume(pair != nullptr && (pair->flags & O_ACCMODE) == O_RDWR
                        ? pair->Send(thread, bytes, pair->blocks() && (how & MSG_DONTWAIT) == 0)
                        : WithSocket(thread, descriptor, send));
  if (result == -EPIPE && (how & MSG_NOSIGNAL) == 0) RaiseSignal(thread, SIGPIPE);
  return result;
}

IoResult ReceiveMessage(Thread& thread, int descriptor, msghdr* message, int how) {
  if (message->msg_iovlen > IOV_MAX) return -EMSGSIZE;
  if ((how & (MSG_OOB | MSG_ERRQUEUE)) != 0) return -EAGAIN;
  const auto pair = Find<PipeEnd>(thread, descriptor);
  std::optional<Address> from;
  IoResult room = 0;
  const IoResult size = Scatter(thread, {message->msg_iov, message->msg_iovlen}, [&](auto buffer) {
    room = static_cast<IoResult>(buffer.size());
    if (pair != nullptr && (pair->flags & O_ACCMODE) == O_RDWR) {
      return pair->Receive(thread, buffer, pair->blocks() && (how & MSG_DONTWAIT) == 0,
                           (how & MSG_PEEK) != 0);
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
  if (const auto pair = Find<PipeEnd>(thread, descriptor)) {
    return pair->Shut(how != SHUT_WR, how != SHUT_RD), 0;
  }
  return WithSocket(thread, descriptor, [&](InetSocket& socket) {
    return socket.Shut(how != SHUT_WR, how != SHUT_RD);
  });
}

IoResult SetOption(Thread& thread, int descriptor, int level, int name, const char* value,
                   socklen_t size) {
  if (Find<PipeEnd>(thread, descriptor) != nullptr) return 0;
  return WithSocket(thread, descriptor, [&](InetSocket& socket) {
    socket.options[{level, name}].assign(value, size);
    return 0;
  });
}

IoResult GetOption(Thread& thread, int descriptor, int level, int name, char* value,
                   socklen_t* size) {
  constexpr int kBufferBytes = 262'144;
  return WithSocket(thread, descriptor, [&](InetSocket& socket) {
    if (const auto set = socket.options.find({level, name}); set != socket.options.end()) {
      return GiveBytes(set->second.data(), set->second.size(), value, size);
    }
    int number = 0;
    if (level == SOL_SOCKET && name == SO_ERROR) number = socket.error();
    if (level == SOL_SOCKET && name == SO_TYPE) number = socket.type;
    if (level == SOL_SOCKET && (name == SO_SNDBUF || name == SO_RCVBUF)) number = kBufferBytes;
    std::memset(value, 0, *size);
    std::memcpy(value, &number, std::min<std::size_t>(*size, sizeof number));
    return IoResult{0};
  });
}

}  // namespace

void AddSocketCalls(CallTable& table) {
  table.Add(DETSIM_CALL(socket), OpenSocket);
  table.Add(DETSIM_CALL(socketpair), OpenSocketPair);
  table.Add(DETSIM_CALL(bind), [](Thread& thread, int descriptor, sockaddr_in* to, socklen_t size) {
    return WithSocket(thread, descriptor, [&](InetSocket& socket) {
      return WithAddress(to, size, [&](Address address) { return socket.Bind(address); });
    });
  });
  table.Add(DETSIM_CALL(connect), ConnectSocket);
  table.Add(DETSIM_CALL(listen), [](Thread& thread, int descriptor) {
    return WithSocket(thread, descriptor, [](InetSocket& socket) { return socket.Listen(); });
  });
  table.Add(DETSIM_CALL(accept4), AcceptConnection);
  table.Add(DETSIM_CALL(accept), [](Thread& thread, int descriptor, void* from, socklen_t* size) {
    return AcceptConnection(thread, descriptor, from, size, 0);
  });
  table.Add(
      DETSIM_CALL(getsockname), [](Thread& thread, int descriptor, void* to, socklen_t* size) {
        return WithSocket(thread, descriptor,
                          [&](InetSocket& socket) { return GiveAddress(socket.local, to, size); });
      });
  table.Add(DETSIM_CALL(getpeername),
            [](Thread& thread, int descriptor, void* to, socklen_t* size) {
              return WithSocket(thread, descriptor, [&](InetSocket& socket) {
                return socket.peer ? GiveAddress(*socket.peer, to, size) : -ENOTCONN;
              });
            });
  table.Add(DETSIM_CALL(sendmsg), SendMessage);
  table.Add(DETSIM_CALL(recvmsg), ReceiveMessage);
  table.Add(DETSIM_CALL(sendto), SendTo);
  table.Add(DETSIM_CALL(recvfrom), ReceiveFrom);
  table.Add(DETSIM_CALL(shutdown), ShutSocket);
  table.Add(DETSIM_CALL(setsockopt), SetOption);
  table.Add(DETSIM_CALL(getsockopt), GetOption);
  table.AddConstant({DETSIM_CALL(sendmmsg), DETSIM_CALL(recvmmsg)}, -ENOSYS);
}

}  // namespace detsim::internal::posix
