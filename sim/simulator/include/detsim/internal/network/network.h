#ifndef DETSIM_INTERNAL_NETWORK_NETWORK_H_
#define DETSIM_INTERNAL_NETWORK_NETWORK_H_

#include <cstdint>
#include <functional>
#include <list>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "detsim/internal/network/partitions.h"
#include "detsim/internal/network/sockets.h"
#include "detsim/internal/network/streams.h"
#include "detsim/observe.h"

namespace detsim::internal {

// Carries messages between the sockets and streams of nodes.
class Network {
 public:
  // How the layers above take part in sending.
  struct Hooks {
    // Records and carries out a fatal fault of the sender. `when` gives, say, "before sending X".
    std::function<void(const Outgoing&, const Outcome&, absl::FunctionRef<std::string()> when)>
        crash_sender;
    std::list<std::function<void(const SentMessage&)>> observers;  // One may add another.
    // True if it has taken the message over, and will Release or Drop it.
    std::function<bool(const SentMessage&, Message&)> intercept;
    PayloadDescriber describe;
  };

  Network(Scheduler& scheduler, Injector& injector, const NodeTable& nodes);

  Hooks& hooks() { return hooks_; }
  PartitionSet& partitions() { return partitions_; }
  Sockets& sockets() { return sockets_; }
  // Made at first use.
  Streams& StreamsOf(NodeState& node);
  // Where a message from `from` to `ip` goes. Null if no node has the address.
  NodeState* NodeAt(std::uint32_t ip, NodeState& from) const {
    return IsLoopback(ip) ? &from : nodes_.At(ip);
  }

  void SetLatency(Duration least, Duration most);
  std::uint64_t sent() const { return sent_; }

  // Does not return if the sender crashes instead.
  void Send(const Outgoing& outgoing);
  // Lets a message that was intercepted arrive at once.
  void Release(Message& message);
  // Ends the life of a message that did not arrive.
  void Drop(Message& message, std::string_view reason);
  // Ends the life of a message that did.
  void Recycle(Message& message) { messages_.Give(message); }
  // Records that a message has reached its node, if events are wanted.
  void NoteDelivery(const Message& message, const TaskState* receiver = nullptr) {
    if (!tracer_.wants_events()) return;
    Note(Event::DELIVER, message, Cause::Of(message.datagram).label.text(), {}, receiver);
  }

  // Closes all sockets and streams, and tells nobody. All tasks must be gone already.
  void Clear();

 private:
  Message& Compose(const Outgoing& outgoing);
  void Deliver(Message& message);
  void Note(Event::Kind kind, const Message& message, std::string_view label, Location where,
            const TaskState* receiver = nullptr);
  Event EventOf(Event::Kind kind, const Message& message, std::string_view label,
                Location where) const;

  // ---- link_faults.cc
  Outcome DecideFault(const Outgoing& outgoing);
  void RecordFault(const Outgoing& outgoing, const Outcome& outcome);
  void ApplyFault(Message& message, const Outcome& outcome, Time arrival);
  void Duplicate(const Message& message, Time arrival);

  Scheduler& scheduler_;
  Tracer& tracer_ = scheduler_.tracer();
  Injector& injector_;
  const NodeTable& nodes_;
  Hooks hooks_;
  Time least_latency_ = 1'000'000;
  std::uint64_t latency_spread_ = 9'000'000;
  std::uint64_t sent_ = 0;
  ObjectPool<Message> messages_;
  PartitionSet partitions_{scheduler_, injector_, nodes_};
  Sockets sockets_{scheduler_, *this};
  std::vector<std::unique_ptr<Streams>> streams_;  // By node.
};

}  // namespace detsim::internal

#endif  // DETSIM_INTERNAL_NETWORK_NETWORK_H_
