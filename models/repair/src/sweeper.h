#ifndef DETSIM_REPAIR_SWEEPER_H_
#define DETSIM_REPAIR_SWEEPER_H_

#include <map>

#include "absl/status/status.h"
#include "detsim/task.h"
#include "process.h"

namespace detsim::repair {

// Aborts RUNNING segments that nobody holds or whose run is paused, and gives each unfinished run
// a runner. The runners live as long as this object, even if the sweeping has stopped.
class Sweeper {
 public:
  explicit Sweeper(Process& process) : process_(process) {}

  // Returns once the calling task is interrupted, or an error has stopped the sweeper for good.
  void Loop();

 private:
  absl::Status Pass();
  absl::Status SweepRun(const Run& run);
  absl::Status AbortSegment(const Segment& listed, const Lease& lease);
  // Returns an error that stops the sweeper. Any other it logs instead.
  absl::Status Survive(absl::Status status);

  Process& process_;
  std::map<RunId, Task> runners_;
};

}  // namespace detsim::repair

#endif  // DETSIM_REPAIR_SWEEPER_H_
