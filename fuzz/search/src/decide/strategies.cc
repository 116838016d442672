#include "detsim/internal/decide/strategies.h"

#include <stdexcept>

#include "absl/strings/str_join.h"
#include "detsim/internal/decide/execute.h"

namespace detsim::internal {
namespace {

struct NamedStrategy {
  std::string_view name;
  std::unique_ptr<Decider> (*make)(std::uint64_t seed);
};

constexpr NamedStrategy kStrategies[] = {
    {"portfolio", MakePortfolio},
    {"random", [](std::uint64_t seed) { return MakeRandom(seed); }},
    {"pct", MakePct},
    {"pos", MakePos},
    {"conflict", MakeConflict},
};

}  // namespace

std::vector<std::string> StrategyNames() {
  std::vector<std::string> names;
  for (const NamedStrategy& strategy : kStrategies) names.emplace_back(strategy.name);
  return names;
}

std::unique_ptr<Decider> MakeStrategy(std::string_view name, std::uint64_t seed) {
  for (const NamedStrategy& strategy : kStrategies) {
    if (name.empty() || name == strategy.name) return strategy.make(seed);
  }
  throw std::invalid_argument(Concat("no strategy is named '", name, "'; there are ",
                                     absl::StrJoin(StrategyNames(), ", ")));
}

}  // namespace detsim::internal
