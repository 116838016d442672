#ifndef DETSIM_POSIX_CALLS_MEMORY_H_
#define DETSIM_POSIX_CALLS_MEMORY_H_

#include <sys/types.h>

#include <cstddef>

#include "core/thread.h"

namespace detsim::internal::posix {

// Call as a process starts. The calls on memory then allocate nothing unless they concern a file,
// which matters since malloc makes them with its lock held.
void PrepareMemoryCalls(Process& process);

// As mmap and munmap, for the program.
IoResult MapMemory(Thread& thread, char* address, std::size_t size, int protection, int flags,
                   int descriptor, off_t offset);
IoResult UnmapMemory(Thread& thread, char* address, std::size_t size);

}  // namespace detsim::internal::posix

#endif  // DETSIM_POSIX_CALLS_MEMORY_H_
