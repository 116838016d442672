#ifndef DETSIM_CLI_PROGRAM_FILE_H_
#define DETSIM_CLI_PROGRAM_FILE_H_

#include <string>

#include "absl/status/statusor.h"

namespace detsim::runner {

// As a shell does: a name without a slash is looked for on the PATH.
absl::StatusOr<std::string> FindProgram(const std::string& name);

// Fails, with the reason, for a program that a preloaded library could not take over. Such a
// program would run on the real machine.
absl::Status CheckProgram(const std::string& path);

}  // namespace detsim::runner

#endif  // DETSIM_CLI_PROGRAM_FILE_H_
