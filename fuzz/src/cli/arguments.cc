#include "cli/arguments.h"

#include <sched.h>

#include <algorithm>
#include <charconv>
#include <chrono>

#include "absl/strings/str_join.h"
#include "absl/time/time.h"
#include "detsim/internal/decide/guided.h"
#include "detsim/internal/scenario/registry.h"
#include "detsim/status_macros.h"
#include "detsim/text.h"
#include "replay/names.h"

namespace detsim::runner {
namespace {

constexpr Duration kLongestTime = std::chrono::hours(24 * 365 * 10);

absl::Status BadValue(std::string_view flag, std::string_view wanted, std::string_view text) {
  return absl::InvalidArgumentError(Concat(flag, " takes ", wanted, ", not '", text, "'"));
}

std::vector<std::string> AllStrategies() {
  std::vector<std::string> names = internal::StrategyNames();
  names.emplace_back(internal::kGuidedStrategy);
  return names;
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

}  // namespace

absl::StatusOr<std::uint64_t> ParseNumber(std::string_view flag, std::string_view text,
                                          std::uint64_t least, std::uint64_t most) {
  const std::optional<std::uint64_t> number = ToNumber(text);
  if (number && *number >= least && *number <= most) return *number;
  return BadValue(flag, Concat("a whole number from ", least, " to ", most), text);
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

absl::StatusOr<Duration> ParseTime(std::string_view flag, const std::string& text, Duration least) {
  absl::Duration time;
  if (!absl::ParseDuration(text, &time) || time < absl::FromChrono(least) ||
      time > absl::FromChrono(kLongestTime)) {
    return BadValue(flag,
                    Concat("a time such as 1.5s, 10m or 2h30m, from ", least, " to ", kLongestTime),
                    text);
  }
  return absl::ToChronoNanoseconds(time);
}

absl::StatusOr<int> ParseJobs(const Argument& text) {
  if (!text) {
    cpu_set_t processors;
    return sched_getaffinity(0, sizeof processors, &processors) == 0 ? CPU_COUNT(&processors) : 1;
  }
  DETSIM_ASSIGN_OR_RETURN(const std::uint64_t jobs, ParseNumber("--jobs", *text, 1, kMostJobs));
  return static_cast<int>(jobs);
}

absl::StatusOr<std::string> ParseStrategy(std::string_view flag, const Argument& text) {
  const std::vector<std::string> names = AllStrategies();
  if (!text) return names.front();
  if (std::ranges::find(names, *text) == names.end())
    return UnknownName("strategy", *text, names, flag);
  return *text;
}

absl::StatusOr<std::vector<const Scenario*>> SelectScenarios(
    const std::vector<std::string>& names) {
  std::vector<const Scenario*> selected;
  if (names.empty()) selected = internal::RegisteredScenarios();
  for (const std::string& name : names) {
    DETSIM_ASSIGN_OR_RETURN(const Scenario* scenario, FindScenario(name));
    if (std::ranges::find(selected, scenario) == selected.end()) selected.push_back(scenario);
  }
  if (selected.empty()) {
    return absl::InvalidArgumentError(
        "this program has no scenario: define a detsim::RegisterScenario");
  }
  return selected;
}

Flag JsonFlag(bool& target) {
  return {"--json", "", "Print one JSON object, and all else to standard error", &target};
}

Flag JobsFlag(Argument& target) {
  return {"--jobs", "N", "Worker processes (default: one for each processor)", &target};
}

Flag StrategyFlag(Argument& target) {
  return {"--strategy", "S",
          Concat("One of ", absl::StrJoin(AllStrategies(), ", "), " (default: the first)"),
          &target};
}

Flag JunitFlag(Argument& target) { return {"--junit", "FILE", "Also write JUnit XML", &target}; }

Flag LimitFlags::HangFlag() {
  return {Limits().hang_setting, "TIME",
          Concat("Fail a run whose step computes for this long (default: ", Limits().hang, ")"),
          &hang_after};
}

Flag LimitFlags::MemoryFlag() {
  return {Limits().memory_setting, "MIB",
          Concat("Fail a run whose process grows by more (default: ", Limits().memory_mib, ")"),
          &memory};
}

absl::StatusOr<Limits> LimitFlags::Parse(Limits limits) const {
  if (hang_after) {
    DETSIM_ASSIGN_OR_RETURN(
        limits.hang, ParseTime(limits.hang_setting, *hang_after, std::chrono::milliseconds(10)));
  }
  if (memory) {
    DETSIM_ASSIGN_OR_RETURN(limits.memory_mib,
                            ParseNumber(limits.memory_setting, *memory, 16, UINT32_MAX));
  }
  return limits;
}

}  // namespace detsim::runner
