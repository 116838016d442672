// Host names are the names of nodes.

#include "calls/resolver.h"
#include "calls/descriptors.h"
#include "calls/system_files.h"

#include <arpa/inet.h>
#include <netdb.h>

#include <array>
#include <cstdlib>
#include <cstring>

namespace detsim::internal::posix {
namespace {

using DottedAddress = std::array<char, INET_ADDRSTRLEN>;

DottedAddress Dotted(std::uint32_t ip) {
  DottedAddress text = {};
  const in_addr address = {htonl(ip)};
  inet_ntop(AF_INET, &address, text.data(), text.size());
  return text;
}

std::optional<DottedAddress> AddressOfHost(Thread& thread, const char* host) {
  if (strcasecmp(host, "localhost") == 0) return Dotted(INADDR_LOOPBACK);
  const NodeState* const node = thread.engine.nodes.Find(host);
  return node != nullptr ? std::optional(Dotted(node->ip)) : std::nullopt;
}

// On the program's side. Given one numeric address, the C library looks nowhere, and does the rest.
int ResolveNumeric(const char* host, const char* service, addrinfo hints, addrinfo** answers) {
  hints.ai_flags = (hints.ai_flags | AI_NUMERICHOST) & ~AI_ADDRCONFIG;
  if (host == nullptr && hints.ai_family == AF_UNSPEC) hints.ai_family = AF_INET;
  return DETSIM_REAL(getaddrinfo)(host, service, &hints, answers);
}

// Empty if the host's own file has the user's id.
std::optional<std::string> WithEntryOfUser(const char* path, std::string_view rest_of_entry) {
  const std::string id = Concat(":x:", kUserId, ":");
  const std::string entries = ReadOnHost(path);
  if (entries.find(id) != std::string::npos) return std::nullopt;
  return Concat("detsim", id, rest_of_entry, "\n", entries);
}

}  // namespace

std::optional<std::string> ResolverFile(const Machine& node, std::string_view path) {
  if (path == "/etc/passwd") return WithEntryOfUser("/etc/passwd", Concat(kUserId, "::/:/bin/sh"));
  if (path == "/etc/group") return WithEntryOfUser("/etc/group", "");
  if (path == "/etc/hostname") return node.name + "\n";
  if (path == "/etc/resolv.conf") return "nameserver 127.0.0.1\n";
  if (path == "/etc/host.conf" || path == "/etc/gai.conf") return "";
  if (path == "/etc/nsswitch.conf") {
    return "passwd: files\ngroup: files\nhosts: files\nprotocols: files\nservices: files\n";
  }
  if (path != "/etc/hosts") return std::nullopt;
  std::string lines = "127.0.0.1 localhost\n";
  for (const NodeState* const other : node.engine.nodes.all()) {
    lines += Concat(Dotted(other->ip).data(), " ", other->name, "\n");
  }
  return lines;
}

// The C library's own would ask the kernel for its interfaces, and the host's daemon for the name.
extern "C" int getaddrinfo(const char* host, const char* service, const addrinfo* given,
                           addrinfo** answers) {
  if (current_thread == nullptr) return DETSIM_REAL(getaddrinfo)(host, service, given, answers);
  const addrinfo hints = given != nullptr ? *given : addrinfo{};
  std::optional<DottedAddress> address;
  if (host != nullptr && (hints.ai_flags & AI_NUMERICHOST) == 0) {
    address = DETSIM_ENTER(getaddrinfo, AddressOfHost(thread, host));
  }
  const int error = ResolveNumeric(address ? address->data() : host, service, hints, answers);
  if (error == 0 && address && (*answers)->ai_canonname != nullptr) {
    std::free((*answers)->ai_canonname);
    (*answers)->ai_canonname = strdup(host);
  }
  return error == EAI_ADDRFAMILY && address ? EAI_NONAME : error;
}

}  // namespace detsim::internal::posix
