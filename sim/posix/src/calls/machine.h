// What every simulated machine is like.

#ifndef DETSIM_POSIX_CALLS_MACHINE_H_
#define DETSIM_POSIX_CALLS_MACHINE_H_

#include <sys/sysinfo.h>
#include <sys/utsname.h>

#include <cstddef>
#include <cstdint>

#include "core/thread.h"

namespace detsim::internal::posix {

inline constexpr std::uint64_t kMemoryBytes = std::uint64_t{8} << 30;

// A null thread stands for a library's constructor, before any run.
utsname NamesOfMachine(const Thread* thread);

// As the system calls sched_getaffinity and sysinfo.
IoResult DescribeAffinity(std::size_t size, std::uint64_t* mask);
IoResult DescribeMemory(struct sysinfo* info);

}  // namespace detsim::internal::posix

#endif  // DETSIM_POSIX_CALLS_MACHINE_H_
