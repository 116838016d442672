#include "detsim/internal/formats/values.h"

#include <algorithm>
#include <charconv>
#include <chrono>
#include <vector>

#include "absl/time/time.h"
#include "detsim/internal/decide/strategy.h"
#include "detsim/internal/formats/names.h"
#include "detsim/text.h"

namespace detsim::runner {
namespace {

constexpr Duration kLongestTime = std::chrono::hours(24 * 365 * 10);

absl::Status BadValue(std::string_view setting, std::string_view wanted, std::string_view text) {
  return absl::InvalidArgumentError(Concat(setting, " takes ", wanted, ", not '", text, "'"));
}

std::optional<std::uint64_t> ToNumber(std::string_view text) {
  const bool hex = text.starts_with("0x") || text.starts_with("0X");
  if (hex) text.remove_prefix(2);
  std::uint64_t number = 0;
  const auto [stop, error] = std::from_chars(text.begin(), text.end(), number, hex ? 16 : 10);
  if (error != std::errc() || stop != text.end()) return std::nullopt;
  return number;
}

std::optional<SeedRange> ToPair(std::string_view text, std::string_view separator) {
  const std::size_t at = text.find(separator);
  if (at == std::string_view::npos) return std::nullopt;
  const std::optional<std::uint64_t> first = ToNumber(text.substr(0, at));
  const std::optional<std::uint64_t> last = ToNumber(text.substr(at + separator.size()));
  if (!first || !last) return std::nullopt;
  return SeedRange{*first, *last};
}

// Abseil knows no days, which our reports print.
std::optional<absl::Duration> ToTime(const std::string& text) {
  absl::Duration time;
  const std::size_t unit = text.find('d');
  if (unit == std::string::npos) {
    return absl::ParseDuration(text, &time) ? std::optional(time) : std::nullopt;
  }
  absl::Duration days_as_hours;
  if (!absl::ParseDuration(text.substr(0, unit) + "h", &days_as_hours) ||
      text.find_first_not_of("0123456789.") != unit ||
      !absl::ParseDuration("0s" + text.substr(unit + 1), &time)) {
    return std::nullopt;
  }
  return 24 * days_as_hours + time;
}

}  // namespace

absl::StatusOr<std::uint64_t> ParseNumber(std::string_view setting, std::string_view text,
                                          std::uint64_t min, std::uint64_t max) {
  const std::optional<std::uint64_t> number = ToNumber(text);
  if (number && *number >= min && *number <= max) return *number;
  return BadValue(setting, Concat("a whole number from ", min, " to ", max), text);
}

absl::StatusOr<SeedRange> ParseSeedRange(std::string_view text) {
  const std::optional<SeedRange> range = ToPair(text, "..");
  if (range && range->first <= range->last) return *range;
  return BadValue("--seeds", "A..B, two unsigned 64-bit numbers with A no larger than B", text);
}

absl::StatusOr<Shard> ParseShard(std::string_view text) {
  const std::optional<SeedRange> pair = ToPair(text, "/");
  if (!pair || pair->first >= pair->last || pair->last > UINT32_MAX) {
    return BadValue("--shard", "I/N, with I from 0 to N-1", text);
  }
  return Shard{static_cast<std::uint32_t>(pair->first), static_cast<std::uint32_t>(pair->last)};
}

absl::StatusOr<Duration> ParseTime(std::string_view setting, const std::string& text,
                                   Duration min) {
  const std::optional<absl::Duration> time = ToTime(text);
  if (time && *time >= absl::FromChrono(min) && *time <= absl::FromChrono(kLongestTime)) {
    return absl::ToChronoNanoseconds(*time);
  }
  return BadValue(
      setting, Concat("a time such as 1.5s, 10m or 2h30m, from ", min, " to ", kLongestTime), text);
}

absl::StatusOr<std::string> ParseStrategy(std::string_view setting, const Argument& text) {
  const std::vector<std::string> names = internal::StrategyNames();
  if (!text) return names.front();
  if (std::ranges::find(names, *text) != names.end()) return *text;
  return UnknownName("strategy", *text, names, setting);
}

}  // namespace detsim::runner
