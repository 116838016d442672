#ifndef DETSIM_POSIX_CALLS_PATHS_H_
#define DETSIM_POSIX_CALLS_PATHS_H_

#include <sys/stat.h>

#include <string>
#include <string_view>

#include "core/thread.h"

namespace detsim::internal::posix {

using PathWork = absl::FunctionRef<IoResult(const std::string& path)>;

// Calls `work` with the path that `name` leads to from the directory `start`, as the calls that end
// in "at" find it. Of `flags`, it heeds AT_SYMLINK_NOFOLLOW.
IoResult WithPath(Thread& thread, int start, const char* name, int flags, PathWork work);

IoResult StatPath(Thread& thread, const std::string& path, struct stat& info);

// Makes a file of any type but a directory. `target` is for a symbolic link.
IoResult MakeNode(Thread& thread, const std::string& path, mode_t mode,
                  std::string_view target = "");

}  // namespace detsim::internal::posix

#endif  // DETSIM_POSIX_CALLS_PATHS_H_
