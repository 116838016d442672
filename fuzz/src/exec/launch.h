// `detsim exec` replaces its process with the program under test, into which it preloads a copy of
// the runner. That copy takes over before the program's main, and obeys the same command line.

#ifndef DETSIM_EXEC_LAUNCH_H_
#define DETSIM_EXEC_LAUNCH_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "detsim/scenario.h"

namespace detsim::runner {

// The program that this process is an image of.
struct HostedProgram {
  std::vector<std::string> command;  // The program as it was typed, and its arguments.
  std::string path;                  // Absolute.
  Scenario scenario;
};

// Empty except in the preloaded copy.
std::optional<HostedProgram>& Hosted();

// Keeps detsim's own command line, for ScenarioOfCommand to pass on.
void RememberCommandLine(std::vector<std::string> words);
// The other side of that. Leaves the environment as the user had it.
std::vector<std::string> TakePassedCommandLine();

// Unless this process hosts `command` already, starts the whole command line afresh in one that
// does, and returns only if it cannot. `other_path` is tried if the program is not found.
absl::StatusOr<const Scenario*> ScenarioOfCommand(const std::vector<std::string>& command,
                                                  const std::string& other_path = "");

}  // namespace detsim::runner

#endif  // DETSIM_EXEC_LAUNCH_H_
