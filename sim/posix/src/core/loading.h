#ifndef DETSIM_POSIX_CORE_LOADING_H_
#define DETSIM_POSIX_CORE_LOADING_H_

namespace detsim::internal::posix {

// True while shared libraries' constructors run. The calls that the C library answers by itself,
// such as those for the time, must then be made as system calls, which loading.cc answers.
inline constinit bool is_loading = false;

}  // namespace detsim::internal::posix

#endif  // DETSIM_POSIX_CORE_LOADING_H_
