#ifndef DETSIM_POSIX_CALLS_EXIT_H_
#define DETSIM_POSIX_CALLS_EXIT_H_

namespace detsim::internal::posix {

// A simulated thread's exit will run only the handlers that are registered from now on. The earlier
// ones are the harness's.
void FenceExitHandlers();

}  // namespace detsim::internal::posix

#endif  // DETSIM_POSIX_CALLS_EXIT_H_
