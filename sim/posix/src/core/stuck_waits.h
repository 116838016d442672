// Finds a wait that seems never to end while periodic tasks keep time moving. Nothing can prove
// that, so it goes by the bound that docs/unmodified/thread-bugs.md states.

#ifndef DETSIM_POSIX_CORE_STUCK_WAITS_H_
#define DETSIM_POSIX_CORE_STUCK_WAITS_H_

#include <cstdint>
#include <map>

#include "detsim/internal/cluster/engine.h"

namespace detsim::internal::posix {

struct Process;

// Watches one process.
class StuckWatch {
 public:
  // The thread whose end is the process's.
  void Watch(TaskId main) { main_ = main; }

  // As a timer wakes a task of any node. May fail the run.
  void OnWakeup(Process& process, const TaskState& task);

 private:
  struct Suspect {
    const TaskState* task = nullptr;
    TaskId poller = 0;  // What the main thread waits for instead of it, if anything.
  };

  void Look(Process& process);
  Suspect FindSuspect(const Process& process) const;
  bool IsASlowTimerPending(const Scheduler& scheduler, Time longest_fast_wait);

  TaskId main_ = 0;
  std::int64_t all_wakeups_ = 0;
  std::uint64_t wait_key_ = 0;  // Of the suspect, whom the rest is about.
  Time since_ = 0;
  Time slow_until_ = 0;
  std::int64_t wakeups_ = 0;
  TaskId poller_ = 0;
  std::int64_t polls_ = 0;
  std::map<TaskId, Time> longest_waits_;
};

}  // namespace detsim::internal::posix

#endif  // DETSIM_POSIX_CORE_STUCK_WAITS_H_
