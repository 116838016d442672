#ifndef DETSIM_INTERNAL_NETWORK_SOCKETS_H_
#define DETSIM_INTERNAL_NETWORK_SOCKETS_H_

#include <cstdint>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "detsim/internal/io.h"
#include "detsim/internal/network/message.h"
#include "detsim/internal/tasks/scheduler.h"

namespace detsim::internal {

class Network;

// The datagram sockets of all nodes.
class Sockets final : public SocketBackend {
 public:
  Sockets(Scheduler& scheduler, Network& network) : scheduler_(scheduler), network_(network) {}

  // With `shares`, the port may be in use already.
  absl::StatusOr<IoId> Open(NodeState& node, std::uint16_t port, Address& bound,
                            bool shares = false);
  // From now on it receives only what is sent to `ip`, and only from `peer`. Zeros stand for any.
  // One that has a peer is told when a datagram finds nobody listening there.
  void Restrict(IoId id, std::uint32_t ip, Address peer);
  // Gives that ECONNREFUSED once, and otherwise 0.
  int TakeError(IoId id);
  void Close(IoId id) override;
  // Those of one node, or of all if it is null. Their tasks must be gone already.
  void CloseAll(const NodeState* node);

  absl::Status Send(IoId id, Address to, std::string_view payload, const SendOptions& options,
                    Location where) override;
  absl::Status Reply(IoId id, Datagram& request, std::string_view payload, Meaning meaning,
                     Location where) override;
  absl::Status Receive(IoId id, Datagram& out, Duration timeout, const Label& label,
                       Location where) override;
  absl::Status Serve(IoId id, absl::FunctionRef<void(Datagram&)> handler, Location where) override;

  // Takes no step. NodeState::pollers are woken when a datagram arrives.
  Readiness Poll(IoId id) const;
  const Datagram* Peek(IoId id) const;  // The next one, or null. Takes no step.

  // Takes a message that has reached its node.
  void Accept(Message& message);

 private:
  static constexpr std::uint32_t kLongestQueue = 65536;
  static constexpr std::uint32_t kFirstFreePort = 32768;

  // A call of Serve, on its caller's stack.
  struct Service {
    Sockets& owner;
    absl::FunctionRef<void(Datagram&)> handler;
    Location where;
    int running = 0;
    WaitList draining;
  };

  struct State {
    std::uint64_t id = 0;
    NodeState* node = nullptr;
    std::uint16_t port = 0;
    std::uint32_t ip = 0;
    Address peer;
    int error = 0;
    std::uint32_t errors = 0;
    State* next_in_bucket = nullptr;
    Message* first = nullptr;
    Message* last = nullptr;
    std::uint32_t queued = 0;
    std::uint32_t arrivals = 0;
    WaitList receivers;
    Service* service = nullptr;
    // Of the last message sent, which is what a wait for its reply is about.
    ObjectId object = 0;
    bool writes = true;
  };

  State*& BucketOf(const NodeState& node, std::uint16_t port);
  State* Find(const NodeState& node, std::uint16_t port);
  // The one that takes what `from` sends to `to`, or null.
  State* FindReceiver(const NodeState& node, Address from, Address to);
  void Refuse(const Message& message);
  void Index(State& socket);
  static Message& Dequeue(State& socket);
  TaskState* StartHandler(Service& service, Message& request);

  Scheduler& scheduler_;
  Network& network_;
  ObjectPool<State> sockets_;
  // A chained hash table by node and port. Every RPC opens and closes a socket, which in this
  // table allocates nothing and leaves no tombstone.
  std::vector<State*> buckets_ = std::vector<State*>(64);
};

}  // namespace detsim::internal

#endif  // DETSIM_INTERNAL_NETWORK_SOCKETS_H_
