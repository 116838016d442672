// Ends a child whose run has passed its limits. Timers in the child do so with a backtrace. Since a
// run can stop its process or block their signals, the parent listens for their heartbeat.

#ifndef DETSIM_INTERNAL_PROCESS_WATCHDOG_H_
#define DETSIM_INTERNAL_PROCESS_WATCHDOG_H_

#include <sys/types.h>

#include <atomic>
#include <cstdint>

#include "detsim/internal/process/limits.h"

namespace detsim::runner {

// In memory that the child shares with its parent.
struct Heartbeat {
  std::atomic<std::uint64_t> beats;
  std::atomic<bool> in_run;
  std::atomic<bool> waiting_for_parent;
  std::atomic<bool> stopped_too_long;  // The parent's verdict, for the child to record.
};

// In the child, after RecordCrashesIn.
void StartWatchdog(Heartbeat& heartbeat, const Limits& limits);

// The limits apply only between these two. A run that forked can end the process in EndRun.
void BeginRun();
void EndRun();

// How far this process's resident set has grown since StartWatchdog.
std::uint64_t ResidentGrowthMib();

// The parent's side.
class HeartbeatMonitor {
 public:
  // Call about this often.
  static constexpr Duration kPeriod = std::chrono::milliseconds(100);

  // False once the child has to be killed.
  bool Check(pid_t child, Heartbeat& heartbeat, const Limits& limits);

 private:
  std::uint64_t beats_ = 0;
  Duration silence_{};  // Counted in calls, so that a suspended job has not hung when it resumes.
};

}  // namespace detsim::runner

#endif  // DETSIM_INTERNAL_PROCESS_WATCHDOG_H_
