// Sweeps a scenario: searches seeds, and records, shrinks and writes what fails. It prints nothing.
//
//   proto::Sweep sweep = NewSweep(subject);
//   sweep.mutable_settings()->set_last_seed(5000);
//   RunSweep(subject, {.jobs = 2}, sweep);
//   if (reports::Conclude(sweep) != reports::Conclusion::kPassed) ...

#ifndef DETSIM_INTERNAL_SWEEP_SWEEP_H_
#define DETSIM_INTERNAL_SWEEP_SWEEP_H_

#include <cstdint>
#include <functional>
#include <string>

#include "detsim/internal/decide/execute.h"
#include "detsim/internal/process/limits.h"
#include "detsim/internal/record/reduce.h"
#include "detsim/internal/result.pb.h"
#include "detsim/reports/format.h"

namespace detsim::runner {

inline constexpr std::uint64_t kDefaultLastSeed = 1000;

// How to carry out a sweep. What it is to find is in its proto::SweepSettings.
struct SweepOptions {
  int jobs = 1;
  Shard shard;
  Limits limits;
  // Isolates the seeds by restoring a worker's memory, and not by forking. See Work::restores.
  bool restores = false;
  // The folder for replay files. If empty, failures are recorded and replayed, but not kept.
  std::string out = "out";
  reports::Style style;  // For the commands on the findings' pages.

  // All optional.
  // Takes the place of the rule that the settings' `keep_going` and `known` make.
  std::function<bool(const proto::Failure&)> ends_search;
  // Called often while seeds run, with how many the shard has.
  std::function<void(std::uint64_t total_runs)> on_progress;
  // Called before each attempt to shrink a finding.
  std::function<void(const ShrinkProgress&)> on_shrinking;
  // Called as soon as a bug has been recorded.
  std::function<void(const proto::Finding&)> on_found;
  // Called when a finding has been added or its files have changed.
  std::function<void()> on_change;
  std::function<void(const std::string&)> on_warning;
  // As AskRestartedProgram takes it.
  std::function<void()> reexecute;
};

// Seeds 1 to 1,000 under the default strategy, up to the first failure, with shrinking.
proto::Sweep NewSweep(const internal::Subject& subject);

// Takes `sweep` from where it stands to its end, or to an interrupt. Errors go into it too.
void RunSweep(const internal::Subject& subject, const SweepOptions& options, proto::Sweep& sweep);

}  // namespace detsim::runner

#endif  // DETSIM_INTERNAL_SWEEP_SWEEP_H_
