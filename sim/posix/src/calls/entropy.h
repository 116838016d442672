#ifndef DETSIM_POSIX_CALLS_ENTROPY_H_
#define DETSIM_POSIX_CALLS_ENTROPY_H_

#include <span>

#include "core/thread.h"

namespace detsim::internal::posix {

void FillRandomly(Thread& thread, std::span<char> bytes);

}  // namespace detsim::internal::posix

#endif  // DETSIM_POSIX_CALLS_ENTROPY_H_
