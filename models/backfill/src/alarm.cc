#include "alarm.h"

#include <algorithm>

#include "detsim/status_macros.h"

namespace detsim::backfill {

void Alarm::RingAfter(Duration delay) {
  const MutexLock lock(mutex_);
  const Instant time = After(env_.Now(), delay);
  if (time >= rings_at_) return;
  rings_at_ = time;
  changed_.NotifyOne();
}

absl::Status Alarm::Wait(Duration timeout) {
  const MutexLock lock(mutex_);
  const Instant deadline = After(env_.Now(), timeout);
  while (true) {
    DETSIM_RETURN_IF_ERROR(env_.Interruption());
    const Instant now = env_.Now();
    if (now >= rings_at_) {
      rings_at_ = kNever;
      return absl::OkStatus();
    }
    if (now >= deadline) return absl::OkStatus();
    changed_.Wait(mutex_, std::min(rings_at_, deadline) - now).IgnoreError();
  }
}

}  // namespace detsim::backfill
