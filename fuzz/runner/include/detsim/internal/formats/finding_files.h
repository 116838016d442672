// Where the files of findings go, so that those of one bug never replace those of another.

#ifndef DETSIM_INTERNAL_FORMATS_FINDING_FILES_H_
#define DETSIM_INTERNAL_FORMATS_FINDING_FILES_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "detsim/internal/decide/execute.h"

namespace detsim::runner {

inline constexpr char kReplayExtension[] = ".replay";

// `path` itself, or the replay files in it if it is a folder. A folder without any is an error.
absl::StatusOr<std::vector<std::string>> ReplayFilesIn(const std::string& path);

// "SCENARIO-VARIANT-SEED.replay"
std::string ReplayFileName(const internal::Subject& subject, std::uint64_t seed);

// "a/b.replay" and ".html" give "a/b.html".
std::string WithExtension(std::string replay_path, std::string_view extension);
std::string OriginalPathOf(const std::string& replay_path);
std::string PagePathOf(const std::string& replay_path);

// Writes a replay file, and gives its path: `wanted`, unless a file of another bug is there, and
// then NAME-2.replay and so on. A file of the same bug is replaced, and its original and page go.
absl::StatusOr<std::string> AddReplayFile(const std::string& wanted, const std::string& text);

}  // namespace detsim::runner

#endif  // DETSIM_INTERNAL_FORMATS_FINDING_FILES_H_
