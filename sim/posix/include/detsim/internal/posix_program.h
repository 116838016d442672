// What `detsim exec` needs from the POSIX layer.

#ifndef DETSIM_INTERNAL_POSIX_PROGRAM_H_
#define DETSIM_INTERNAL_POSIX_PROGRAM_H_

#include <cstddef>
#include <functional>

#include "absl/functional/function_ref.h"
#include "detsim/node.h"

namespace detsim::internal::posix {

// Has shared libraries' constructors see the simulated machine. Call it before the first of them.
void BeginLoading(bool is_whole_program);

// Does once what each forked run would otherwise do for itself.
void PrepareToFork(std::size_t stack_bytes);

// As posix::Process, for the only node of a run. `start` must end in exit, which runs the handlers
// that were registered since it began. The working directory is the host's. With
// `checks_heap`, a use of freed memory fails the run.
NodeMain WholeProgram(std::function<void()> start, bool checks_heap);

// Calls `main` and then exit. If it calls pthread_exit, waits for the other threads first.
[[noreturn]] void RunMainAndExit(absl::FunctionRef<int()> main);

}  // namespace detsim::internal::posix

#endif  // DETSIM_INTERNAL_POSIX_PROGRAM_H_
