// Reading and writing the runner's files. Every error names the file and the cause.

#ifndef DETSIM_INTERNAL_FORMATS_FILES_H_
#define DETSIM_INTERNAL_FORMATS_FILES_H_

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace detsim::runner {

inline constexpr std::size_t kLargestFile = std::size_t{256} << 20;

// Leaves out a byte order mark, and reads line ends of CR alone as LF. Refuses UTF-16, and
// more than kLargestFile.
absl::StatusOr<std::string> ReadTextFile(const std::string& path);

// Makes the folders on the way. A reader, even after a crash, sees the old file or the new one.
absl::Status WriteFileAtomically(const std::string& path, std::string_view contents);

std::string JoinPath(const std::string& folder, const std::string& name);
bool IsFolder(const std::string& path);

// The paths of the folder's files whose names begin and end so, sorted.
absl::StatusOr<std::vector<std::string>> ListFolder(const std::string& folder,
                                                    std::string_view prefix,
                                                    std::string_view suffix);

}  // namespace detsim::runner

#endif  // DETSIM_INTERNAL_FORMATS_FILES_H_
