#ifndef DETSIM_POSIX_CALLS_RESOURCE_LIMITS_H_
#define DETSIM_POSIX_CALLS_RESOURCE_LIMITS_H_

#include <sys/resource.h>

#include "core/process.h"

namespace detsim::internal::posix {

// No limit lets a process have more.
inline constexpr int kMaxDescriptors = 16'384;

// Only RLIMIT_NOFILE and RLIMIT_FSIZE have an effect.
rlimit& LimitOf(Process& process, int resource);

}  // namespace detsim::internal::posix

#endif  // DETSIM_POSIX_CALLS_RESOURCE_LIMITS_H_
