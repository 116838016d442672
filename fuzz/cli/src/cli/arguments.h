// The arguments that several commands have.

#ifndef DETSIM_CLI_ARGUMENTS_H_
#define DETSIM_CLI_ARGUMENTS_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "cli/command.h"
#include "detsim/internal/formats/values.h"
#include "detsim/internal/process/limits.h"
#include "detsim/scenario.h"

namespace detsim::runner {

// By default, one for each processor that this process may use.
absl::StatusOr<int> ParseJobs(const Argument& text);

// All of them if `names` is empty.
absl::StatusOr<std::vector<const Scenario*>> SelectScenarios(const std::vector<std::string>& names);

Flag JsonFlag(bool& target);
Flag JobsFlag(Argument& target);
Flag StrategyFlag(Argument& target);
Flag JunitFlag(Argument& target);

struct LimitFlags {
  Flag HangFlag();
  Flag MemoryFlag();
  absl::StatusOr<Limits> Parse(const Host& host) const {
    return ParseLimits(host.DefaultLimits(), hang_after, memory);
  }

  Argument hang_after;
  Argument memory;
};

}  // namespace detsim::runner

#endif  // DETSIM_CLI_ARGUMENTS_H_
