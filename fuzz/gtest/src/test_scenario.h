#ifndef DETSIM_TEST_SCENARIO_H_
#define DETSIM_TEST_SCENARIO_H_

#include <sys/types.h>

#include <atomic>
#include <optional>
#include <string>

#include "detsim/gtest.h"
#include "detsim/internal/process/shared.h"
#include "detsim/scenario.h"
#include "test_properties.h"

namespace detsim::runner {

// "Suite.Name"
std::string NameOfTest(const internal::TestDefinition& test);

// A test as a scenario. While it lives, a failed assertion in one of its runs is the run's failure.
class TestScenario : private testing::EmptyTestEventListener {
 public:
  explicit TestScenario(const internal::TestDefinition& test);
  TestScenario(const TestScenario&) = delete;
  TestScenario& operator=(const TestScenario&) = delete;
  ~TestScenario() override;

  const Scenario& scenario() const { return scenario_; }

  const TestProperties& properties() const { return properties_; }

  // The message of a GTEST_SKIP in a run that had not started, in whichever process it was.
  std::optional<std::string> skip_message() const;
  // Whether there was no other kind of run.
  bool all_skipped() const { return skips_->gave_up || (skips_->count != 0 && !skips_->played); }

 private:
  // If this many runs are skipped before any is played, so is the test.
  static constexpr int kMaxLeadingSkips = 100;

  struct Skips {
    std::atomic<std::uint64_t> count;
    std::atomic<bool> played;
    std::atomic<bool> gave_up;
    char message[1024];  // Of the first.
  };

  void Play(Sim& sim, const Workload& workload);
  void PlayFixture(Sim& sim, const Workload& workload);
  void SilenceGoogleTestInWorker();
  void OnTestPartResult(const testing::TestPartResult& result) override;

  const internal::TestDefinition& test_;
  const pid_t reporting_process_;
  Scenario scenario_;
  TestProperties properties_;
  Shared<Skips> skips_;
  bool run_skipped_ = false;
  Sim* sim_ = nullptr;  // During a run.
};

}  // namespace detsim::runner

#endif  // DETSIM_TEST_SCENARIO_H_
