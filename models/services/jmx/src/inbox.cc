#include "inbox.h"

#include <utility>

#include "detsim/status_macros.h"

namespace detsim::jmx {

void Inbox::Put(const Notification& notification) {
  const MutexLock lock(mutex_);
  if (notification.sequence() < next_) return;
  waiting_.try_emplace(notification.sequence(), notification);
  if (waiting_.size() > kCapacity) next_ = waiting_.extract(waiting_.begin()).key() + 1;
  arrived_.NotifyOne();
}

absl::StatusOr<Notification> Inbox::Take() {
  const MutexLock lock(mutex_);
  DETSIM_RETURN_IF_ERROR(arrived_.Await(mutex_, [this] { return !waiting_.empty(); }));
  const absl::Status in_turn =
      arrived_.Await(mutex_, [this] { return waiting_.begin()->first == next_; }, kPatience);
  if (absl::IsCancelled(in_turn)) return in_turn;
  auto oldest = waiting_.extract(waiting_.begin());
  next_ = oldest.key() + 1;
  return std::move(oldest.mapped());
}

}  // namespace detsim::jmx
