#ifndef DETSIM_GTEST_TEST_SCENARIO_H_
#define DETSIM_GTEST_TEST_SCENARIO_H_

#include <sys/types.h>

#include <optional>
#include <string>

#include "detsim/gtest.h"
#include "detsim/scenario.h"
#include "process/shared.h"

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

  // The message of a GTEST_SKIP in a run that had not started, in whichever process it was.
  std::optional<std::string> skipped() const;

 private:
  struct Skip {
    bool happened;
    char message[1024];
  };

  void Play(Sim& sim, const Workload& workload);
  void SilenceGoogleTestInWorker();
  void OnTestPartResult(const testing::TestPartResult& result) override;

  const internal::TestDefinition& test_;
  const pid_t reporting_process_;
  Scenario scenario_;
  Shared<Skip> skip_;
  Sim* sim_ = nullptr;  // During a run.
};

}  // namespace detsim::runner

#endif  // DETSIM_GTEST_TEST_SCENARIO_H_
