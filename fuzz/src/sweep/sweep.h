// Sweeps a scenario: searches seeds, and records, shrinks and writes what fails. It prints nothing.
//
//   proto::Sweep sweep = NewSweep(subject);
//   sweep.mutable_settings()->set_last_seed(5000);
//   RunSweep(*subject.scenario, {.jobs = 2}, sweep);
//   if (reports::Conclude(sweep) != reports::Conclusion::kPassed) ...

#ifndef DETSIM_SWEEP_SWEEP_H_
#define DETSIM_SWEEP_SWEEP_H_

#include <cstdint>
#include <functional>
#include <string>

#include "detsim/internal/decide/execute.h"
#include "detsim/internal/result.pb.h"
#include "process/limits.h"
#include "replay/reduce.h"

namespace detsim::runner {

inline constexpr std::uint64_t kDefaultLastSeed = 1000;

// Takes every `count`th seed of a range, beginning with the `index`th.
struct Shard {
  std::uint32_t index = 0;
  std::uint32_t count = 1;
};

// How to carry out a sweep. What it is to find is in its proto::SweepSettings.
struct SweepOptions {
  int jobs = 1;
  Shard shard;
  Limits limits;
  // The folder for replay files. If empty, failures are only counted, not recorded or shrunk.
  std::string out = "out";
  // Where the guided strategy keeps its runs, in a folder for each variant.
  std::string corpus = "out/corpus";

  // All optional.
  // Takes the place of the rule that the settings' `keep_going` and `known` make.
  std::function<bool(const proto::Failure&)> ends_search;
  // Called often while seeds run, with how many the shard has.
  std::function<void(std::uint64_t total_runs)> on_progress;
  // Called before each attempt to shrink a finding.
  std::function<void(const ShrinkProgress&)> on_shrinking;
  // Called when a finding has been added or its files have changed.
  std::function<void()> on_finding;
};

// Seeds 1 to 1,000 under the default strategy, up to the first failure, with shrinking.
proto::Sweep NewSweep(const internal::Subject& subject);

// Takes `sweep` from where it stands to its end, or to an interrupt. Errors go into it too.
void RunSweep(const Scenario& scenario, const SweepOptions& options, proto::Sweep& sweep);

}  // namespace detsim::runner

#endif  // DETSIM_SWEEP_SWEEP_H_
