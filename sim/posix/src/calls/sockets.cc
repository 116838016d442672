// The system calls on sockets.

#include "calls/sockets.h"

#include <netinet/in.h>
#include <netinet/udp.h>

#include <algorithm>
#include <climits>
#include <cstring>

#include "calls/signals.h"
#include "calls/system_calls.h"

namespace detsim::internal::posix {
namespace {

constexpr int kCreationFlags = SOCK_NONBLOCK | SOCK_CLOEXEC;

template <class Work>
IoResult WithSocket(Thread& thread, int descriptor, Work work) {
  return With<Endpoint>(thread, descriptor, ENOTSOCK, work);
}

IoResult CopyName(const void* given, socklen_t size, std::string& name) {
  if (size > sizeof(sockaddr_storage)) return -EINVAL;
  if (given == nullptr) return size > 0 ? -EFAULT : 0;
  name.assign(static_cast<const char*>(given), size);
  return 0;
}

// Cuts `name` to the room that `size` says there is.
IoResult GiveName(std::string_view name, void* to, socklen_t* size) {
  if (size == nullptr || (to == nullptr && *size > 0)) return -EFAULT;
  if (static_cast<int>(*size) < 0) return -EINVAL;
  name.copy(static_cast<char*>(to), *size);
  *size = static_cast<socklen_t>(name.size());
  return 0;
}

IoResult CheckKind(Thread& thread, int family, int type, int protocol) {
  if (type < SOCK_STREAM || type > SOCK_PACKET) return -EINVAL;
  if (family != AF_UNIX && family != AF_INET && family != AF_PACKET) return -EAFNOSUPPORT;
  if (family == AF_PACKET || type == SOCK_RAW || type == SOCK_PACKET) {
    thread.Refuse(Concat(" with family ", family, " and type ", type));
  }
  if (type != SOCK_STREAM && type != SOCK_DGRAM && (family != AF_UNIX || type != SOCK_SEQPACKET)) {
    return -ESOCKTNOSUPPORT;
  }
  const int over_inet = type == SOCK_STREAM ? IPPROTO_TCP : IPPROTO_UDP;
  const int usual = family == AF_UNIX ? PF_UNIX : over_inet;
  return protocol == 0 || protocol == usual ? 0 : -EPROTONOSUPPORT;
}

IoResult OpenSocket(Thread& thread, int family, int flags, int protocol) {
  const int type = flags & ~kCreationFlags;
  if (const IoResult error = CheckKind(thread, family, type, protocol)) return error;
  flags &= kCreationFlags;
  if (family == AF_UNIX) return Install(thread.process, NewUnixSocket(thread, type), flags);
  return Install(thread.process, type == SOCK_STREAM ? NewTcpSocket(thread) : NewUdpSocket(thread),
                 flags);
}

IoResult OpenSocketPair(Thread& thread, int family, int flags, int protocol, int* ends) {
  const int type = flags & ~kCreationFlags;
  if (const IoResult error = CheckKind(thread, family, type, protocol)) return error;
  if (family != AF_UNIX) return -EOPNOTSUPP;
  auto [one, other] = NewUnixPair(thread, type);
  return InstallPair(thread.process, std::move(one), std::move(other), flags, ends);
}

template <IoResult (Endpoint::*kMethod)(Thread&, std::string_view)>
IoResult CallWithName(Thread& thread, int descriptor, const void* given, socklen_t size) {
  return WithSocket(thread, descriptor, [&](Endpoint& socket) {
    std::string name;
    const IoResult error = CopyName(given, size, name);
    return error < 0 ? error : (socket.*kMethod)(thread, name);
  });
}

IoResult AcceptConnection(Thread& thread, int descriptor, void* from, socklen_t* size, int flags) {
  if ((flags & ~kCreationFlags) != 0) return -EINVAL;
  return WithSocket(thread, descriptor, [&](Endpoint& listener) -> IoResult {
    if (!HasRoomForDescriptor(thread.process)) return thread.Yield(), -EMFILE;
    std::shared_ptr<Endpoint> accepted;
    IoResult result = thread.Resume(listener.Accept(thread, accepted));
    if (result == 0 && from != nullptr) result = GiveName(accepted->PeerName(), from, size);
    return result < 0 ? result : Install(thread.process, accepted, flags);
  });
}

IoResult SendOrSignal(Thread& thread, Endpoint& socket, std::string_view bytes, int how,
                      Envelope to) {
  const IoResult result = socket.Send(thread, bytes, how, std::move(to));
  if (result == -EPIPE && socket.type == SOCK_STREAM && (how & MSG_NOSIGNAL) == 0) {
    RaiseSignal(thread, SIGPIPE);
  }
  return thread.Resume(result);
}

IoResult CollectRights(Thread& thread, const Endpoint& socket, msghdr message, Envelope& envelope) {
  constexpr std::size_t kMaxRights = 253;
  for (cmsghdr* it = CMSG_FIRSTHDR(&message); it != nullptr; it = CMSG_NXTHDR(&message, it)) {
    const std::size_t start = reinterpret_cast<char*>(it) - static_cast<char*>(message.msg_control);
    if (it->cmsg_len < sizeof *it || it->cmsg_len > message.msg_controllen - start) return -EINVAL;
    if (it->cmsg_level == SOL_UDP && it->cmsg_type == UDP_SEGMENT) return -EIO;  // No offload.
    // Others, such as IP_TOS and IP_PKTINFO, are hints to a network with one route.
    if (socket.family != AF_UNIX || it->cmsg_level != SOL_SOCKET || it->cmsg_type != SCM_RIGHTS)
      continue;
    for (std::size_t at = 0; CMSG_LEN(at + sizeof(int)) <= it->cmsg_len; at += sizeof(int)) {
      int descriptor = 0;
      std::memcpy(&descriptor, CMSG_DATA(it) + at, sizeof descriptor);
      if (envelope.rights.emplace_back(Find(thread, descriptor)) == nullptr) return -EBADF;
    }
  }
  return envelope.rights.size() > kMaxRights ? -EINVAL : 0;
}

// Those that do not fit are closed.
void GiveRights(Thread& thread, const Envelope& envelope, int how, msghdr& message) {
  cmsghdr* const header = message.msg_control != nullptr ? CMSG_FIRSTHDR(&message) : nullptr;
  std::size_t used = 0;
  for (const std::shared_ptr<Description>& right : envelope.rights) {
    const bool fits = header != nullptr && CMSG_LEN(used + sizeof(int)) <= message.msg_controllen;
    const int flags = (how & MSG_CMSG_CLOEXEC) != 0 ? O_CLOEXEC : 0;
    const int descriptor = fits ? static_cast<int>(Install(thread.process, right, flags)) : -1;
    if (descriptor < 0) {
      message.msg_flags |= MSG_CTRUNC;
      break;
    }
    std::memcpy(CMSG_DATA(header) + used, &descriptor, sizeof descriptor);
    used += sizeof descriptor;
    *header = {CMSG_LEN(used), SOL_SOCKET, SCM_RIGHTS};
  }
  message.msg_controllen = used > 0 ? std::min(CMSG_SPACE(used), message.msg_controllen) : 0;
}

void GiveArrival(const in_pktinfo& arrival, msghdr& message) {
  if (message.msg_control == nullptr || message.msg_controllen < CMSG_LEN(sizeof arrival)) {
    message.msg_flags |= MSG_CTRUNC;
    message.msg_controllen = 0;
    return;
  }
  auto* const header = static_cast<cmsghdr*>(message.msg_control);
  *header = {CMSG_LEN(sizeof arrival), SOL_IP, IP_PKTINFO};
  std::memcpy(CMSG_DATA(header), &arrival, sizeof arrival);
  message.msg_controllen = std::min(CMSG_SPACE(sizeof arrival), message.msg_controllen);
}

IoResult CheckMessage(const msghdr* message) {
  if (message == nullptr) return -EFAULT;
  if (message->msg_iovlen > IOV_MAX) return -EMSGSIZE;
  return CheckParts(message->msg_iov, message->msg_iovlen);
}

IoResult SendMessage(Thread& thread, int descriptor, const msghdr* message, int how) {
  return WithSocket(thread, descriptor, [&](Endpoint& socket) -> IoResult {
    if (const IoResult error = CheckMessage(message)) return error;
    if ((how & MSG_OOB) != 0 && socket.type == SOCK_STREAM) thread.Refuse(" with urgent data");
    if ((how & (MSG_OOB | MSG_FASTOPEN)) != 0) return -EOPNOTSUPP;
    Envelope to;
    const socklen_t name_size = message->msg_name != nullptr ? message->msg_namelen : 0;
    if (const IoResult error = CopyName(message->msg_name, name_size, to.name)) return error;
    if (const IoResult error = CollectRights(thread, socket, *message, to)) return error;
    return SendOrSignal(thread, socket, Gather({message->msg_iov, message->msg_iovlen}), how,
                        std::move(to));
  });
}

IoResult ReceiveMessage(Thread& thread, int descriptor, msghdr* message, int how) {
  return WithSocket(thread, descriptor, [&](Endpoint& socket) -> IoResult {
    if (const IoResult error = CheckMessage(message)) return error;
    if ((how & MSG_ERRQUEUE) != 0 && socket.family == AF_INET) return -EAGAIN;
    if ((how & MSG_OOB) != 0) return socket.type == SOCK_STREAM ? -EINVAL : -EOPNOTSUPP;
    const std::span<const iovec> parts(message->msg_iov, message->msg_iovlen);
    Envelope from;
    const IoResult size = Scatter(
        thread, parts, [&](auto buffer) { return socket.Receive(thread, buffer, how, from); });
    if (size < 0) return size;
    const auto room = static_cast<IoResult>(SizeOf(parts));
    if (message->msg_name != nullptr) GiveName(from.name, message->msg_name, &message->msg_namelen);
    message->msg_flags = (size > room ? MSG_TRUNC : 0) | (how & MSG_CMSG_CLOEXEC);
    from.arrival ? GiveArrival(*from.arrival, *message) : GiveRights(thread, from, how, *message);
    return (how & MSG_TRUNC) != 0 ? size : std::min(size, room);
  });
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

IoResult SendMessages(Thread& thread, int descriptor, mmsghdr* messages, unsigned count, int how) {
  count = std::min<unsigned>(count, IOV_MAX);
  for (unsigned i = 0; i < count; ++i) {
    msghdr& message = messages[i].msg_hdr;
    const IoResult size = SendMessage(thread, descriptor, &message, how);
    if (size < 0) return i > 0 ? i : size;
    messages[i].msg_len = size;
    if (messages[i].msg_len < SizeOf({message.msg_iov, message.msg_iovlen})) return i + 1;
  }
  return count;
}

// As on Linux, the timeout is looked at only after each message.
IoResult ReceiveMessages(Thread& thread, int descriptor, mmsghdr* messages, unsigned count, int how,
                         const timespec* timeout) {
  if (!IsValidTimeout(timeout)) return -EINVAL;
  const Time deadline = thread.DeadlineIn(timeout);
  for (unsigned i = 0; i < count; ++i) {
    const IoResult size = ReceiveMessage(thread, descriptor, &messages[i].msg_hdr, how);
    if (size < 0) return i > 0 ? i : size;
    messages[i].msg_len = size;
    if ((how & MSG_WAITFORONE) != 0) how |= MSG_DONTWAIT;
    if (thread.engine.scheduler.now() >= deadline) return i + 1;
  }
  return count;
}

IoResult SetSocketOption(Thread& thread, int descriptor, int level, int name, const char* value,
                         int size) {
  return WithSocket(thread, descriptor, [&](Endpoint& socket) -> IoResult {
    if (size < 0) return -EINVAL;
    if (value == nullptr && size > 0) return -EFAULT;
    return socket.SetOption(level, name, {value, static_cast<std::size_t>(size)});
  });
}

IoResult GetSocketOption(Thread& thread, int descriptor, int level, int name, char* to,
                         socklen_t* size) {
  return WithSocket(thread, descriptor, [&](Endpoint& socket) -> IoResult {
    if (size == nullptr) return -EFAULT;
    std::string value;
    if (const IoResult error = socket.GetOption(level, name, value)) return error;
    return GiveName(value.substr(0, *size), to, size);
  });
}

}  // namespace

IoResult Endpoint::Read(Thread& thread, std::span<char> buffer) {
  if (buffer.empty()) return 0;
  Envelope from;
  return std::min(Receive(thread, buffer, 0, from), static_cast<IoResult>(buffer.size()));
}

IoResult Endpoint::Write(Thread& thread, std::string_view bytes) {
  return SendOrSignal(thread, *this, bytes, 0, {});
}

Time Endpoint::DeadlineOf(const Thread& thread, int how, int timeout) const {
  if (!blocks() || (how & MSG_DONTWAIT) != 0) return 0;
  const Duration patience = ToDuration(ToTimespec(OptionOf<timeval>(timeout)));
  return patience > Duration() ? thread.DeadlineIn(patience) : kEndOfTime;
}

void AddSocketCalls(CallTable& table) {
  table.Add(SYS_socket, OpenSocket);
  table.Add(SYS_socketpair, OpenSocketPair);
  table.Add(SYS_bind, CallWithName<&Endpoint::Bind>);
  table.Add(SYS_connect, CallWithName<&Endpoint::Connect>);
  table.Add(SYS_listen, [](Thread& thread, int descriptor, unsigned backlog) {
    // Linux lets one more wait than was asked for.
    const std::size_t most = std::min<std::size_t>(backlog, SOMAXCONN) + 1;
    return WithSocket(thread, descriptor, [&](Endpoint& socket) { return socket.Listen(most); });
  });
  table.Add(SYS_accept4, AcceptConnection);
  table.Add(SYS_accept, [](Thread& thread, int descriptor, void* from, socklen_t* size) {
    return AcceptConnection(thread, descriptor, from, size, 0);
  });
  table.Add(SYS_getsockname, [](Thread& thread, int descriptor, void* to, socklen_t* size) {
    return WithSocket(thread, descriptor,
                      [&](Endpoint& socket) { return GiveName(socket.LocalName(), to, size); });
  });
  table.Add(SYS_getpeername, [](Thread& thread, int descriptor, void* to, socklen_t* size) {
    return WithSocket(thread, descriptor, [&](Endpoint& socket) {
      return socket.IsConnected() ? GiveName(socket.PeerName(), to, size) : -ENOTCONN;
    });
  });
  table.Add(SYS_sendmsg, SendMessage);
  table.Add(SYS_recvmsg, ReceiveMessage);
  table.Add(SYS_sendto, SendTo);
  table.Add(SYS_recvfrom, ReceiveFrom);
  table.Add(SYS_sendmmsg, SendMessages);
  table.Add(SYS_recvmmsg, ReceiveMessages);
  table.Add(SYS_shutdown, [](Thread& thread, int descriptor, int how) {
    return WithSocket(thread, descriptor, [&](Endpoint& socket) {
      return how < SHUT_RD || how > SHUT_RDWR ? -EINVAL
                                              : socket.Shut(how != SHUT_WR, how != SHUT_RD);
    });
  });
  table.Add(SYS_setsockopt, SetSocketOption);
  table.Add(SYS_getsockopt, GetSocketOption);
  table.MarkCancellable({SYS_connect, SYS_accept, SYS_accept4, SYS_sendmsg, SYS_recvmsg, SYS_sendto,
                         SYS_recvfrom, SYS_sendmmsg, SYS_recvmmsg});
}

}  // namespace detsim::internal::posix
