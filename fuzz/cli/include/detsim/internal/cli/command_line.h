#ifndef DETSIM_INTERNAL_CLI_COMMAND_LINE_H_
#define DETSIM_INTERNAL_CLI_COMMAND_LINE_H_

#include <optional>
#include <string>
#include <vector>

#include "detsim/internal/decide/execute.h"

namespace detsim::runner {

// The whole program, for the registered scenarios or for the program that this process hosts.
// `words` begins with the program's name. Returns the exit status.
int RunCommandLine(const std::vector<std::string>& words,
                   std::optional<internal::Subject> hosted = std::nullopt);

}  // namespace detsim::runner

#endif  // DETSIM_INTERNAL_CLI_COMMAND_LINE_H_
