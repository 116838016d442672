#include "cli/arguments.h"

#include <sched.h>

#include <algorithm>

#include "absl/strings/str_join.h"
#include "detsim/internal/decide/strategy.h"
#include "detsim/internal/formats/names.h"
#include "detsim/internal/scenario/registry.h"
#include "detsim/status_macros.h"
#include "detsim/text.h"

namespace detsim::runner {

absl::StatusOr<int> ParseJobs(const Argument& text) {
  if (!text) {
    cpu_set_t processors;
    return sched_getaffinity(0, sizeof processors, &processors) == 0 ? CPU_COUNT(&processors) : 1;
  }
  DETSIM_ASSIGN_OR_RETURN(const std::uint64_t jobs, ParseNumber("--jobs", *text, 1, kMaxJobs));
  return static_cast<int>(jobs);
}

absl::StatusOr<std::vector<const Scenario*>> SelectScenarios(
    const std::vector<std::string>& names) {
  std::vector<const Scenario*> selected;
  if (names.empty()) selected = internal::RegisteredScenarios();
  for (const std::string& name : names) {
    DETSIM_ASSIGN_OR_RETURN(const Scenario* scenario, FindScenario(name));
    if (std::ranges::find(selected, scenario) == selected.end()) selected.push_back(scenario);
  }
  if (selected.empty()) {
    return absl::InvalidArgumentError(
        "this program has no scenario: define a detsim::RegisterScenario");
  }
  return selected;
}

Flag JsonFlag(bool& target) {
  return {"--json", "", "Print one JSON object, and all else to standard error", &target};
}

Flag JobsFlag(Argument& target) {
  return {"--jobs", "N", "Worker processes (default: one for each processor)", &target};
}

Flag StrategyFlag(Argument& target) {
  return {
      "--strategy", "S",
      Concat("One of ", absl::StrJoin(internal::StrategyNames(), ", "), " (default: the first)"),
      &target};
}

Flag JunitFlag(Argument& target) { return {"--junit", "FILE", "Also write JUnit XML", &target}; }

Flag LimitFlags::HangFlag() {
  return {Limits().hang_setting, "TIME",
          Concat("Fail a run whose step computes for this long (default: ", Limits().hang, ")"),
          &hang_after};
}

Flag LimitFlags::MemoryFlag() {
  return {Limits().memory_setting, "MIB",
          Concat("Fail a run whose process grows by more (default: ", Limits().memory_mib, ")"),
          &memory};
}

}  // namespace detsim::runner
