#include "calls/inet.h"

#include <algorithm>
#include <cstring>

#include "calls/signals.h"

namespace detsim::internal::posix {

std::string InetSocket::NameOf(Address address) {
  return BytesOf(sockaddr_in{AF_INET, htons(address.port), {htonl(address.ip)}});
}

IoResult InetSocket::Parse(std::string_view name, Address& address) {
  sockaddr_in given = {};
  if (name.size() < sizeof given) return -EINVAL;
  std::memcpy(&given, name.data(), sizeof given);
  address = {ntohl(given.sin_addr.s_addr), ntohs(given.sin_port)};
  const bool is_any = given.sin_family == AF_UNSPEC && address.ip == INADDR_ANY;
  return given.sin_family == AF_INET || is_any ? 0 : -EAFNOSUPPORT;
}

bool InetSocket::IsUnspecified(std::string_view name) {
  return name.starts_with(BytesOf(sa_family_t{AF_UNSPEC}));
}

IoResult InetSocket::ParseDestination(std::string_view name, Address& to) const {
  if (const IoResult error = Parse(name, to)) return error;
  if (to.ip == INADDR_ANY) to.ip = local_.ip != INADDR_ANY ? local_.ip : INADDR_LOOPBACK;
  return IsLoopback(local_.ip) && !IsLoopback(to.ip) && to.ip != node_.ip ? -EINVAL : 0;
}

std::uint32_t InetSocket::SourceFor(Address to) const {
  if (local_.ip != INADDR_ANY) return local_.ip;
  return IsLoopback(to.ip) ? INADDR_LOOPBACK : node_.ip;
}

IoResult InetSocket::Bind(Thread& /*thread*/, std::string_view name) {
  Address address;
  if (const IoResult error = Parse(name, address)) return error;
  if (address.ip != INADDR_ANY && !IsLoopback(address.ip) && address.ip != node_.ip) {
    return -EADDRNOTAVAIL;
  }
  if (local_.port != 0) return -EINVAL;
  if (address.port != 0 && !MayUse(address)) return -EADDRINUSE;
  const IoResult result = TakeAddress(address);
  if (result == 0) asked_ = address;
  return result;
}

bool InetSocket::MayUse(Address address) const {
  const auto [begin, end] = ports_.holders.equal_range({type, address.port});
  return std::all_of(begin, end, [&](const auto& holder) {
    const InetSocket& other = *holder.second;
    const auto both = [&](int option) {
      return OptionOf(option) != 0 && other.OptionOf(option) != 0;
    };
    const bool apart = address.ip != other.local_.ip && address.ip != 0 && other.local_.ip != 0;
    return &other == this || apart || both(SO_REUSEPORT) ||
           (both(SO_REUSEADDR) && !other.IsListening());
  });
}

InetSocket* InetSocket::ListenerBeside() const {
  const auto [begin, end] = ports_.holders.equal_range({type, local_.port});
  const auto found = std::find_if(begin, end, [&](const auto& it) {
    return it.second != this && it.second->IsListening() && it.second->local_ == local_;
  });
  return found != end ? found->second : nullptr;
}

void InetSocket::HoldPort(Address address) {
  local_ = address;
  ports_.holders.emplace(std::pair(type, address.port), this);
}

void InetSocket::GiveUpPort() {
  const auto [begin, end] = ports_.holders.equal_range({type, std::exchange(local_.port, 0)});
  const auto own = std::find_if(begin, end, [this](const auto& it) { return it.second == this; });
  if (own != end) ports_.holders.erase(own);
}

IoResult InetSocket::Idle(Thread& thread, IoResult result) const {
  if (result == -EINTR || result == kRestart) return result;
  thread.Spin(/*is_waiting=*/true);
  thread.Step(object_);
  return result;
}

}  // namespace detsim::internal::posix
