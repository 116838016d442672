// A scenario is a cluster, a workload, faults and checks under one name. A program that registers
// scenarios and links detsim::main has the whole command line for them:
//
//   const detsim::RegisterScenario kCounter({
//       .name = "counter",
//       .build = [](detsim::Sim& sim, const detsim::RunInput& input) { ... },
//   });

#ifndef DETSIM_SCENARIO_H_
#define DETSIM_SCENARIO_H_

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "detsim/parameters.h"
#include "detsim/sim.h"
#include "detsim/workload.h"

namespace detsim {

// One version of the code under test.
struct Variant {
  std::string name = {};
  std::string origin = {};  // Such as "reference", "upstream bug", "constructed" or "found here".
  // Every invariant that it is known to break, the defining one first. Empty if it should pass.
  std::vector<std::string> breaks = {};
  std::string summary = {};
};

// What one run is given. It outlives the Sim.
struct RunInput {
  std::string_view variant;
  const Parameters& parameters;
  const Workload& workload;
};

struct Scenario {
  std::string name = {};  // Of letters, digits and "-_.", as are the names of variants.
  std::string summary = {};
  std::vector<Variant> variants = {{.name = "fixed", .origin = "reference"}};  // Default first.
  std::vector<Parameter> parameters = {};
  // The sometimes-checks that a sweep should reach, so that one is missed even if no run gets as
  // far as evaluating it.
  std::vector<std::string> sometimes = {};
  WorkloadSource workload = {};
  // Describes one run. The caller runs it after `build` has returned, so keep state in Sim::Make.
  std::function<void(Sim& sim, const RunInput& input)> build = {};
};

// Adds a scenario to the program. Define one at namespace scope.
class RegisterScenario {
 public:
  explicit RegisterScenario(Scenario scenario);
};

// Runs one seed of a search in the calling process, which keeps the memory of abandoned tasks.
// An empty `strategy` is the default one. Throws std::invalid_argument for an unknown name.
Verdict RunSeed(std::uint64_t seed, absl::FunctionRef<void(Sim&)> build,
                std::string_view strategy = {});
// The same with a scenario's workload and default parameters.
Verdict RunSeed(std::uint64_t seed, const Scenario& scenario, std::string_view variant,
                std::string_view strategy = {});

}  // namespace detsim

#endif  // DETSIM_SCENARIO_H_
