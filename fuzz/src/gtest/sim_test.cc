// The tests as GoogleTest runs them: each sweeps or replays, and reports the result.

#include <cerrno>
#include <csignal>
#include <iostream>
#include <set>

#include "absl/strings/numbers.h"
#include "detsim/gtest.h"
#include "detsim/reports/summary.h"
#include "detsim/reports/text.h"
#include "detsim/reports/trace_text.h"
#include "detsim/status_macros.h"
#include "detsim/text.h"
#include "files/files.h"
#include "gtest/test_scenario.h"
#include "gtest/test_settings.h"
#include "replay/names.h"
#include "replay/page.h"
#include "replay/replay.h"

namespace detsim::runner {
namespace {

std::set<std::string>& RegisteredTestNames() {
  static auto& names = *new std::set<std::string>;
  return names;
}

// The files in `path` that were recorded from the test `name`.
absl::StatusOr<std::vector<std::string>> ReplayFilesOfTest(const std::string& path,
                                                           const std::string& name) {
  DETSIM_ASSIGN_OR_RETURN(const std::vector<std::string> files, ReplayFilesIn(path));
  std::vector<std::string> own;
  bool any_known = false;
  std::string recorded;
  for (const std::string& file : files) {
    DETSIM_ASSIGN_OR_RETURN(recorded, ScenarioNameIn(file));
    any_known = any_known || RegisteredTestNames().contains(recorded);
    if (recorded == name) own.push_back(file);
  }
  if (any_known) return own;
  // Otherwise every test would be skipped, which looks like a pass.
  return UnknownName("test", recorded, {RegisteredTestNames().begin(), RegisteredTestNames().end()},
                     path);
}

class SimTest : public testing::Test {
 public:
  explicit SimTest(const internal::TestDefinition& test)
      : test_(test), style_{.program = program_invocation_name, .test = NameOfTest(test)} {}

 private:
  void TestBody() override {
    std::signal(SIGCHLD, SIG_DFL);  // If it is inherited as ignored, no child has an exit status.
    const TestScenario bridge(test_);
    const absl::Status status = SweepOrReplay(bridge);
    if (!status.ok()) FailAt("", Concat("error: ", status.message()));
  }

  absl::Status SweepOrReplay(const TestScenario& bridge) {
    DETSIM_ASSIGN_OR_RETURN(const TestSettings settings, ReadTestSettings());
    if (settings.replay) return ReplayOwnFiles(bridge, settings);
    proto::Sweep sweep;
    *sweep.mutable_settings() = settings.sweep;
    sweep.mutable_settings()->set_scenario(bridge.scenario().name);
    RunSweep(bridge.scenario(), settings.options, sweep);
    WriteFindingPages(bridge.scenario(), settings.options.limits, style_, sweep);
    Report(bridge, sweep);
    return absl::OkStatus();
  }

  absl::Status ReplayOwnFiles(const TestScenario& bridge, const TestSettings& settings) {
    DETSIM_ASSIGN_OR_RETURN(const std::vector<std::string> files,
                            ReplayFilesOfTest(*settings.replay, bridge.scenario().name));
    if (files.empty()) Skip("DETSIM_REPLAY has no file of this test");
    for (const std::string& file : files) {
      DETSIM_ASSIGN_OR_RETURN(const Replay replay,
                              ReadReplay(file, {.scenario = &bridge.scenario()}));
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
    if (!UnderDebugger()) {
      return absl::InvalidArgumentError(Concat("DETSIM_BREAK_AT needs a debugger: ",
                                               style_.DebugCommand(replay.path, Concat(step))));
    }
    const Verdict verdict =
        internal::ExecutePlan(replay.subject, replay.plan, {.break_at = step}).verdict;
    if (verdict.failure && !HasFailure()) FailAt(verdict.failure->place, verdict.failure->message);
    if (verdict.steps < step) return absl::InvalidArgumentError(Concat("there is no step ", step));
    return absl::OkStatus();
  }

  void Report(const TestScenario& bridge, const proto::Sweep& sweep) const {
    if (const std::optional<std::string> reason = bridge.skipped()) return Skip(*reason);
    std::string text = reports::SweepText(sweep, style_);
    if (reports::Conclude(sweep) == reports::Conclusion::kPassed) {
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
    GTEST_MESSAGE_AT_(file.c_str(), is_line ? line : test_.line, text.c_str(),
                      testing::TestPartResult::kNonFatalFailure);
  }

  void Skip(const std::string& reason) const {
    GTEST_MESSAGE_AT_(test_.file, test_.line, reason.c_str(), testing::TestPartResult::kSkip);
  }

  const internal::TestDefinition& test_;
  const reports::Style style_;
};

// The user's fixture is made only in runs, so that its set-up and its mocks see nothing else.
class SimTestFactory : public testing::internal::TestFactoryBase {
 public:
  explicit SimTestFactory(const internal::TestDefinition& test) : test_(test) {}

  testing::Test* CreateTest() override { return new SimTest(test_); }

 private:
  const internal::TestDefinition test_;
};

}  // namespace
}  // namespace detsim::runner

namespace detsim::internal {

testing::TestInfo* RegisterTestDefinition(const TestDefinition& definition) {
  runner::RegisteredTestNames().insert(runner::NameOfTest(definition));
  return testing::internal::MakeAndRegisterTestInfo(
      definition.suite, definition.name, nullptr, nullptr,
      testing::internal::CodeLocation(definition.file, definition.line), definition.fixture_type,
      definition.set_up_suite, definition.tear_down_suite, new runner::SimTestFactory(definition));
}

}  // namespace detsim::internal
