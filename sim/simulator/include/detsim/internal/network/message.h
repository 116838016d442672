#ifndef DETSIM_INTERNAL_NETWORK_MESSAGE_H_
#define DETSIM_INTERNAL_NETWORK_MESSAGE_H_

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "detsim/internal/descriptor.h"
#include "detsim/internal/tasks/node_state.h"
#include "detsim/observe.h"
#include "detsim/socket.h"

namespace detsim::internal {

// A visit that follows from a message, such as its reply.
inline Visit VisitAfter(const Cause& cause, Verb verb, const Label& label,
                        std::uint32_t occurrence) {
  Visit visit = VisitUnder(cause.key, cause.label.hash(), verb, label, occurrence);
  visit.object = cause.object;
  visit.writes = cause.writes;
  return visit;
}

// What poll would say of a socket, a stream or a listener.
struct Readiness {
  bool readable = false;  // A receive, read or accept would not block.
  bool writable = false;
  bool connected = false;
  bool peer_finished = false;
  bool hung_up = false;
  int error = 0;          // An errno.
  std::size_t bytes = 0;  // Unread, or in the next datagram.
  // For edge triggering, these count events: arrivals, new room to write, and all others.
  std::uint64_t arrivals = 0;
  std::uint64_t openings = 0;
  std::uint64_t changes = 0;
};

inline constexpr std::uint32_t kLoopbackIp = 0x7f000001;
inline bool IsLoopback(std::uint32_t ip) { return ip >> 24 == 127; }

// The addresses that a message bears. 0 stands for the node's own, which is all that Env uses.
struct Route {
  std::uint32_t from_ip = 0;
  std::uint32_t to_ip = 0;
};

// The header of a message that belongs to a stream.
struct Segment {
  enum class Type : std::uint8_t { kNone, kConnect, kAccept, kData, kFinish, kReset, kProbe };

  Type type = Type::kNone;
  bool from_machine = false;  // No task sent it.
  std::uint32_t retries = 0;
  std::uint32_t boot = 0;  // Of the sender.
  IoId from_end = 0;
  IoId to_end = 0;
  std::uint64_t number = 0;     // Its place in the stream.
  std::uint64_t first_key = 0;  // Of its first transmission.
};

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
  const Segment* segment = nullptr;  // Null for a datagram.
  Route route;
};

SentMessage AsSent(const Outgoing& message);

using PayloadDescriber = std::function<std::string(const SentMessage&)>;

// "Notification{type: START command: 1}", an error, or the bytes. Cut to about `max_bytes`.
// `describe`, which may be empty, is as in Sim::DescribePayloads.
std::string DescribePayload(const Outgoing& message, const PayloadDescriber& describe,
                            std::size_t max_bytes = std::string::npos);

// A message on its way, or in a socket's queue.
struct Message : Scheduled {
  Message() : Scheduled(Type::kMessage) {}

  std::uint64_t id = 0;
  std::uint64_t number = 0;  // Shared with its duplicate.
  NodeState* from = nullptr;
  NodeState* to = nullptr;
  std::uint32_t to_ip = 0;
  std::uint16_t to_port = 0;
  bool cut_off = false;  // A partition has caught it.
  Message* next = nullptr;
  Datagram datagram;
  Segment segment;
  std::string text;  // Only when tracing.
};

}  // namespace detsim::internal

#endif  // DETSIM_INTERNAL_NETWORK_MESSAGE_H_
