// Reduces a failing plan to one that fails in the same way for fewer reasons.
//
// It edits operations, setup, deviations and noise together, in small named passes, and keeps an
// edit only if the result is strictly simpler and fails with the same invariant and place. It is a
// pure function of its arguments and of what `run` answers.

#ifndef DETSIM_INTERNAL_SHRINK_SHRINKER_H_
#define DETSIM_INTERNAL_SHRINK_SHRINKER_H_

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "detsim/internal/decide/execute.h"

namespace detsim::internal {

// How one run of a candidate went.
struct Attempt {
  std::optional<Failure> failure;
  // As recorded, in order. Read only if the run failed in the way that is being shrunk.
  std::vector<proto::Deviation> deviations;
};

struct ShrinkOptions {
  // Runs ExecutePlan(subject, plan, watch, nearby), isolated as the caller sees fit. Most attempts
  // pass, so it pays to record only once one has failed.
  std::function<Attempt(const Plan& plan, std::uint64_t nearby)> run;

  // Unless `lookahead` is 0, hears of up to about that many calls of `run` before they are made.
  // They are made in that order, or not at all once there is a new best plan.
  std::function<void(const Plan& plan, std::uint64_t nearby)> run_ahead;
  std::size_t lookahead = 0;

  // Optional. Called with each new best plan, which replays to `failure` with `nearby` = 0.
  std::function<void(const Plan& best, const Failure& failure, std::uint64_t runs)> on_progress;

  // Optional. Asked before each run; true ends the shrinking with the best plan so far.
  std::function<bool()> interrupted;

  std::uint64_t max_runs = 5000;
};

struct Shrunk {
  Plan plan;
  Failure failure;
  std::uint64_t runs = 0;
  // It ended by itself, so no single deviation or operation can be removed.
  bool minimal = false;
};

// `plan` must replay to `failure`.
Shrunk Shrink(const Subject& subject, Plan plan, Failure failure, const ShrinkOptions& options);

// Keeps a run's deviations, in the calling process.
struct DeviationList : Recorder {
  void OnDeviation(const proto::Deviation& deviation) override { deviations.push_back(deviation); }
  void OnShortened(std::uint64_t index, const proto::Deviation& deviation) override {
    deviations[index] = deviation;
  }
  void OnCheckpoint(std::uint64_t /*step*/, std::uint64_t /*hash*/) override {}
  bool WantsEvents() const override { return wants_events; }
  void OnEvent(const proto::Event& /*event*/) override {}

  bool wants_events = false;
  std::vector<proto::Deviation> deviations;
};

// A ShrinkOptions::run for the calling process, which a failure that kills it would end.
Attempt AttemptInProcess(const Subject& subject, const Plan& plan, std::uint64_t nearby,
                         const Failure& sought);

}  // namespace detsim::internal

#endif  // DETSIM_INTERNAL_SHRINK_SHRINKER_H_
