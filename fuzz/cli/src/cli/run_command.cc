#include "cli/arguments.h"
#include "cli/command.h"
#include "cli/sweep_flags.h"
#include "detsim/internal/formats/names.h"
#include "detsim/status_macros.h"

namespace detsim::runner {
namespace {

class RunCommand : public Command {
 public:
  Usage Declare() override {
    Usage usage = {
        .name = "run",
        .summary = "Search seeds for failures, shrink them and write replay files",
        .flags = flags_.Declare(),
        .examples = {
            "run SCENARIO --seeds 1..100000", "run SCENARIO --variant VARIANT --seed 412",
            "run --for 10m --keep-going --commit $(git rev-parse HEAD) --junit out/junit.xml",
            "run --seeds 1..1000000 --keep-going --shard 0/4 --out out/0"}};
    usage.flags.push_back({"SCENARIO", "", "The scenarios to sweep (default: all)", &names_});
    return usage;
  }

  absl::StatusOr<reports::Conclusion> Run(const Host& host, Console& console) override {
    DETSIM_ASSIGN_OR_RETURN(const auto scenarios, SelectScenarios(names_));
    // A scenario that was asked for by name must not be skipped for lack of the variant.
    for (std::size_t i = 0; !names_.empty() && i < scenarios.size(); ++i) {
      DETSIM_RETURN_IF_ERROR(MakeSubject(*scenarios[i], flags_.variant()).status());
    }
    DETSIM_ASSIGN_OR_RETURN(Campaign campaign, flags_.Parse(scenarios, host));
    return RunCampaign(std::move(campaign), host, console);
  }

 private:
  std::vector<std::string> names_;
  SweepFlags flags_;
};

}  // namespace

std::unique_ptr<Command> MakeRunCommand() { return std::make_unique<RunCommand>(); }

}  // namespace detsim::runner
