// A client for the repair operations that a Cassandra node offers over JMX.

#ifndef DETSIM_JMX_CONNECTION_H_
#define DETSIM_JMX_CONNECTION_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "detsim/env.h"
#include "detsim/jmx/wire.pb.h"
#include "detsim/rpc.h"

namespace detsim::jmx {

// What a notification says, in any version of Cassandra.
enum class Event { kStart, kSuccess, kFailure, kComplete, kOther };
Event EventOf(const Notification& notification);

using Listener = std::function<void(const Notification&)>;

// Logged at Severity::kDebug, so that checks need not take the caller's word for them. The first
// is followed by the call's name, and the second by "CONNECTION COMMAND".
inline constexpr std::string_view kLogCallFailed = "JMX gives up on ";
inline constexpr std::string_view kLogSuccessDelivered = "the listener is through with SUCCESS: ";
// Ends the second, if the connection was closed under the listener.
inline constexpr std::string_view kLogDisconnected = ", disconnected";

// One connection, for one task at a time. Calls block and are never retried. They fail with
// DEADLINE_EXCEEDED after a minute, and may then still take effect, or with UNAVAILABLE if the node
// has restarted since the connection was opened.
class Connection {
 public:
  // Fails with DEADLINE_EXCEEDED if the node has not answered within `timeout`.
  static absl::StatusOr<std::unique_ptr<Connection>> Open(Env& env, std::string_view host,
                                                          Duration timeout);
  Connection(Env& env, std::string_view host, const RpcClient& rpc, std::uint32_t id);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  // Disconnects. A listener at work is cancelled and awaited.
  ~Connection();

  const std::string& host() const { return host_; }

  // From now on `listener` hears of every repair on the node, whoever triggered it. It is called
  // in one task, in the order of emission, so a listener that blocks holds up the rest. It never
  // hears a notification twice, but may miss any, and is not told. Subscribe at most once.
  absl::Status Subscribe(Listener listener);

  // Starts a repair and returns its command number, or 0 if there is nothing to repair. The
  // repair's notifications travel independently, and can overtake this reply.
  absl::StatusOr<std::uint32_t> TriggerRepair(std::uint32_t segment);

  absl::StatusOr<Activity> Inspect();

  // Ends every repair that the node coordinates.
  absl::Status CancelRepairs();

 private:
  template <class Request, class Reply>
  absl::StatusOr<Reply> Invoke(const Method<Request, Reply>& method, Request request, bool writes);

  Env& env_;
  std::string host_;
  RpcClient rpc_;
  std::uint32_t id_;
  std::uint32_t calls_ = 0;
  Task listening_;
};

}  // namespace detsim::jmx

#endif  // DETSIM_JMX_CONNECTION_H_
