#ifndef DETSIM_POSIX_CALLS_FILE_LOCKS_H_
#define DETSIM_POSIX_CALLS_FILE_LOCKS_H_

#include <fcntl.h>

#include <memory>

#include "core/thread.h"

namespace detsim::internal::posix {

// fcntl's commands for locks on ranges of bytes.
IoResult LockRecord(Thread& thread, std::shared_ptr<Description> file, int command,
                    struct flock* request);

// Call when any descriptor of `file` is closed.
void ReleaseRecordLocks(Process& process, const Description& file);

}  // namespace detsim::internal::posix

#endif  // DETSIM_POSIX_CALLS_FILE_LOCKS_H_
