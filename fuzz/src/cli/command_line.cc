// The only file that sees CLI11, which is slow to compile.

#include "cli/command_line.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <csignal>
#include <exception>
#include <iostream>
#include <map>

#include "cli/command.h"
#include "detsim/internal/scenario/registry.h"
#include "detsim/status_macros.h"
#include "detsim/text.h"
#include "exec/launch.h"
#include "process/build_id.h"
#include "process/interrupt.h"
#include "replay/names.h"
#include "sweep/results_file.h"

namespace detsim::runner {
namespace {

constexpr char kExitStatusHelp[] =
    "Exit status: 0 passed; 1 a failure was found or reproduced; 2 bad usage or input;\n"
    "3 no verdict (nondeterminism, a lost shard); 130 interrupted.";

std::vector<std::unique_ptr<Command>> AllCommands() {
  std::vector<std::unique_ptr<Command>> commands;
  for (const auto make :
       {MakeListCommand, MakeRunCommand, MakeCheckCommand, MakeReplayCommand, MakeShrinkCommand,
        MakeReportCommand, MakeMergeCommand, MakeExecCommand}) {
    commands.push_back(make());
  }
  return commands;
}

void AddFlag(const Flag& flag, CLI::App& app) {
  if (bool* const* on = std::get_if<bool*>(&flag.target)) {
    app.add_flag_callback(flag.name, [target = *on] { *target = true; }, flag.help);
    return;
  }
  const auto store = [target = flag.target](const CLI::results_t& values) {
    if (auto* const* one = std::get_if<std::optional<std::string>*>(&target)) {
      **one = values.back();
    } else {
      *std::get<std::vector<std::string>*>(target) = values;
    }
    return true;
  };
  CLI::Option* option = app.add_option(flag.name, CLI::callback_t(store), flag.help);
  option->type_name(flag.value)->required(flag.required)->take_last();
  if (!std::holds_alternative<std::vector<std::string>*>(flag.target)) return;
  option->take_all();
  if (!flag.name.starts_with("-")) option->expected(1, -1)->allow_extra_args();
}

std::string ExamplesHelp(const std::string& program, const std::vector<std::string>& examples) {
  std::string help = "Examples:\n";
  for (const std::string& example : examples) help += Concat("  ", program, " ", example, "\n");
  return help + "\n" + kExitStatusHelp;
}

// CLI11 would take the next option for a missing value, and let a switch have one.
absl::Status CheckValue(const Flag& flag, const std::string& argument, const std::string& next) {
  const bool joined = argument != flag.name;
  if (std::holds_alternative<bool*>(flag.target)) {
    return joined ? absl::InvalidArgumentError(flag.name + " takes no value") : absl::OkStatus();
  }
  const bool missing =
      joined ? argument == flag.name + "=" : next.empty() || next.starts_with("--");
  if (!missing) return absl::OkStatus();
  return absl::InvalidArgumentError(
      Concat(flag.name, " needs a value: ", flag.name, " ", flag.value));
}

// Says what was probably meant, where CLI11 would only list what it did not expect.
absl::Status CheckArguments(const std::vector<std::string>& arguments,
                            const std::map<std::string, Usage>& usages) {
  if (arguments.empty() || arguments.front().starts_with("-")) return absl::OkStatus();
  std::vector<std::string> choices;
  const auto usage = usages.find(arguments.front());
  if (usage == usages.end()) {
    for (const auto& [name, unused] : usages) choices.push_back(name);
    return UnknownName("command", arguments.front(), choices);
  }
  choices = {"--help"};
  const std::vector<Flag>& flags = usage->second.flags;
  for (const Flag& flag : flags) {
    if (flag.name.starts_with("-")) choices.push_back(flag.name);
  }
  for (std::size_t i = 1; i < arguments.size() && arguments[i] != "--"; ++i) {
    const std::string name = arguments[i].substr(0, arguments[i].find('='));
    if (!name.starts_with("--") || name == "--help") continue;
    const auto flag = std::ranges::find(flags, name, &Flag::name);
    if (flag == flags.end()) return UnknownName("option", name, choices, usage->first);
    DETSIM_RETURN_IF_ERROR(
        CheckValue(*flag, arguments[i], i + 1 < arguments.size() ? arguments[i + 1] : ""));
  }
  return absl::OkStatus();
}

absl::StatusOr<reports::Conclusion> Dispatch(std::vector<std::string> arguments, Console& console) {
  const std::string& program = console.style().program;
  CLI::App app(
      "Deterministic simulation testing: find a failure from a seed, shrink it, replay it.",
      program);
  app.set_version_flag("--version", Concat("detsim ", Version(), " (build ", BuildId(), ")"));
  app.footer(ExamplesHelp(program, {"list", "check", "run SCENARIO --seeds 1..100000",
                                    "replay out/NAME.replay --trace", "run --help"}));
  app.require_subcommand(0, 1);
  const std::vector<std::unique_ptr<Command>> commands = AllCommands();
  std::map<std::string, Usage> usages;
  Command* chosen = nullptr;
  for (const std::unique_ptr<Command>& command : commands) {
    const Usage usage = command->Declare();
    CLI::App& subcommand = *app.add_subcommand(usage.name, usage.summary);
    subcommand.footer(ExamplesHelp(program, usage.examples));
    subcommand.callback([&] { chosen = command.get(); });
    for (const Flag& flag : usage.flags) AddFlag(flag, subcommand);
    usages[usage.name] = usage;
    const auto dashes = std::ranges::find(arguments, "--");
    if (usage.after_dashes != nullptr && dashes != arguments.end() && arguments[0] == usage.name) {
      usage.after_dashes->assign(dashes + 1, arguments.end());
      arguments.erase(dashes, arguments.end());
    }
  }

  DETSIM_RETURN_IF_ERROR(CheckArguments(arguments, usages));
  try {
    app.parse(std::vector<std::string>(arguments.rbegin(), arguments.rend()));
  } catch (const CLI::Success& request) {
    app.exit(request);
    return reports::Conclusion::kPassed;
  } catch (const CLI::ParseError& error) {
    return absl::InvalidArgumentError(Concat(error.what(), "; see --help"));
  }
  if (chosen == nullptr) {
    std::cerr << app.help();
    return reports::Conclusion::kError;
  }
  DETSIM_RETURN_IF_ERROR(CheckScenarios(internal::RegisteredScenarios()));
  CatchInterrupts();
  try {
    return chosen->Run(console);
  } catch (const std::exception& error) {  // From a scenario's `validate` or `describe`.
    return absl::UnknownError(error.what());
  }
}

}  // namespace

int RunCommandLine(int argc, const char* const* argv) {
  std::signal(SIGXFSZ, SIG_IGN);  // A write past a quota is then an error that can be reported.
  std::signal(SIGCHLD, SIG_DFL);  // If it is inherited as ignored, no child has an exit status.
  const std::vector<std::string> arguments(argv + std::min(argc, 1), argv + argc);
  RememberCommandLine({argv, argv + argc});
  const auto options_end = std::ranges::find(arguments, "--");
  Console console(argc > 0 ? argv[0] : "detsim",
                  std::find(arguments.begin(), options_end, "--json") != options_end);
  absl::StatusOr<reports::Conclusion> conclusion = Dispatch(arguments, console);
  if (!conclusion.ok()) {
    proto::Results results = NewResults();
    NoteError(conclusion.status(), results);
    MarkEnded(results);
    conclusion = console.Conclude(results);
  }
  if (!std::cout.flush()) {
    console.PrintError("cannot write to standard output");
    return static_cast<int>(reports::Conclusion::kError);
  }
  return static_cast<int>(*conclusion);
}

}  // namespace detsim::runner
