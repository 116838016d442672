// The tests as GoogleTest runs them: each sweeps or replays, and reports the result.

#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <set>

#include "absl/strings/numbers.h"
#include "detsim/gtest.h"
#include "detsim/internal/layer_settings.h"
#include "detsim/internal/record/restart.h"
#include "detsim/internal/test/run_test.h"
#include "detsim/reports/summary.h"
#include "detsim/text.h"
#include "test_scenario.h"

namespace detsim::runner {
namespace {

std::set<std::string>& RegisteredTestNames() {
  static auto& names = *new std::set<std::string>;
  return names;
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
      : test_(test),
        style_{.program = program_invocation_name,
               .test = NameOfTest(test),
               .has_posix_layer = !internal::LayerSettings().empty()} {}

 private:
  void TestBody() override {
    const TestScenario bridge(test_);
    if (const std::optional<proto::RestartRequest> request = ReadRestartRequest()) {
      if (request->settings().scenario() != style_.test) return;
      AnswerRestartRequest(*request, {.scenario = &bridge.scenario()});
    }
    const absl::StatusOr<bool> ran =
        RunTest({.scenario = &bridge.scenario()},
                {.style = style_,
                 .report = [&](const proto::Sweep& sweep,
                               const std::string& text) { Report(bridge, sweep, text); },
                 .reexecute = [&] { RestartForTest(style_.test); },
                 .all_tests = &RegisteredTestNames()});
    bridge.properties().RecordInThisProcess();
    if (!ran.ok()) FailAt("", Concat("error: ", ran.status().message()));
    if (ran.ok() && !*ran) Skip("DETSIM_REPLAY has no file of this test");
  }

  void Report(const TestScenario& bridge, const proto::Sweep& sweep, std::string text) const {
    const std::optional<std::string> skip = bridge.skip_message();
    if (skip && sweep.findings().empty() && bridge.all_skipped()) return Skip(*skip);
    if (reports::Conclude(sweep) == reports::Conclusion::kPassed) {
      if (skip) text += Concat("  Some runs were skipped: ", reports::OneLine(*skip), "\n");
      if (!GTEST_FLAG_GET(brief)) std::cout << text << std::flush;
      return;
    }
    FailAt(sweep.findings().empty() ? "" : sweep.findings(0).failure().place(), text);
  }

  // At the test's own line, unless `place` is "FILE:LINE".
  void FailAt(const std::string& place, const std::string& text) const {
    const std::size_t colon = place.rfind(':');
    int line = 0;
    const bool is_line =
        colon != std::string::npos && absl::SimpleAtoi(place.substr(colon + 1), &line);
    const std::string file =
        is_line ? internal::AbsoluteInProject(place.substr(0, colon)) : test_.file;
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
