// The tests as GoogleTest runs them: each sweeps or replays, and reports the result.

#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <set>

#include "absl/strings/numbers.h"
#include "detsim/gtest.h"
#include "detsim/internal/formats/finding_files.h"
#include "detsim/internal/formats/names.h"
#include "detsim/internal/record/replay.h"
#include "detsim/internal/record/restart.h"
#include "detsim/reports/summary.h"
#include "detsim/reports/text.h"
#include "detsim/reports/trace_text.h"
#include "detsim/status_macros.h"
#include "detsim/text.h"
#include "test_scenario.h"
#include "test_settings.h"

namespace detsim::runner {
namespace {

std::set<std::string>& RegisteredTestNames() {
  static auto& names = *new std::set<std::string>;
  return names;
}

// The files in `path` that were recorded from the test `name`.
absl::StatusOr<std::vector<ReplayFile>> ReplayFilesOfTest(const std::string& path,
                                                          const std::string& name) {
  DETSIM_ASSIGN_OR_RETURN(const std::vector<std::string> files, ReplayFilesIn(path));
  std::vector<ReplayFile> own;
  bool any_known = false;
  std::string recorded;
  for (const std::string& file : files) {
    DETSIM_ASSIGN_OR_RETURN(ReplayFile read, ReplayFile::Read(file));
    recorded = read.fields().scenario();
    any_known = any_known || RegisteredTestNames().contains(recorded);
    if (recorded == name) own.push_back(std::move(read));
  }
  if (any_known) return own;
  // Otherwise every test would be skipped, which looks like a pass.
  return UnknownName("test", recorded, {RegisteredTestNames().begin(), RegisteredTestNames().end()},
                     path);
}

// With the program's own arguments, which its main may need, but for this test alone.
void RestartForTest(const std::string& name) {
  std::vector<std::string> words;
  std::ifstream command_line("/proc/self/cmdline");
  for (std::string word; std::getline(command_line, word, '\0');) words.push_back(word);
  words.push_back("--gtest_filter=" + name);
  unsetenv("GTEST_TOTAL_SHARDS");
  unsetenv("GTEST_SHARD_INDEX");
  Reexecute("/proc/self/exe", std::move(words)).IgnoreError();
}

class SimTest : public testing::Test {
 public:
  explicit SimTest(const internal::TestDefinition& test)
      : test_(test), style_{.program = program_invocation_name, .test = NameOfTest(test)} {}

 private:
  void TestBody() override {
    std::signal(SIGCHLD, SIG_DFL);  // If it is inherited as ignored, no child has an exit status.
    const TestScenario bridge(test_);
    if (const std::optional<proto::RestartRequest> request = ReadRestartRequest()) {
      if (request->settings().scenario() != style_.test) return;
      AnswerRestartRequest(*request, {.scenario = &bridge.scenario()});
    }
    const absl::Status status = SweepOrReplay(bridge);
    if (!status.ok()) FailAt("", Concat("error: ", status.message()));
  }

  absl::Status SweepOrReplay(const TestScenario& bridge) {
    DETSIM_ASSIGN_OR_RETURN(const TestSettings settings, ReadTestSettings());
    if (settings.replay) return ReplayOwnFiles(bridge, settings);
    proto::Sweep sweep;
    *sweep.mutable_settings() = settings.sweep;
    sweep.mutable_settings()->set_scenario(bridge.scenario().name);
    internal::Subject subject = {.scenario = &bridge.scenario()};
    for (const auto& [name, value] : settings.assignments) {
      if (const absl::Status set = SetParameter(subject, name, value); !set.ok()) {
        return absl::InvalidArgumentError(Concat("DETSIM_SET: ", set.message()));
      }
      (*sweep.mutable_settings()->mutable_parameters())[name] = value;
    }
    SweepOptions options = settings.options;
    options.style = style_;
    options.on_found = [&](const proto::Finding& finding) {
      std::cout << reports::FoundText(sweep, finding, style_) << std::flush;
    };
    options.on_warning = [](const std::string& text) { std::cerr << "warning: " << text << "\n"; };
    options.reexecute = [&] { RestartForTest(style_.test); };
    RunSweep(subject, options, sweep);
    Report(bridge, sweep);
    return absl::OkStatus();
  }

  absl::Status ReplayOwnFiles(const TestScenario& bridge, const TestSettings& settings) {
    DETSIM_ASSIGN_OR_RETURN(const std::vector<ReplayFile> files,
                            ReplayFilesOfTest(*settings.replay, bridge.scenario().name));
    if (files.empty()) Skip("DETSIM_REPLAY has no file of this test");
    for (const ReplayFile& file : files) {
      DETSIM_ASSIGN_OR_RETURN(const Replay replay, file.Bind({.scenario = &bridge.scenario()}));
      if (settings.break_at != 0) return BreakAt(replay, settings.break_at);
      reports::TracePrinter printer(std::cout, style_);
      ReplayOptions options = {.limits = settings.options.limits,
                               .jobs = settings.options.jobs,
                               .out = settings.options.out};
      options.on_passing_output = [](const std::string& output) { std::cout << output; };
      if (settings.trace) options.on_event = [&](const proto::Event& event) { printer.Add(event); };
      const proto::Sweep sweep = RunReplay(replay, options);
      if (settings.trace) printer.Finish();
      Report(bridge, sweep);
    }
    return absl::OkStatus();
  }

  absl::Status BreakAt(const Replay& replay, std::uint64_t step) {
    DETSIM_ASSIGN_OR_RETURN(const Verdict verdict,
                            BreakAtStep(replay, step, "DETSIM_BREAK_AT", style_));
    if (verdict.failure && !HasFailure()) FailAt(verdict.failure->place, verdict.failure->message);
    return absl::OkStatus();
  }

  void Report(const TestScenario& bridge, const proto::Sweep& sweep) const {
    const std::optional<std::string> skip = bridge.skip_message();
    if (skip && sweep.findings().empty() && bridge.all_skipped()) return Skip(*skip);
    std::string text = reports::SweepText(sweep, style_);
    if (reports::Conclude(sweep) == reports::Conclusion::kPassed) {
      if (skip) text += Concat("  Some runs were skipped: ", reports::OneLine(*skip), "\n");
      if (!GTEST_FLAG_GET(brief)) std::cout << text << std::flush;
      return;
    }
    for (const std::string& error : sweep.errors()) {
      text += Concat("error: ", reports::OneLine(error), "\n");
    }
    FailAt(sweep.findings().empty() ? "" : sweep.findings(0).failure().place(), text);
  }

  // At the test's own line, unless `place` is "FILE:LINE".
  void FailAt(const std::string& place, const std::string& text) const {
    const std::size_t colon = place.rfind(':');
    int line = 0;
    const bool is_line =
        colon != std::string::npos && absl::SimpleAtoi(place.substr(colon + 1), &line);
    const std::string file = is_line ? place.substr(0, colon) : test_.file;
    ADD_FAILURE_AT(file.c_str(), is_line ? line : test_.line) << text;
  }

  static void Skip(const std::string& reason) { GTEST_SKIP() << reason; }

  const internal::TestDefinition& test_;
  const reports::Style style_;
};

}  // namespace
}  // namespace detsim::runner

namespace detsim::internal {

void NoteTestName(const TestDefinition& definition) {
  runner::RegisteredTestNames().insert(runner::NameOfTest(definition));
}

testing::Test* NewSimTest(const TestDefinition& definition) {
  return new runner::SimTest(definition);
}

}  // namespace detsim::internal
