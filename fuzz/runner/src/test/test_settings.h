// What the environment variables ask of a program's tests.

#ifndef DETSIM_TEST_TEST_SETTINGS_H_
#define DETSIM_TEST_TEST_SETTINGS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "detsim/internal/result.pb.h"
#include "detsim/internal/sweep/sweep.h"

namespace detsim::runner {

struct TestSettings {
  proto::SweepSettings sweep;  // All but the subject.
  std::vector<std::string> assignments;
  SweepOptions options;
  std::optional<std::string> replay;  // A file or a folder.
  bool trace = false;
  std::uint64_t break_at = 0;
};

// An error names the variable and says what it takes.
absl::StatusOr<TestSettings> ReadTestSettings();

}  // namespace detsim::runner

#endif  // DETSIM_TEST_TEST_SETTINGS_H_
