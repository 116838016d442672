#ifndef DETSIM_POSIX_CALLS_SIGNALS_H_
#define DETSIM_POSIX_CALLS_SIGNALS_H_

#include "core/thread.h"

namespace detsim::internal::posix {

// Acts on a signal in the calling thread, before its system call returns.
void RaiseSignal(Thread& thread, int signal);

}  // namespace detsim::internal::posix

#endif  // DETSIM_POSIX_CALLS_SIGNALS_H_
