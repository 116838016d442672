#include "test/test_settings.h"

#include <cerrno>
#include <chrono>
#include <cstdlib>
#include <filesystem>

#include "absl/strings/str_split.h"
#include "detsim/internal/formats/values.h"
#include "detsim/status_macros.h"
#include "detsim/text.h"

namespace detsim::runner {
namespace {

// An empty variable counts as unset.
Argument Variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr || *value == '\0' ? Argument() : value;
}

absl::StatusOr<std::uint64_t> NumberVariable(const char* name, std::uint64_t unset,
                                             std::uint64_t least, std::uint64_t most) {
  const Argument text = Variable(name);
  return text ? ParseNumber(name, *text, least, most) : unset;
}

absl::StatusOr<bool> SwitchVariable(const char* name, bool unset) {
  DETSIM_ASSIGN_OR_RETURN(const std::uint64_t value, NumberVariable(name, unset ? 1 : 0, 0, 1));
  return value == 1;
}

absl::StatusOr<SeedRange> SeedsVariable(bool timed) {
  const Argument text = Variable("DETSIM_SEEDS");
  if (!text) return SeedRange{1, timed ? UINT64_MAX : kDefaultLastSeed};
  const bool single = text->find("..") == std::string::npos;
  absl::StatusOr<SeedRange> range = ParseSeedRange(single ? Concat(*text, "..", *text) : *text);
  if (range.ok()) return range;
  return absl::InvalidArgumentError(
      Concat("DETSIM_SEEDS takes one seed, or A..B with A no larger than B, not '", *text, "'"));
}

absl::StatusOr<proto::SweepSettings> SweepVariables() {
  proto::SweepSettings sweep;
  const Argument budget = Variable("DETSIM_FOR");
  if (budget) {
    DETSIM_ASSIGN_OR_RETURN(const Duration time,
                            ParseTime("DETSIM_FOR", *budget, std::chrono::milliseconds(1)));
    sweep.set_time_limit_ns(time.count());
  }
  DETSIM_ASSIGN_OR_RETURN(const SeedRange seeds, SeedsVariable(budget.has_value()));
  sweep.set_first_seed(seeds.first);
  sweep.set_last_seed(seeds.last);
  DETSIM_ASSIGN_OR_RETURN(*sweep.mutable_strategy(),
                          ParseStrategy("DETSIM_STRATEGY", Variable("DETSIM_STRATEGY")));
  DETSIM_ASSIGN_OR_RETURN(const bool shrink, SwitchVariable("DETSIM_SHRINK", true));
  sweep.set_shrink(shrink);
  DETSIM_ASSIGN_OR_RETURN(const bool isolate, SwitchVariable("DETSIM_ISOLATE", false));
  sweep.set_isolate(isolate);
  return sweep;
}

absl::StatusOr<Limits> LimitVariables() {
  const Limits limits = {.hang_setting = "DETSIM_HANG_AFTER", .memory_setting = "DETSIM_MEMORY"};
  return ParseLimits(limits, Variable(limits.hang_setting), Variable(limits.memory_setting));
}

// CTest starts a program by its full path, in a folder that the reader of its log is not in.
std::string OutVariable() {
  const std::string out = Variable("DETSIM_OUT").value_or("out");
  return *program_invocation_name == '/' ? std::filesystem::absolute(out).string() : out;
}

}  // namespace

absl::StatusOr<TestSettings> ReadTestSettings() {
  TestSettings settings;
  DETSIM_ASSIGN_OR_RETURN(settings.sweep, SweepVariables());
  settings.assignments =
      absl::StrSplit(Variable("DETSIM_SET").value_or(""), absl::ByAnyChar(", "), absl::SkipEmpty());
  DETSIM_ASSIGN_OR_RETURN(const std::uint64_t jobs, NumberVariable("DETSIM_JOBS", 1, 1, kMaxJobs));
  settings.options.jobs = static_cast<int>(jobs);
  DETSIM_ASSIGN_OR_RETURN(settings.options.limits, LimitVariables());
  settings.options.out = OutVariable();
  settings.replay = Variable("DETSIM_REPLAY");
  DETSIM_ASSIGN_OR_RETURN(settings.trace, SwitchVariable("DETSIM_TRACE", false));
  DETSIM_ASSIGN_OR_RETURN(settings.break_at, NumberVariable("DETSIM_BREAK_AT", 0, 1, UINT64_MAX));
  if (!settings.replay && (settings.trace || settings.break_at != 0)) {
    return absl::InvalidArgumentError(
        "DETSIM_TRACE and DETSIM_BREAK_AT apply to the file that DETSIM_REPLAY names");
  }
  return settings;
}

}  // namespace detsim::runner
