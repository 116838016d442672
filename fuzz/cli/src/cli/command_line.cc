// The only file that sees CLI11, which is slow to compile.

#include "detsim/internal/cli/command_line.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <csignal>
#include <exception>
#include <iostream>
#include <utility>

#include "cli/command.h"
#include "detsim/internal/formats/build_id.h"
#include "detsim/internal/formats/names.h"
#include "detsim/internal/formats/results_file.h"
#include "detsim/internal/process/interrupt.h"
#include "detsim/internal/scenario/registry.h"
#include "detsim/status_macros.h"
#include "detsim/text.h"

namespace detsim::runner {
namespace {

constexpr char kExitStatusHelp[] =
    "Exit status: 0 passed; 1 a failure was found or reproduced; 2 bad usage or input;\n"
    "3 no verdict (nondeterminism, a lost shard); 130 interrupted.";

volatile std::sig_atomic_t reader_left = 0;

std::vector<std::unique_ptr<Command>> AllCommands() {
  std::vector<std::unique_ptr<Command>> commands;
  for (const auto make :
       {MakeListCommand, MakeRunCommand, MakeCheckCommand, MakeReplayCommand, MakeShrinkCommand,
        MakeExplainCommand, MakeReportCommand, MakeMergeCommand, MakeExecCommand}) {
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

// CLI11 takes the next option for a missing value, and lets a switch have one.
absl::Status CheckValue(const CLI::Option& option, const std::vector<std::string>& arguments) {
  const std::string name = option.get_name();
  const auto given = [&](const std::string& word) {
    return std::ranges::count(arguments, word) != 0;
  };
  if (option.get_expected_min() == 0) {
    const auto has_value = [&](const std::string& word) { return word.starts_with(name + "="); };
    return std::ranges::none_of(arguments, has_value)
               ? absl::OkStatus()
               : absl::InvalidArgumentError(name + " takes no value");
  }
  const auto is_no_value = [&](const std::string& value) {
    return value.empty() || (value.starts_with("--") && given(value));
  };
  if (arguments.back() != name && !given(name + "=") &&
      std::ranges::none_of(option.results(), is_no_value)) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(
      Concat(name, " needs a value: ", name, " ", option.get_type_name()));
}

// Says what was probably meant by the words that the parser had no use for.
absl::Status CheckParsed(const CLI::App& app, const std::vector<std::string>& arguments) {
  std::vector<std::string> choices;
  if (app.remaining_size() != 0) {
    for (const CLI::App* command : app.get_subcommands({})) choices.push_back(command->get_name());
    return UnknownName("command", app.remaining().front(), choices);
  }
  for (const CLI::App* command : app.get_subcommands()) {
    for (const CLI::Option* option : command->get_options(&CLI::Option::nonpositional)) {
      choices.push_back(option->get_name());
      DETSIM_RETURN_IF_ERROR(CheckValue(*option, arguments));
    }
    for (const std::string& word : command->remaining()) {
      if (word == "--") continue;
      if (!word.starts_with("-"))
        return absl::InvalidArgumentError(Concat("'", word, "' was not expected; see --help"));
      return UnknownName("option", word.substr(0, word.find('=')), choices, command->get_name());
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<reports::Conclusion> Dispatch(std::vector<std::string> arguments, const Host& host,
                                             Console& console) {
  const std::string& program = console.style().program;
  CLI::App app(
      "Deterministic simulation testing: find a failure from a seed, shrink it, replay it.",
      program);
  app.set_version_flag("--version", Concat("detsim ", Version(), " (build ", BuildId(), ")"));
  // Printed here, since a later CLI11 would wrap them as a paragraph.
  std::vector<std::string> examples = {"list", "check", "run SCENARIO --seeds 1..100000",
                                       "replay out/NAME.replay --trace", "run --help"};
  app.require_subcommand(0, 1)->allow_extras();
  const std::vector<std::unique_ptr<Command>> commands = AllCommands();
  Command* chosen = nullptr;
  for (const std::unique_ptr<Command>& command : commands) {
    const Usage usage = command->Declare();
    CLI::App& subcommand = *app.add_subcommand(usage.name, usage.summary);
    subcommand.preparse_callback(
        [&examples, own = usage.examples](std::size_t) { examples = own; });
    subcommand.callback([&] { chosen = command.get(); });
    for (const Flag& flag : usage.flags) AddFlag(flag, subcommand);
    const auto dashes = std::ranges::find(arguments, "--");
    if (usage.after_dashes != nullptr && dashes != arguments.end() && arguments[0] == usage.name) {
      usage.after_dashes->assign(dashes + 1, arguments.end());
      arguments.erase(dashes, arguments.end());
    }
  }

  absl::Status parsed;
  try {
    app.parse(std::vector<std::string>(arguments.rbegin(), arguments.rend()));
  } catch (const CLI::CallForHelp&) {
    std::cout << app.help() << ExamplesHelp(program, examples) << "\n";
    return reports::Conclusion::kPassed;
  } catch (const CLI::Success& request) {
    app.exit(request);
    return reports::Conclusion::kPassed;
  } catch (const CLI::ParseError& error) {
    parsed = absl::InvalidArgumentError(Concat(error.what(), "; see --help"));
  }
  DETSIM_RETURN_IF_ERROR(CheckParsed(app, arguments));
  DETSIM_RETURN_IF_ERROR(parsed);
  if (chosen == nullptr) {
    std::cerr << app.help() << ExamplesHelp(program, examples) << "\n";
    return reports::Conclusion::kError;
  }
  DETSIM_RETURN_IF_ERROR(CheckScenarios(internal::RegisteredScenarios()));
  CatchInterrupts();
  try {
    return chosen->Run(host, console);
  } catch (const std::exception& error) {  // From a scenario's `validate` or `describe`.
    DETSIM_RETURN_IF_ERROR(CheckForAllocationLimit(error.what()));
    return absl::UnknownError(error.what());
  }
}

}  // namespace

int RunCommandLine(const std::vector<std::string>& words, std::optional<internal::Subject> hosted) {
  std::signal(SIGXFSZ, SIG_IGN);  // A write past a quota is then an error that can be reported.
  std::signal(SIGCHLD, SIG_DFL);  // If it is inherited as ignored, no child has an exit status.
  // As in `| head`. The command still finishes its files, and gives its verdict.
  std::signal(SIGPIPE, [](int /*signal*/) { reader_left = 1; });
  const Host host(words, std::move(hosted));
  host.AnswerIfRestarted();
  const std::vector<std::string> arguments(words.begin() + (words.empty() ? 0 : 1), words.end());
  const auto options_end = std::ranges::find(arguments, "--");
  Console console(words.empty() ? "detsim" : words.front(),
                  std::find(arguments.begin(), options_end, "--json") != options_end);
  absl::StatusOr<reports::Conclusion> conclusion = Dispatch(arguments, host, console);
  if (!conclusion.ok()) {
    proto::Results results = NewResults();
    NoteError(conclusion.status(), results);
    MarkEnded(results);
    conclusion = console.Conclude(results);
  }
  if (!std::cout.flush() && reader_left == 0) {
    console.PrintError("cannot write to standard output");
    return static_cast<int>(reports::Conclusion::kError);
  }
  return static_cast<int>(*conclusion);
}

}  // namespace detsim::runner
