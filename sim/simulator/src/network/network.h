#ifndef DETSIM_NETWORK_NETWORK_H_
#define DETSIM_NETWORK_NETWORK_H_

#include <cstdint>
#include <string_view>

#include "detsim/internal/controls.h"
#include "network/message.h"
#include "tasks/pool.h"

namespace detsim::internal {

class World;

// Carries messages between nodes.
class Network {
 public:
  Network(World& world, const Noise& noise);

  void SetLatency(Duration least, Duration most);
  std::uint64_t sent() const { return sent_; }

  // The latency noise for a key: from 0 to `most`, or the middle while that noise is off.
  Time Jitter(std::uint64_t key, std::uint64_t most) const;

  void Send(const Outgoing& outgoing);
  // The message's time has come.
  void Deliver(Message& message);

  // Both end a message's life.
  void Drop(Message& message, std::string_view reason);
  void Recycle(Message& message) { messages_.Give(message); }

 private:
  Message& Compose(const Outgoing& outgoing);
  Time LatencyOf(std::uint64_t key) const;
  void Mistreat(Message& message, const Outcome& outcome, Time arrival);
  void Duplicate(const Message& message, Time arrival);

  World& world_;
  const bool noisy_;
  const std::uint64_t noise_;
  Time least_latency_ = 1'000'000;
  std::uint64_t latency_spread_ = 9'000'000;
  std::uint64_t sent_ = 0;
  Pool<Message> messages_;
};

}  // namespace detsim::internal

#endif  // DETSIM_NETWORK_NETWORK_H_
