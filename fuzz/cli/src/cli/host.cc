#include "cli/host.h"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "cli/program_file.h"
#include "detsim/internal/cli/launch.h"
#include "detsim/internal/formats/names.h"
#include "detsim/internal/record/restart.h"
#include "detsim/status_macros.h"
#include "detsim/text.h"

namespace detsim::runner {
namespace {

std::vector<std::string> CommandOf(const ReplayFile& file) {
  return {file.fields().command().begin(), file.fields().command().end()};
}

// A process can host one command, and then has no scenarios.
absl::Status CheckSameCode(const ReplayFile& file, const std::vector<std::string>& command) {
  if (CommandOf(file) == command) return absl::OkStatus();
  const bool is_scenario = CommandOf(file).empty();
  const std::string own = is_scenario ? "the scenario " + file.fields().scenario()
                                      : "another program or other arguments";
  return file.Blame(
      is_scenario ? "scenario" : "command",
      absl::InvalidArgumentError(Concat("it is of ", own, ", and another file is of the program ",
                                        command.front(), "; give it a command of its own")));
}

}  // namespace

absl::StatusOr<internal::Subject> Host::Enter(const std::vector<std::string>& command,
                                              const std::string& other_path) const {
  if (hosted_) return *hosted_;
  absl::StatusOr<std::string> path = FindProgram(command.front());
  if (!path.ok() && FindProgram(other_path).ok()) path = other_path;
  DETSIM_RETURN_IF_ERROR(path.status());
  DETSIM_RETURN_IF_ERROR(CheckProgram(*path));
  return LaunchHost(*path, command, words_, /*from_host=*/false);
}

absl::StatusOr<std::vector<Replay>> Host::OpenReplays(const std::vector<std::string>& paths,
                                                      const std::string& variant) const {
  std::vector<ReplayFile> files;
  for (const std::string& path : paths) {
    DETSIM_ASSIGN_OR_RETURN(files.emplace_back(), ReplayFile::Read(path));
  }
  std::optional<internal::Subject> program;
  const auto first =
      std::ranges::find_if(files, [](const ReplayFile& file) { return !CommandOf(file).empty(); });
  if (first != files.end()) {
    for (const ReplayFile& file : files)
      DETSIM_RETURN_IF_ERROR(CheckSameCode(file, CommandOf(*first)));
    const absl::StatusOr<internal::Subject> entered =
        Enter(CommandOf(*first), first->fields().program_path());
    if (!entered.ok()) return first->Blame("command", entered.status());
    program = *entered;
  }
  std::vector<Replay> replays;
  for (const ReplayFile& file : files) {
    DETSIM_ASSIGN_OR_RETURN(replays.emplace_back(),
                            program ? file.Bind(*program, variant) : file.BindByName(variant));
  }
  return replays;
}

void Host::AddCommandTo(internal::Subject& subject) const {
  if (!hosted_) return;
  subject.command = hosted_->command;
  subject.program = hosted_->program;
}

Limits Host::DefaultLimits() const { return hosted_ ? Limits{.stack_setting = nullptr} : Limits{}; }

void Host::Restart() const {
  if (hosted_)
    LaunchHost(hosted_->program, hosted_->command, words_, /*from_host=*/true).IgnoreError();
  if (!hosted_) Reexecute("/proc/self/exe", words_).IgnoreError();
}

void Host::AnswerIfRestarted() const {
  const std::optional<proto::RestartRequest> request = ReadRestartRequest();
  if (!request) return;
  if (hosted_) AnswerRestartRequest(*request, *hosted_);
  const absl::StatusOr<const Scenario*> scenario = FindScenario(request->settings().scenario());
  if (!scenario.ok()) _exit(EXIT_FAILURE);
  AnswerRestartRequest(*request, {.scenario = *scenario});
}

}  // namespace detsim::runner
