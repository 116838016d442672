#ifndef DETSIM_NETWORK_MESSAGE_H_
#define DETSIM_NETWORK_MESSAGE_H_

#include <cstdint>
#include <string>
#include <string_view>

#include "detsim/socket.h"
#include "tasks/task_state.h"

namespace detsim::internal {

// A message as it is being sent.
struct Outgoing {
  const Visit& visit;
  const Label& label;
  NodeState& from;
  NodeState* to;  // Null if no node has the address.
  std::uint16_t from_port;
  std::uint16_t to_port;
  std::string_view payload;
  Meaning meaning;
};

// A message on its way, or in a socket's queue.
struct Message : Scheduled {
  Message() : Scheduled(Type::kMessage) {}

  std::uint64_t id = 0;
  std::uint64_t number = 0;  // Shared with its duplicate.
  NodeState* from = nullptr;
  NodeState* to = nullptr;
  std::uint16_t to_port = 0;
  bool cut_off = false;  // A partition has caught it.
  Message* next = nullptr;
  Datagram datagram;
  std::string text;  // Only when tracing.
};

}  // namespace detsim::internal

#endif  // DETSIM_NETWORK_MESSAGE_H_
