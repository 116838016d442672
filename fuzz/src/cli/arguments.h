// Turns the text of arguments into values. Each error names the flag and says what it takes.

#ifndef DETSIM_CLI_ARGUMENTS_H_
#define DETSIM_CLI_ARGUMENTS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "cli/command.h"
#include "detsim/scenario.h"
#include "process/limits.h"
#include "sweep/sweep.h"

namespace detsim::runner {

inline constexpr int kMostJobs = 1024;

using Argument = std::optional<std::string>;

struct SeedRange {
  std::uint64_t first = 0;
  std::uint64_t last = 0;
};

// Decimal, or hexadecimal after 0x.
absl::StatusOr<std::uint64_t> ParseNumber(std::string_view flag, std::string_view text,
                                          std::uint64_t least = 0, std::uint64_t most = UINT64_MAX);
absl::StatusOr<SeedRange> ParseSeedRange(std::string_view text);
absl::StatusOr<Shard> ParseShard(std::string_view text);
absl::StatusOr<Duration> ParseTime(std::string_view flag, const std::string& text,
                                   Duration least = Duration::zero());
// By default, one for each processor that this process may use.
absl::StatusOr<int> ParseJobs(const Argument& text);
absl::StatusOr<std::string> ParseStrategy(std::string_view flag, const Argument& text);

// All of them if `names` is empty.
absl::StatusOr<std::vector<const Scenario*>> SelectScenarios(const std::vector<std::string>& names);

// The flags that several commands have.
Flag JsonFlag(bool& target);
Flag JobsFlag(Argument& target);
Flag StrategyFlag(Argument& target);
Flag JunitFlag(Argument& target);

struct LimitFlags {
  Flag HangFlag();
  Flag MemoryFlag();
  absl::StatusOr<Limits> Parse(Limits limits = {}) const;

  Argument hang_after;
  Argument memory;
};

}  // namespace detsim::runner

#endif  // DETSIM_CLI_ARGUMENTS_H_
