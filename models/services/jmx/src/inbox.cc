#include "inbox.h"

#include "detsim/status_macros.h"

namespace detsim::jmx {

absl::StatusOr<Notification> Inbox::Take() {
  while (waiting_.empty()) DETSIM_RETURN_IF_ERROR(Fetch(kForever));
  // Takes in all that has arrived, and waits for more only while there is a gap.
  const Instant give_up = env_.Now() + kPatience;
  while (Fetch(waiting_.begin()->first == next_ ? Duration::zero() : give_up - env_.Now()).ok()) {
  }
  DETSIM_RETURN_IF_ERROR(env_.Interruption());
  auto oldest = waiting_.extract(waiting_.begin());
  next_ = oldest.key() + 1;
  return std::move(oldest.mapped());
}

absl::Status Inbox::Fetch(Duration timeout) {
  DETSIM_RETURN_IF_ERROR(socket_.Receive(datagram_, timeout, "fetch notification"));
  Notification notification;
  // The port may have belonged to an earlier connection.
  if (notification.ParseFromString(datagram_.payload) && notification.connection() == connection_ &&
      notification.sequence() >= next_) {
    waiting_.try_emplace(notification.sequence(), notification);
    if (waiting_.size() > kCapacity) next_ = waiting_.extract(waiting_.begin()).key() + 1;
  }
  return absl::OkStatus();
}

}  // namespace detsim::jmx
