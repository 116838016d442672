#include "cli/command.h"
#include "cli/sweep_flags.h"
#include "detsim/status_macros.h"

namespace detsim::runner {
namespace {

class ExecCommand : public Command {
 public:
  Usage Declare() override {
    Usage usage = {.name = "exec",
                   .summary = "Search seeds for failures of an unmodified program",
                   .flags = flags_.Declare(),
                   .examples = {"exec -- ./queue_test", "exec --seeds 1..10000 -- ./server --demo",
                                "exec --set check_races=1 -- ./queue_test",
                                "exec --set timeouts=1 --set interruptions=1 -- ./lease_test"}};
    std::erase_if(usage.flags, [](const Flag& flag) { return flag.name == "--variant"; });
    usage.flags.push_back({"PROGRAM", "", "After --, the program and its arguments", &misplaced_});
    usage.after_dashes = &command_;
    return usage;
  }

  absl::StatusOr<reports::Conclusion> Run(const Host& host, Console& console) override {
    if (command_.empty() || !misplaced_.empty()) {
      return absl::InvalidArgumentError(
          "name the program after --: exec [OPTIONS] -- PROGRAM [ARG...]");
    }
    DETSIM_ASSIGN_OR_RETURN(const internal::Subject program, host.Enter(command_));
    const bool forks = flags_.Isolate();
    DETSIM_ASSIGN_OR_RETURN(Campaign campaign, flags_.Parse({program.scenario}, host));
    campaign.options.restores = !forks;
    return RunCampaign(std::move(campaign), host, console);
  }

 private:
  std::vector<std::string> command_;
  std::vector<std::string> misplaced_;  // Words before "--" that are not options.
  SweepFlags flags_;
};

}  // namespace

std::unique_ptr<Command> MakeExecCommand() { return std::make_unique<ExecCommand>(); }

}  // namespace detsim::runner
