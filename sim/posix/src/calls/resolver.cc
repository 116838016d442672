// Host names are the names of nodes.

#include <arpa/inet.h>
#include <netdb.h>

#include <cstdlib>
#include <cstring>
#include <optional>

#include "absl/strings/numbers.h"
#include "core/thread.h"

namespace detsim::internal::posix {
namespace {

// In network byte order.
std::optional<in_addr> AddressOfHost(Thread& thread, const char* host) {
  if (in_addr numeric = {}; inet_aton(host, &numeric) != 0) return numeric;
  if (std::strcmp(host, "localhost") == 0) return in_addr{htonl(INADDR_LOOPBACK)};
  const NodeState* const node = thread.engine.nodes.Find(host);
  return node != nullptr ? std::optional(in_addr{htonl(node->ip)}) : std::nullopt;
}

// Laid out as freeaddrinfo expects.
addrinfo* NewAnswer(int type, const sockaddr_in& address, addrinfo* next) {
  auto* const answer = static_cast<addrinfo*>(std::malloc(sizeof(addrinfo) + sizeof address));
  *answer = {.ai_family = AF_INET,
             .ai_socktype = type,
             .ai_protocol = type == SOCK_STREAM ? IPPROTO_TCP : IPPROTO_UDP,
             .ai_addrlen = sizeof address,
             .ai_addr = static_cast<sockaddr*>(std::memcpy(answer + 1, &address, sizeof address)),
             .ai_next = next};
  return answer;
}

int Resolve(Thread& thread, const char* host, const char* service, const addrinfo& hints,
            addrinfo** answers) {
  if (host == nullptr && service == nullptr) return EAI_NONAME;
  if (hints.ai_family != AF_UNSPEC && hints.ai_family != AF_INET) return EAI_FAMILY;
  std::uint32_t port = 0;
  if (service != nullptr && *service != '\0' &&
      (!absl::SimpleAtoi(service, &port) || port > 65535)) {
    return EAI_SERVICE;
  }
  if (host == nullptr) host = (hints.ai_flags & AI_PASSIVE) != 0 ? "0.0.0.0" : "localhost";
  const std::optional<in_addr> address = AddressOfHost(thread, host);
  if (!address) return EAI_NONAME;
  *answers = nullptr;
  for (const int type : {SOCK_DGRAM, SOCK_STREAM}) {
    if (hints.ai_socktype != 0 && hints.ai_socktype != type) continue;
    *answers = NewAnswer(type, {AF_INET, htons(port), *address}, *answers);
  }
  if (*answers == nullptr) return EAI_SOCKTYPE;
  if ((hints.ai_flags & AI_CANONNAME) != 0) (*answers)->ai_canonname = strdup(host);
  return 0;
}

}  // namespace

extern "C" {

int getaddrinfo(const char* host, const char* service, const addrinfo* hints, addrinfo** answers) {
  return DETSIM_INTERPOSE(
      getaddrinfo, (host, service, hints, answers),
      Resolve(thread, host, service, hints != nullptr ? *hints : addrinfo{}, answers));
}

// The C library's own answers for a numeric address without looking anywhere.
hostent* gethostbyname(const char* host) {
  if (current_thread == nullptr) return DETSIM_REAL(gethostbyname)(host);
  const std::optional<in_addr> address = DETSIM_ENTER(gethostbyname, AddressOfHost(thread, host));
  if (address) return DETSIM_REAL(gethostbyname)(inet_ntoa(*address));
  h_errno = HOST_NOT_FOUND;
  return nullptr;
}

}  // extern "C"

}  // namespace detsim::internal::posix
