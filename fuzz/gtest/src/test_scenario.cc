#include "test_scenario.h"

#include <unistd.h>

#include <cstdio>
#include <memory>
#include <stdexcept>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/ascii.h"
#include "detsim/internal/sim_access.h"
#include "detsim/text.h"

namespace detsim::runner {
namespace {

using internal::SimAccess;

// Reaches the protected steps of any fixture.
class FixtureSteps : public testing::Test {
 public:
  static void CallSetUp(testing::Test& fixture) { (fixture.*&FixtureSteps::SetUp)(); }
  static void CallTearDown(testing::Test& fixture) { (fixture.*&FixtureSteps::TearDown)(); }
};

testing::TestEventListeners& Listeners() { return testing::UnitTest::GetInstance()->listeners(); }

// An exception before the first step is a mistake in the test, whatever the seed. A later one is
// the run's doing.
void CallUserCode(Sim& sim, absl::FunctionRef<void()> code) {
  try {
    code();
  } catch (...) {
    const Verdict& verdict = sim.verdict();
    if (verdict.steps == 0 && !verdict.failure) throw;
    SimAccess::NoteException(sim);
  }
}

}  // namespace

std::string NameOfTest(const internal::TestDefinition& test) {
  return Concat(test.suite, ".", test.name);
}

TestScenario::TestScenario(const internal::TestDefinition& test)
    : test_(test),
      reporting_process_(getpid()),
      scenario_{.name = NameOfTest(test),
                .variants = {Variant{}},
                .workload = test.workload(),
                .build = [this](Sim& sim, const RunInput& input) { Play(sim, input.workload); }} {
  Listeners().Append(this);
}

TestScenario::~TestScenario() { Listeners().Release(this); }

std::optional<std::string> TestScenario::skip_message() const {
  if (skips_->count == 0) return std::nullopt;
  return skips_->message;
}

void TestScenario::Play(Sim& sim, const Workload& workload) {
  SilenceGoogleTestInWorker();
  run_skipped_ = false;
  // This puts back the thread's reporter, which a task abandoned in such a macro would not.
  EXPECT_NO_FATAL_FAILURE(PlayFixture(sim, workload));
  properties_.Publish();
  if (!run_skipped_) skips_->played = true;
  if (skips_->played || skips_->count < kMaxLeadingSkips) return;
  skips_->gave_up = true;
  throw std::runtime_error("the test is skipped");  // Ends the sweep.
}

// The whole run happens here, so that failures in TearDown and in destructors count too.
void TestScenario::PlayFixture(Sim& sim, const Workload& workload) {
  sim_ = &sim;
  const absl::Cleanup leave = [&] {
    SimAccess::TearDown(sim);
    sim_ = nullptr;
  };
  const auto goes_on = [&] { return !run_skipped_ && !sim.verdict().failure; };

  testing::Test& fixture = *sim.Make<std::unique_ptr<testing::Test>>(test_.make_fixture());
  if (goes_on()) {
    CallUserCode(sim, [&] { FixtureSteps::CallSetUp(fixture); });
    if (goes_on()) CallUserCode(sim, [&] { test_.body(fixture, sim, workload); });
    if (goes_on()) SimAccess::Finish(sim);
    CallUserCode(sim, [&] { FixtureSteps::CallTearDown(fixture); });
  }
}

// Only the process that started the test reports, and only the shrunk failure.
void TestScenario::SilenceGoogleTestInWorker() {
  if (getpid() == reporting_process_) return;
  GTEST_FLAG_SET(break_on_failure, false);
  GTEST_FLAG_SET(throw_on_failure, false);
  delete Listeners().Release(Listeners().default_result_printer());
}

// GoogleTest holds a lock here, so the task must not be abandoned.
void TestScenario::OnTestPartResult(const testing::TestPartResult& result) {
  if (sim_ == nullptr || result.passed()) return;
  if (result.skipped() && sim_->verdict().steps == 0) {
    if (skips_->count++ == 0)
      std::snprintf(skips_->message, sizeof skips_->message, "%s", result.message());
    run_skipped_ = true;
    return;
  }
  std::string message =
      result.skipped() ? "GTEST_SKIP cannot skip a run that has started" : result.summary();
  absl::StripTrailingAsciiWhitespace(&message);
  const std::string place =
      result.file_name() == nullptr
          ? ""
          : Concat(internal::RelativeToProject(result.file_name()), ":", result.line_number());
  SimAccess::NoteFailure(*sim_, "assertion", message, place);
}

}  // namespace detsim::runner
