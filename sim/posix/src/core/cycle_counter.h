// The instructions rdtsc and rdtscp, which the kernel can turn into SIGSEGV.

#ifndef DETSIM_POSIX_CORE_CYCLE_COUNTER_H_
#define DETSIM_POSIX_CORE_CYCLE_COUNTER_H_

#include <ucontext.h>

#include <csignal>
#include <cstdint>

namespace detsim::internal::posix {

// For the calling real thread, and for the programs that it starts, which would die of it.
void TrapCycleCounter(bool traps);
bool IsCycleCounterTrapped();

// Whether this SIGSEGV is a trapped reading.
bool IsCycleCounterFault(const siginfo_t& info, const ucontext_t& context);

// Makes the trapped instruction give `cycles`, on processor 0.
void CompleteCycleCounterRead(ucontext_t& context, std::uint64_t cycles);

// Makes the interrupted code call sched_yield before it goes on, with all its registers kept. The
// handler cannot switch tasks itself, since all share its stack.
void YieldAfterSignal(ucontext_t& context);

}  // namespace detsim::internal::posix

#endif  // DETSIM_POSIX_CORE_CYCLE_COUNTER_H_
