#include "core/timeouts.h"

#include <chrono>

#include "core/thread.h"

namespace detsim::internal::posix {
namespace {

// Other nodes go on meanwhile, and would use up the run's steps.
constexpr Duration kLongestTimeoutInACluster = std::chrono::minutes(10);

// The waiter is first in line, or else the others would mostly make up for the pause before it
// looks.
void ResumeWithTimeout(Machine& node, TaskState& waiter) {
  Scheduler& scheduler = node.engine.scheduler;
  if (waiter.phase == TaskState::Phase::kWaiting) {
    if (node.engine.tracer.wants_events()) {
      node.engine.tracer.Record(
          scheduler.NewEvent(Event::TIMEOUT, &node, &waiter, waiter.label, "", waiter.where));
    }
    scheduler.Wake(waiter, Wakeup::kTimedOut);
  }
  while (waiter.list == &node.held && node.held.first() != &waiter) {
    TaskState& other = *node.held.first();
    node.held.Remove(other);
    node.held.Add(other);
  }
  node.Resume();
}

}  // namespace

bool DecideOnTimeout(Thread& thread, Time deadline) {
  Scheduler& scheduler = thread.engine.scheduler;
  if (!thread.process.options.timeouts) return false;
  if (!thread.process.is_whole_program &&
      Duration(deadline - scheduler.now()) > kLongestTimeoutInACluster) {
    return false;
  }
  if (!thread.DecideInCall(Kind::kTimeout, "timed wait", "timed out")) return false;
  Machine& node = thread.node;
  node.Pause();
  scheduler.At(scheduler.ExtendQuietTime(deadline),
               [&node, id = thread.task_id, begun = node.changes] {
                 if (node.changes == begun)
                   ResumeWithTimeout(node, *node.engine.scheduler.Find(id));
               });
  return true;
}

void CountTimedWait(Thread& thread, bool ran_out) {
  thread.node.env.Sometimes(thread.layer.SiteOf(kTimedWaitCheck, thread.Caller()).label, ran_out);
}

}  // namespace detsim::internal::posix
