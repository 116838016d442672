#ifndef DETSIM_INTERNAL_PROCESS_INTERRUPT_H_
#define DETSIM_INTERNAL_PROCESS_INTERRUPT_H_

namespace detsim::runner {

// From now on SIGINT and SIGTERM only make Interrupted true. Whatever waits for a child process
// then gives up with CANCELLED, so that the results so far can be written.
void CatchInterrupts();
bool Interrupted();

}  // namespace detsim::runner

#endif  // DETSIM_INTERNAL_PROCESS_INTERRUPT_H_
