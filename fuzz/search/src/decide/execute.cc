#include "detsim/internal/decide/execute.h"

#include <algorithm>
#include <numeric>
#include <set>
#include <stdexcept>
#include <utility>

#include "decide/nearby.h"
#include "decide/rapidcheck_failure.h"
#include "decide/spliced.h"
#include "decide/transplant.h"
#include "detsim/internal/decide/replayer.h"
#include "detsim/internal/decide/seeded.h"
#include "detsim/internal/scenario/registry.h"
#include "detsim/internal/sim_access.h"

namespace detsim {
namespace internal {
namespace {

// The ways to search around a plan, each as often as it is listed.
enum class Approach { kByKey, kTransplanted, kSpliced, kAfresh };
constexpr Approach kApproaches[] = {Approach::kByKey,        Approach::kTransplanted,
                                    Approach::kTransplanted, Approach::kTransplanted,
                                    Approach::kTransplanted, Approach::kSpliced,
                                    Approach::kSpliced,      Approach::kAfresh};

Noise NoiseOfSeed(std::uint64_t seed) { return {.seed = seed, .latency = true, .random = true}; }

Verdict BuildAndRun(absl::FunctionRef<void(Sim&)> build, const Noise& noise, Decider& decider,
                    const Watch& watch, LayerValues layer_values = {}) {
  Sim sim(Controls{.noise = noise,
                   .decider = &decider,
                   .recorder = watch.recorder,
                   .break_at = watch.break_at,
                   .explain_exception = &ExplainRapidcheckFailure,
                   .layer_values = std::move(layer_values)});
  build(sim);
  return SimAccess::Finish(sim);
}

}  // namespace

Plan StartingPlan(const Subject& subject, std::uint64_t seed) {
  const auto& generate = subject.scenario->workload.generate;
  return {.workload = generate ? generate(seed, subject.parameters) : Workload{},
          .noise = NoiseOfSeed(seed)};
}

Verdict Execute(const Subject& subject, const Workload& workload, const Noise& noise,
                Decider& decider, const Watch& watch) {
  const RunInput input{subject.variant, subject.parameters, workload};
  return BuildAndRun([&](Sim& sim) { subject.scenario->build(sim, input); }, noise, decider, watch,
                     LayerValuesOf(*subject.scenario, subject.parameters));
}

Verdict ExecuteSeed(const Subject& subject, std::uint64_t seed, std::string_view strategy,
                    const Watch& watch) {
  const Plan plan = StartingPlan(subject, seed);
  return Execute(subject, plan.workload, plan.noise, *FindSeededStrategy(strategy).make(seed),
                 watch);
}

Noise NearbyNoise(const Noise& noise, std::uint64_t nearby) {
  // Odd ones keep the noise, on which the failure may depend.
  if (nearby == 0 || nearby % 2 == 1) return noise;
  const bool is_far = nearby > kClosestSchedules && nearby % 4 == 0;
  return {.seed = Scramble(noise.seed + nearby), .latency = true, .random = noise.random || is_far};
}

Replayed ExecutePlan(const Subject& subject, const Plan& plan, const Watch& watch,
                     std::uint64_t nearby) {
  const auto run = [&](Decider& decider) {
    return Execute(subject, plan.workload, NearbyNoise(plan.noise, nearby), decider, watch);
  };
  Rng rng(nearby, "around");
  const Approach approach = nearby <= kClosestSchedules ? Approach::kByKey : rng.OneOf(kApproaches);
  if (approach == Approach::kAfresh) {
    Replayed replayed{run(*MakePortfolio(nearby)),
                      std::vector<std::size_t>(plan.deviations.size())};
    std::iota(replayed.unused.begin(), replayed.unused.end(), 0);
    return replayed;
  }
  if (approach == Approach::kSpliced && !plan.deviations.empty()) {
    const std::int64_t from = plan.deviations[rng.Below(plan.deviations.size())].time_ns();
    SplicedDecider spliced(KeyedOutcomesOf(plan.deviations), nearby, from);
    return {run(spliced), spliced.kept().Unused()};
  }
  if (approach == Approach::kTransplanted && plan.deviations.size() <= Transplant::kMaxDeviations) {
    Transplant transplant(plan.deviations, nearby);
    NearbyDecider changed(transplant, nearby);
    return {rng.Chance(OneIn(2)) ? run(changed) : run(transplant), transplant.Unused()};
  }
  Replayer replayer(KeyedOutcomesOf(plan.deviations));
  NearbyDecider changed(replayer, nearby);
  return {nearby != 0 ? run(changed) : run(replayer), replayer.Unused()};
}

absl::Status ValidateDeviation(const proto::Deviation& deviation) {
  return KeyedOutcomeOf(deviation).status();
}

absl::Status ValidateWorkload(const Subject& subject, const Workload& workload) {
  std::set<std::uint32_t> ids;
  for (const Operation& operation : workload.operations) {
    if (operation.body == nullptr) {
      return absl::InvalidArgumentError(Concat("operation ", operation.id, " has no body"));
    }
    if (!ids.insert(operation.id).second) {
      return absl::InvalidArgumentError(Concat("two operations have the id ", operation.id));
    }
  }
  const WorkloadSource& source = subject.scenario->workload;
  if (source.validate) return source.validate(workload, subject.parameters);
  if (source.generate || (workload.setup == nullptr && ids.empty())) return absl::OkStatus();
  return absl::InvalidArgumentError(Concat(subject.scenario->name, " takes no workload"));
}

}  // namespace internal

Verdict RunSeed(std::uint64_t seed, absl::FunctionRef<void(Sim&)> build,
                std::string_view strategy) {
  return internal::BuildAndRun(build, internal::NoiseOfSeed(seed),
                               *internal::FindSeededStrategy(strategy).make(seed), {});
}

Verdict RunSeed(std::uint64_t seed, const Scenario& scenario, std::string_view variant,
                std::string_view strategy) {
  if (std::ranges::find(scenario.variants, variant, &Variant::name) == scenario.variants.end()) {
    throw std::invalid_argument(Concat(scenario.name, " has no variant '", variant, "'"));
  }
  return internal::ExecuteSeed(
      {&scenario, std::string(variant), internal::DefaultParameters(scenario)}, seed, strategy);
}

}  // namespace detsim
