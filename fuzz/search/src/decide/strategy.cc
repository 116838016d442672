#include "detsim/internal/decide/strategy.h"

#include <stdexcept>

#include "absl/strings/str_join.h"
#include "decide/guided.h"
#include "detsim/internal/decide/seeded.h"
#include "detsim/status_macros.h"

namespace detsim::internal {
namespace {

constexpr std::string_view kGuidedName = "guided";

class SeededSearch final : public Strategy {
 public:
  SeededSearch(const Subject& subject, SeededStrategy seeded)
      : Strategy(subject), seeded_(seeded) {}

  absl::StatusOr<Start> Repeat(const Trial& trial) const override {
    Plan plan = StartingPlan(subject(), trial.seed);
    return Start{std::move(plan.workload), plan.noise, seeded_.make(trial.seed)};
  }

 private:
  const SeededStrategy seeded_;
};

}  // namespace

absl::StatusOr<Trial> Strategy::Choose(std::uint64_t seed) { return Trial{.seed = seed}; }

absl::StatusOr<Verdict> Strategy::Search(const Trial& trial) {
  DETSIM_ASSIGN_OR_RETURN(const Start start, Repeat(trial));
  return Execute(subject_, start.workload, start.noise, *start.decider);
}

const SeededStrategy& FindSeededStrategy(std::string_view name) {
  for (const SeededStrategy& strategy : kSeededStrategies) {
    if (name.empty() || name == strategy.name) return strategy;
  }
  std::vector<std::string> names = StrategyNames();
  std::erase(names, kGuidedName);
  throw std::invalid_argument(
      Concat("no strategy is named '", name, "'; there are ", absl::StrJoin(names, ", ")));
}

std::unique_ptr<Strategy> OpenStrategy(std::string_view name, const Subject& subject,
                                       std::filesystem::path corpus) {
  if (name == kGuidedName) return OpenGuided(subject, std::move(corpus));
  return std::make_unique<SeededSearch>(subject, FindSeededStrategy(name));
}

std::vector<std::string> StrategyNames() {
  std::vector<std::string> names;
  for (const SeededStrategy& strategy : kSeededStrategies) names.emplace_back(strategy.name);
  names.emplace_back(kGuidedName);
  return names;
}

}  // namespace detsim::internal
