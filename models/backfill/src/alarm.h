#ifndef DETSIM_BACKFILL_ALARM_H_
#define DETSIM_BACKFILL_ALARM_H_

#include "absl/status/status.h"
#include "detsim/env.h"
#include "detsim/mutex.h"

namespace detsim::backfill {

// Wakes one worker of this server. Wakes that nobody awaits are remembered as one.
class Alarm {
 public:
  Alarm(Env& env, const Label& name) : env_(env), mutex_(env, name), changed_(env, name) {}

  void RingAfter(Duration delay);
  void Ring() { RingAfter({}); }

  // Blocks until the alarm rings or `timeout` has passed. Fails only if interrupted.
  absl::Status Wait(Duration timeout);

 private:
  Env& env_;
  Mutex mutex_;
  CondVar changed_;
  Instant rings_at_ = kNever;
};

}  // namespace detsim::backfill

#endif  // DETSIM_BACKFILL_ALARM_H_
