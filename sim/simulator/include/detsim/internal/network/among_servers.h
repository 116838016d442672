#ifndef DETSIM_INTERNAL_NETWORK_AMONG_SERVERS_H_
#define DETSIM_INTERNAL_NETWORK_AMONG_SERVERS_H_

#include <cstdint>

namespace detsim::internal {

// Added to a partition's shape, it leaves the clients on neither side, unless one sends or receives
// the message. A deposed leader can then go on serving them. All other shapes are below it.
inline constexpr std::int64_t kAmongServers = 1000;

}  // namespace detsim::internal

#endif  // DETSIM_INTERNAL_NETWORK_AMONG_SERVERS_H_
