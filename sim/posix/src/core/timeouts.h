// Whether a timed wait runs out, as a decision, and the count of those that did.

#ifndef DETSIM_POSIX_CORE_TIMEOUTS_H_
#define DETSIM_POSIX_CORE_TIMEOUTS_H_

#include "detsim/internal/cluster/engine.h"

namespace detsim::internal::posix {

class Thread;

// Before a wait until `deadline`. If the search wants it to run out, this pauses the node until
// then, as a loaded machine might, and gives true. The thread must then heed nothing but the time.
bool DecideOnTimeout(Thread& thread, Time deadline);

// So that a sweep can name the timed waits that never ran out. Call it before the wait too.
void CountTimedWait(Thread& thread, bool ran_out);

}  // namespace detsim::internal::posix

#endif  // DETSIM_POSIX_CORE_TIMEOUTS_H_
