// `detsim exec` replaces its process with the program under test, into which it preloads a copy of
// the runner. That copy takes over before the program's main, and obeys the same command line.

#ifndef DETSIM_INTERNAL_CLI_LAUNCH_H_
#define DETSIM_INTERNAL_CLI_LAUNCH_H_

#include <string>
#include <vector>

#include "absl/status/status.h"

namespace detsim::runner {

// Starts the program at `path` as `command`, and passes detsim's own `words` to the preloaded copy.
// `from_host` says that this is such a copy already. Returns only if it cannot.
absl::Status LaunchHost(const std::string& path, const std::vector<std::string>& command,
                        const std::vector<std::string>& words, bool from_host);

// The other side of that. Leaves the environment as the user had it.
std::vector<std::string> TakePassedCommandLine();

}  // namespace detsim::runner

#endif  // DETSIM_INTERNAL_CLI_LAUNCH_H_
