// Finds threads that wait in a loop which makes no call, and lets them wait in the simulator.
//
// A timer interrupts the running thread, which is then run one instruction at a time. If its
// registers keep coming back to the same values, it will go round until another thread changes
// what it reads. How many turns it has made by then leaves no trace, so neither does the timer.

#ifndef DETSIM_POSIX_CORE_SPIN_LOOPS_H_
#define DETSIM_POSIX_CORE_SPIN_LOOPS_H_

#include <csignal>

namespace detsim::internal::posix {

// Does so while it lives, which must be within the life of a Boundary.
class SpinLoopFinder {
 public:
  SpinLoopFinder();
  SpinLoopFinder(const SpinLoopFinder&) = delete;
  SpinLoopFinder& operator=(const SpinLoopFinder&) = delete;
  ~SpinLoopFinder();

 private:
  struct sigaction earlier_tick_action_ = {};
};

}  // namespace detsim::internal::posix

#endif  // DETSIM_POSIX_CORE_SPIN_LOOPS_H_
