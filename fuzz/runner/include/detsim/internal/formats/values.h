// Turns what users type, in flags or environment variables, into values. Each error names the
// setting and says what it takes.

#ifndef DETSIM_INTERNAL_FORMATS_VALUES_H_
#define DETSIM_INTERNAL_FORMATS_VALUES_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "detsim/time.h"

namespace detsim::runner {

inline constexpr int kMaxJobs = 1024;

// The text of a setting, if it is given.
using Argument = std::optional<std::string>;

struct SeedRange {
  std::uint64_t first = 0;
  std::uint64_t last = 0;
};

// Takes every `count`th seed of a range, beginning with the `index`th.
struct Shard {
  std::uint32_t index = 0;
  std::uint32_t count = 1;
};

// Decimal, or hexadecimal after 0x.
absl::StatusOr<std::uint64_t> ParseNumber(std::string_view setting, std::string_view text,
                                          std::uint64_t min = 0, std::uint64_t max = UINT64_MAX);
absl::StatusOr<SeedRange> ParseSeedRange(std::string_view text);
absl::StatusOr<Shard> ParseShard(std::string_view text);
absl::StatusOr<Duration> ParseTime(std::string_view setting, const std::string& text,
                                   Duration min = Duration::zero());
absl::StatusOr<std::string> ParseStrategy(std::string_view setting, const Argument& text);

}  // namespace detsim::runner

#endif  // DETSIM_INTERNAL_FORMATS_VALUES_H_
