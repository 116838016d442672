// The flags of `run`, and the sweeps that they ask for.

#ifndef DETSIM_CLI_SWEEP_FLAGS_H_
#define DETSIM_CLI_SWEEP_FLAGS_H_

#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "cli/arguments.h"
#include "cli/campaign.h"
#include "cli/command.h"

namespace detsim::runner {

class SweepFlags {
 public:
  std::vector<Flag> Declare();

  // Empty for the default.
  std::string variant() const { return variant_.value_or(""); }

  // As if --isolate were given. Returns whether it was.
  bool Isolate() { return std::exchange(isolate_, true); }

  // A sweep for each of `scenarios` that has the variant.
  absl::StatusOr<Campaign> Parse(const std::vector<const Scenario*>& scenarios,
                                 const Host& host) const;

 private:
  absl::StatusOr<std::vector<internal::Subject>> ParseSubjects(
      std::vector<const Scenario*> scenarios) const;
  absl::StatusOr<SeedRange> ParseSeeds() const;
  // All but the subject.
  absl::StatusOr<proto::SweepSettings> ParseSettings(std::size_t sweeps) const;
  absl::StatusOr<SweepOptions> ParseOptions(const Host& host) const;

  Argument variant_;
  Argument seed_;
  Argument seeds_;
  Argument commit_;
  Argument for_;
  std::vector<std::string> set_;
  Argument strategy_;
  Argument jobs_;
  Argument shard_;
  bool keep_going_ = false;
  bool no_shrink_ = false;
  bool isolate_ = false;
  Argument known_;
  Argument out_;
  Argument junit_;
  bool json_ = false;
  LimitFlags limits_;
};

}  // namespace detsim::runner

#endif  // DETSIM_CLI_SWEEP_FLAGS_H_
