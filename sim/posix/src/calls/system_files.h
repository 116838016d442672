// /proc and /sys, which describe the simulated machine. What they do not have here does not exist.

#ifndef DETSIM_POSIX_CALLS_SYSTEM_FILES_H_
#define DETSIM_POSIX_CALLS_SYSTEM_FILES_H_

#include <sys/stat.h>

#include <map>
#include <string>
#include <string_view>

#include "core/thread.h"

namespace detsim::internal::posix {

// Empty if it cannot be read.
std::string ReadOnHost(const char* path);

// Whether an absolute and normal path is answered here.
bool IsSystemPath(std::string_view path);

// As stat, and as open for reading, which gives a descriptor of the real process.
int StatSystemPath(Thread& thread, std::string_view path, struct stat* info);
int OpenSystemFile(Thread& thread, std::string_view path);
// Each name with its DT_ type.
std::map<std::string, unsigned char> ListSystemDirectory(Thread& thread, std::string_view path);

}  // namespace detsim::internal::posix

#endif  // DETSIM_POSIX_CALLS_SYSTEM_FILES_H_
