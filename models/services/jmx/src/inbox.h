#ifndef DETSIM_JMX_INBOX_H_
#define DETSIM_JMX_INBOX_H_

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <map>

#include "absl/status/statusor.h"
#include "detsim/env.h"
#include "detsim/jmx/jmx.pb.h"
#include "detsim/mutex.h"

namespace detsim::jmx {

// The notifications that a connection's listener has yet to hear. It gives datagrams the manners
// of JMX's notification buffer: in order, at most once, and with gaps.
class Inbox {
 public:
  // Past this many, the oldest is dropped.
  static constexpr std::size_t kCapacity = 1000;
  // How long later notifications wait for a missing one, which is then lost for good.
  static constexpr Duration kPatience = std::chrono::seconds(10);

  explicit Inbox(Env& env) : mutex_(env, "inbox"), arrived_(env, "next notification") {}

  void Put(const Notification& notification);

  // Blocks until there is one. Fails only if the caller is interrupted.
  absl::StatusOr<Notification> Take();

 private:
  Mutex mutex_;
  CondVar arrived_;
  std::map<std::uint32_t, Notification> waiting_;  // By sequence number.
  std::uint32_t next_ = 1;
};

}  // namespace detsim::jmx

#endif  // DETSIM_JMX_INBOX_H_
