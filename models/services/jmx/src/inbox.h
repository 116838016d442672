#ifndef DETSIM_JMX_INBOX_H_
#define DETSIM_JMX_INBOX_H_

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <map>
#include <utility>

#include "absl/status/statusor.h"
#include "detsim/env.h"
#include "detsim/jmx/wire.pb.h"

namespace detsim::jmx {

// The notifications that a connection's listener has yet to hear. Each arrives as one datagram,
// and this gives them the manners of JMX's buffer: in order, at most once, and with gaps.
class Inbox {
 public:
  // Past this many, the oldest is dropped.
  static constexpr std::size_t kCapacity = 1000;
  // How long later notifications wait for a missing one, which is then lost for good.
  static constexpr Duration kPatience = std::chrono::seconds(10);

  Inbox(Env& env, Socket socket, std::uint32_t connection)
      : env_(env), socket_(std::move(socket)), connection_(connection) {}

  // Blocks until there is one. Fails only if the caller is interrupted.
  absl::StatusOr<Notification> Take();

 private:
  // Waits up to `timeout` for a datagram, and files it if it is news.
  absl::Status Fetch(Duration timeout);

  Env& env_;
  Socket socket_;
  std::uint32_t connection_;
  Datagram datagram_;
  std::map<std::uint32_t, Notification> waiting_;  // By sequence number.
  std::uint32_t next_ = 1;
};

}  // namespace detsim::jmx

#endif  // DETSIM_JMX_INBOX_H_
