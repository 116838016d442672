// A command of the program. Each has a file of its own, and a line in command_line.cc.

#ifndef DETSIM_CLI_COMMAND_H_
#define DETSIM_CLI_COMMAND_H_

#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "absl/status/statusor.h"
#include "cli/console.h"
#include "cli/host.h"
#include "detsim/reports/summary.h"

namespace detsim::runner {

struct Flag {
  std::string name;   // "--seeds", or without dashes a positional argument.
  std::string value;  // What the help calls the value: "A..B".
  std::string help;
  // A switch, one value, or any number of them.
  std::variant<bool*, std::optional<std::string>*, std::vector<std::string>*> target;
  bool required = false;
};

struct Usage {
  std::string name;
  std::string summary;
  std::vector<Flag> flags;
  std::vector<std::string> examples;  // Without the program's name.
  // If set, takes all that follows "--", as it is.
  std::vector<std::string>* after_dashes = nullptr;
};

class Command {
 public:
  virtual ~Command() = default;

  // The flags point into this object.
  virtual Usage Declare() = 0;

  // An error is bad usage or input. The caller prints it, and exits with 2.
  virtual absl::StatusOr<reports::Conclusion> Run(const Host& host, Console& console) = 0;
};

std::unique_ptr<Command> MakeListCommand();
std::unique_ptr<Command> MakeRunCommand();
std::unique_ptr<Command> MakeCheckCommand();
std::unique_ptr<Command> MakeReplayCommand();
std::unique_ptr<Command> MakeShrinkCommand();
std::unique_ptr<Command> MakeExplainCommand();
std::unique_ptr<Command> MakeReportCommand();
std::unique_ptr<Command> MakeMergeCommand();
std::unique_ptr<Command> MakeExecCommand();

}  // namespace detsim::runner

#endif  // DETSIM_CLI_COMMAND_H_
