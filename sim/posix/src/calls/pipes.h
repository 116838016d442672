#ifndef DETSIM_POSIX_CALLS_PIPES_H_
#define DETSIM_POSIX_CALLS_PIPES_H_

#include "core/thread.h"

namespace detsim::internal::posix {

// As open, on a file that mkfifo made.
IoResult OpenNamedPipe(Thread& thread, const InodePtr& file, int flags);

}  // namespace detsim::internal::posix

#endif  // DETSIM_POSIX_CALLS_PIPES_H_
