// Any option can be set and read back. Few have an effect.

#include <netinet/in.h>
#include <netinet/tcp.h>

#include <algorithm>
#include <climits>
#include <cstring>

#include "calls/sockets.h"

namespace detsim::internal::posix {
namespace {

struct UsualOption {
  int level;
  int name;
  int value;
};

constexpr UsualOption kUsualOptions[] = {{SOL_SOCKET, SO_SNDBUF, 212'992},
                                         {SOL_SOCKET, SO_RCVBUF, 212'992},
                                         {SOL_SOCKET, SO_RCVLOWAT, 1},
                                         {SOL_SOCKET, SO_SNDLOWAT, 1},
                                         {SOL_IP, IP_TTL, 64},
                                         {SOL_IP, IP_MULTICAST_TTL, 1},
                                         {SOL_IP, IP_MULTICAST_LOOP, 1},
                                         {SOL_IP, IP_MTU, 1500},
                                         {SOL_TCP, TCP_MAXSEG, 1448},
                                         {SOL_TCP, TCP_KEEPIDLE, 7200},
                                         {SOL_TCP, TCP_KEEPINTVL, 75},
                                         {SOL_TCP, TCP_KEEPCNT, 9},
                                         {SOL_TCP, TCP_SYNCNT, 6},
                                         {SOL_TCP, TCP_QUICKACK, 1}};

constexpr int kLastSocketOption = 75;  // Of Linux 6.1.

bool IsOneOf(int name, std::initializer_list<int> names) {
  return std::ranges::find(names, name) != names.end();
}

IoResult CheckOption(const Endpoint& socket, int level, int name) {
  if (level == SOL_SOCKET) return name > 0 && name <= kLastSocketOption ? 0 : -ENOPROTOOPT;
  if (socket.family == AF_UNIX) return -EOPNOTSUPP;
  const int own = socket.type == SOCK_STREAM ? IPPROTO_TCP : IPPROTO_UDP;
  return level == SOL_IP || level == own ? 0 : -ENOPROTOOPT;
}

// The least that can be set, and what is given if nothing was.
std::size_t SizeOfOption(int level, int name) {
  if (level == SOL_SOCKET && IsOneOf(name, {SO_RCVTIMEO, SO_SNDTIMEO})) return sizeof(timeval);
  if (level == SOL_SOCKET && name == SO_LINGER) return sizeof(linger);
  if (level == SOL_SOCKET && name == SO_BINDTODEVICE) return 0;
  if (level == SOL_TCP && name == TCP_INFO) return sizeof(tcp_info);
  if (level == SOL_IP && name == IP_OPTIONS) return 0;
  return sizeof(int);
}

bool IsSwitch(int level, int name) {
  if (level == SOL_TCP) return IsOneOf(name, {TCP_NODELAY, TCP_CORK});
  return level == SOL_SOCKET && IsOneOf(name, {SO_REUSEADDR, SO_REUSEPORT, SO_KEEPALIVE,
                                               SO_BROADCAST, SO_OOBINLINE, SO_PASSCRED});
}

}  // namespace

IoResult Endpoint::SetOption(int level, int name, std::string_view value) {
  constexpr int kSmallestBuffer = 2304;
  constexpr int kLargestBuffer = 212'992;
  if (const IoResult error = CheckOption(*this, level, name)) return error;
  const bool is_own = level == SOL_SOCKET;
  if (is_own && IsOneOf(name, {SO_TYPE, SO_DOMAIN, SO_PROTOCOL, SO_ERROR, SO_ACCEPTCONN,
                               SO_PEERCRED, SO_SNDLOWAT})) {
    return -ENOPROTOOPT;
  }
  if (level != SOL_IP && value.size() < SizeOfOption(level, name)) return -EINVAL;
  if (is_own && IsOneOf(name, {SO_RCVTIMEO, SO_SNDTIMEO})) {
    timeval timeout = {};
    std::memcpy(&timeout, value.data(), sizeof timeout);
    if (!IsValid(ToTimespec(timeout))) return -EDOM;
  }
  int number = 0;
  value.copy(reinterpret_cast<char*>(&number), sizeof number);
  std::string& kept = options_[{level, name}];
  kept = value;
  if (IsSwitch(level, name)) kept = BytesOf(number != 0 ? 1 : 0);
  if (is_own && IsOneOf(name, {SO_SNDBUF, SO_RCVBUF})) {
    kept = BytesOf(2 * std::clamp(number, kSmallestBuffer, kLargestBuffer));
  }
  return 0;
}

IoResult Endpoint::GetOption(int level, int name, std::string& value) {
  if (const IoResult error = CheckOption(*this, level, name)) return error;
  const auto give = [&](const auto& answer) { return value = BytesOf(answer), 0; };
  switch (level == SOL_SOCKET ? name : 0) {
    case SO_ERROR:
      return give(TakeError());
    case SO_TYPE:
      return give(type);
    case SO_DOMAIN:
      return give(family);
    case SO_PROTOCOL:
      return family == AF_UNIX ? give(0) : give(type == SOCK_STREAM ? IPPROTO_TCP : IPPROTO_UDP);
    case SO_ACCEPTCONN:
      return give(IsListening() ? 1 : 0);
    case SO_PEERCRED:
      if (family != AF_UNIX || !IsConnected()) return give(ucred{0, UINT_MAX, UINT_MAX});
      return give(ucred{process_.id, kUserId, kUserId});
    default:
      break;
  }
  if (const auto set = options_.find({level, name}); set != options_.end()) {
    value = set->second;
    return 0;
  }
  for (const UsualOption& usual : kUsualOptions) {
    if (usual.level == level && usual.name == name) return give(usual.value);
  }
  value.assign(SizeOfOption(level, name), '\0');
  if (level == SOL_TCP && name == TCP_INFO) {
    const int unconnected = IsListening() ? TCP_LISTEN : TCP_CLOSE;
    value[0] = static_cast<char>(IsConnected() ? TCP_ESTABLISHED : unconnected);
  }
  return 0;
}

}  // namespace detsim::internal::posix
