// Sweeps or replays one test of any framework, as the environment variables ask.

#ifndef DETSIM_INTERNAL_TEST_RUN_TEST_H_
#define DETSIM_INTERNAL_TEST_RUN_TEST_H_

#include <functional>
#include <set>
#include <string>

#include "absl/status/statusor.h"
#include "detsim/internal/decide/execute.h"
#include "detsim/internal/result.pb.h"
#include "detsim/reports/format.h"

namespace detsim::runner {

struct TestOptions {
  reports::Style style;
  // Hears the sweep, or each replay, with its text.
  std::function<void(const proto::Sweep&, const std::string&)> report;
  // Both are optional.
  std::function<void()> reexecute;
  const std::set<std::string>* all_tests = nullptr;
};

// False if it was asked to replay, and has no file. A test that is run again takes the next seeds.
absl::StatusOr<bool> RunTest(internal::Subject subject, const TestOptions& options);

}  // namespace detsim::runner

#endif  // DETSIM_INTERNAL_TEST_RUN_TEST_H_
