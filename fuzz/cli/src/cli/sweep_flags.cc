#include "cli/sweep_flags.h"

#include <algorithm>
#include <chrono>
#include <functional>
#include <set>
#include <utility>

#include "absl/strings/ascii.h"
#include "detsim/internal/formats/known_failures.h"
#include "detsim/internal/formats/names.h"
#include "detsim/internal/formats/results_file.h"
#include "detsim/internal/scenario/registry.h"
#include "detsim/status_macros.h"
#include "detsim/text.h"

namespace detsim::runner {
namespace {

// 48 bits keep seeds exact in JSON readers that hold numbers as doubles.
constexpr std::size_t kCommitDigitsUsed = 12;

absl::StatusOr<std::uint64_t> SeedOffsetOfCommit(const std::string& commit) {
  if (commit.size() < kCommitDigitsUsed || !std::ranges::all_of(commit, absl::ascii_isxdigit)) {
    return absl::InvalidArgumentError(Concat("--commit takes a hash of at least ",
                                             kCommitDigitsUsed, " hexadecimal digits, not '",
                                             commit, "'"));
  }
  return ParseNumber("--commit", "0x" + commit.substr(0, kCommitDigitsUsed));
}

// Drops the scenarios that have nothing of this name in `list`. It is an error if none has.
template <class List>
absl::StatusOr<std::vector<const Scenario*>> ScenariosWith(std::vector<const Scenario*> scenarios,
                                                           List list, std::string_view kind,
                                                           const std::string& name) {
  const std::string owner = scenarios.size() == 1 ? scenarios.front()->name : "";
  std::set<std::string> choices;
  std::erase_if(scenarios, [&](const Scenario* scenario) {
    const std::vector<std::string> names = NamesOf(std::invoke(list, *scenario));
    choices.insert(names.begin(), names.end());
    return std::ranges::find(names, name) == names.end();
  });
  if (scenarios.empty()) return UnknownName(kind, name, {choices.begin(), choices.end()}, owner);
  return scenarios;
}

absl::Status ApplyAssignment(const std::string& assignment,
                             const std::vector<const Scenario*>& scenarios,
                             std::vector<internal::Subject>& subjects) {
  DETSIM_ASSIGN_OR_RETURN(const auto declaring,
                          ScenariosWith(scenarios, internal::SettableParameters, "parameter",
                                        assignment.substr(0, assignment.find('='))));
  for (internal::Subject& subject : subjects) {
    if (std::ranges::find(declaring, subject.scenario) == declaring.end()) continue;
    DETSIM_RETURN_IF_ERROR(AssignParameter(subject, "--set", assignment));
  }
  return absl::OkStatus();
}

}  // namespace

std::vector<Flag> SweepFlags::Declare() {
  return {
      {"--variant", "V", "The version of the code to test (default: the first)", &variant_},
      {"--seed", "N", "Run this one seed", &seed_},
      {"--seeds", "A..B", "Run these seeds (default: 1..1000, or with --for no end)", &seeds_},
      {"--commit", "HASH", "Shift the seeds by a number made from this commit hash", &commit_},
      {"--for", "TIME", "Search for this long in all, such as 10m", &for_},
      {"--set", "KEY=VALUE", "Change a parameter; may be repeated", &set_},
      StrategyFlag(strategy_),
      JobsFlag(jobs_),
      {"--shard", "I/N", "Take every Nth seed from the Ith, and resume if interrupted", &shard_},
      {"--keep-going", "", "Go on after a failure", &keep_going_},
      {"--no-shrink", "", "Keep failures as they were found", &no_shrink_},
      {"--isolate", "", "Give each seed a process of its own", &isolate_},
      {"--known", "FILE", "Failures that do not fail the sweep: 'INVARIANT [PLACE]' lines",
       &known_},
      {"--out", "DIR", "Where results and replay files go (default: out)", &out_},
      JunitFlag(junit_),
      JsonFlag(json_),
      limits_.HangFlag(),
      limits_.MemoryFlag(),
  };
}

absl::StatusOr<Campaign> SweepFlags::Parse(const std::vector<const Scenario*>& scenarios,
                                           const Host& host) const {
  Campaign campaign = {.resumes = shard_.has_value(), .junit = junit_};
  DETSIM_ASSIGN_OR_RETURN(campaign.subjects, ParseSubjects(scenarios));
  DETSIM_ASSIGN_OR_RETURN(const proto::SweepSettings settings,
                          ParseSettings(campaign.subjects.size()));
  DETSIM_ASSIGN_OR_RETURN(campaign.options, ParseOptions(host));
  campaign.results = NewResults(campaign.options.shard);
  for (internal::Subject& subject : campaign.subjects) {
    host.AddCommandTo(subject);
    proto::SweepSettings& own = *campaign.results.add_sweeps()->mutable_settings() = settings;
    own.MergeFrom(SettingsOf(subject));
  }
  return campaign;
}

absl::StatusOr<std::vector<internal::Subject>> SweepFlags::ParseSubjects(
    std::vector<const Scenario*> scenarios) const {
  if (variant_) {
    DETSIM_ASSIGN_OR_RETURN(scenarios,
                            ScenariosWith(scenarios, &Scenario::variants, "variant", *variant_));
  }
  std::vector<internal::Subject> subjects;
  for (const Scenario* scenario : scenarios) {
    DETSIM_ASSIGN_OR_RETURN(subjects.emplace_back(), MakeSubject(*scenario, variant()));
  }
  for (const std::string& assignment : set_) {
    DETSIM_RETURN_IF_ERROR(ApplyAssignment(assignment, scenarios, subjects));
  }
  return subjects;
}

absl::StatusOr<SeedRange> SweepFlags::ParseSeeds() const {
  if (seed_ && seeds_) return absl::InvalidArgumentError("give --seed or --seeds, not both");
  std::uint64_t offset = 0;
  if (commit_) {
    DETSIM_ASSIGN_OR_RETURN(offset, SeedOffsetOfCommit(*commit_));
  }
  SeedRange range = {1, for_ ? UINT64_MAX - offset : kDefaultLastSeed};
  if (seeds_) {
    DETSIM_ASSIGN_OR_RETURN(range, ParseSeedRange(*seeds_));
  } else if (seed_) {
    DETSIM_ASSIGN_OR_RETURN(range.first, ParseNumber("--seed", *seed_));
    range.last = range.first;
  }
  if (range.last > UINT64_MAX - offset) {
    return absl::InvalidArgumentError("--commit shifts these seeds past the largest one");
  }
  return SeedRange{range.first + offset, range.last + offset};
}

absl::StatusOr<proto::SweepSettings> SweepFlags::ParseSettings(std::size_t sweeps) const {
  proto::SweepSettings settings;
  DETSIM_ASSIGN_OR_RETURN(*settings.mutable_strategy(), ParseStrategy("--strategy", strategy_));
  DETSIM_ASSIGN_OR_RETURN(const SeedRange seeds, ParseSeeds());
  settings.set_first_seed(seeds.first);
  settings.set_last_seed(seeds.last);
  if (for_) {
    DETSIM_ASSIGN_OR_RETURN(const Duration time,
                            ParseTime("--for", *for_, std::chrono::milliseconds(1)));
    settings.set_time_limit_ns(time.count() / static_cast<std::int64_t>(sweeps));
  }
  settings.set_keep_going(keep_going_);
  settings.set_isolate(isolate_);
  settings.set_shrink(!no_shrink_);
  if (known_) DETSIM_RETURN_IF_ERROR(ReadKnownFailures(*known_, settings));
  return settings;
}

absl::StatusOr<SweepOptions> SweepFlags::ParseOptions(const Host& host) const {
  SweepOptions options;
  DETSIM_ASSIGN_OR_RETURN(options.jobs, ParseJobs(jobs_));
  DETSIM_ASSIGN_OR_RETURN(options.shard, ParseShard(shard_.value_or("0/1")));
  DETSIM_ASSIGN_OR_RETURN(options.limits, limits_.Parse(host));
  if (out_) options.out = *out_;
  return options;
}

}  // namespace detsim::runner
