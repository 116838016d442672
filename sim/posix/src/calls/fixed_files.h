// The files of /proc and /sys that are the same on every simulated machine, at all times. Nothing
// here allocates, since an allocator reads some of them as it sets itself up.

#ifndef DETSIM_POSIX_CALLS_FIXED_FILES_H_
#define DETSIM_POSIX_CALLS_FIXED_FILES_H_

#include <span>
#include <string_view>

namespace detsim::internal::posix {

struct FixedFile {
  std::string_view path;
  std::string_view text;
};

std::span<const FixedFile> FixedFiles();

// A descriptor of the real process, for reading `text`. -1 and errno if there is none.
int OpenText(std::string_view text);

}  // namespace detsim::internal::posix

#endif  // DETSIM_POSIX_CALLS_FIXED_FILES_H_
