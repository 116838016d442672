// Keeps apart a child and the copies of it that its runs fork. A copy shares the child's memory
// with the parent, so it must say nothing there, and must not go on to other seeds.

#ifndef DETSIM_INTERNAL_PROCESS_FORKS_H_
#define DETSIM_INTERNAL_PROCESS_FORKS_H_

#include <atomic>
#include <cstdint>

namespace detsim::runner {

// Call once in the parent, so that no child has to.
void InstallForkHandlers();

// In the child. `copy_returned` is shared with all copies.
void WatchForks(std::atomic<std::uint64_t>& copy_returned);

bool IsForkedCopy();

// These two are for the end of a run, in this order.
void ExitIfForkedCopy();
// Waits a moment for the run's copies to exit, to exec or to reach ExitIfForkedCopy. The last is a
// failure of the run, at its call of fork.
void CrashIfACopyReturned();

}  // namespace detsim::runner

#endif  // DETSIM_INTERNAL_PROCESS_FORKS_H_
