// How signals, and the interruptions that a search makes up, end a call.

#ifndef DETSIM_POSIX_CALLS_SIGNALS_H_
#define DETSIM_POSIX_CALLS_SIGNALS_H_

#include <cerrno>

#include "core/thread.h"

namespace detsim::internal::posix {

// The result of a call that a signal has ended. The call is made again if the signal's action has
// SA_RESTART, and otherwise fails with EINTR.
inline constexpr IoResult kRestart = -512;

// Ask before each wait of a call that can be interrupted. Gives `for_signal` if a signal is due,
// -EINTR if the search decides so, and otherwise 0.
IoResult Interruption(Thread& thread, IoResult for_signal = -EINTR);

// What becomes of a call that has given -EINTR or kRestart: one of the two.
IoResult EndOrRestart(const Thread& thread, IoResult result);

// Runs `wait` under `mask`, if there is one, as does the handler of a signal that ends it.
IoResult WithSignalMask(Thread& thread, const SignalSet* mask, absl::FunctionRef<IoResult()> wait);

// Sends the thread a signal, on which it acts as its call returns.
void RaiseSignal(Thread& thread, int signal);

}  // namespace detsim::internal::posix

#endif  // DETSIM_POSIX_CALLS_SIGNALS_H_
