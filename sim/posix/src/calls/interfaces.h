// A node's network interfaces: `lo`, and `eth0` with the node's address.

#ifndef DETSIM_POSIX_CALLS_INTERFACES_H_
#define DETSIM_POSIX_CALLS_INTERFACES_H_

#include <array>
#include <cstdint>
#include <optional>

#include "core/thread.h"

namespace detsim::internal::posix {

struct Interface {
  const char* name;
  unsigned index;
  unsigned flags;
  int mtu;
  std::uint32_t ip;  // In the host's byte order. Its first byte is the network.
  std::array<std::uint8_t, 6> hardware_address;
};

std::array<Interface, 2> InterfacesOf(const NodeState& node);

// For an ioctl on a socket. Empty unless it asks about interfaces.
std::optional<IoResult> AskAboutInterfaces(const NodeState& node, unsigned request, void* argument);

}  // namespace detsim::internal::posix

#endif  // DETSIM_POSIX_CALLS_INTERFACES_H_
