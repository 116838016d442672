// The types of <threads.h> are laid out as their POSIX counterparts, but its results differ.

#ifndef DETSIM_POSIX_CALLS_C11_H_
#define DETSIM_POSIX_CALLS_C11_H_

#include <threads.h>

#include <cerrno>

namespace detsim::internal::posix {

inline int AsC11Result(int error) {
  if (error == 0) return thrd_success;
  if (error == EBUSY) return thrd_busy;
  return error == ETIMEDOUT ? thrd_timedout : thrd_error;
}

}  // namespace detsim::internal::posix

#endif  // DETSIM_POSIX_CALLS_C11_H_
