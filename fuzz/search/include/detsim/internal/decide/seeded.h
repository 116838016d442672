// The strategies whose every run is a function of its seed alone. Each makes a Decider for one run.

#ifndef DETSIM_INTERNAL_DECIDE_SEEDED_H_
#define DETSIM_INTERNAL_DECIDE_SEEDED_H_

#include <cstdint>
#include <memory>
#include <string_view>

#include "detsim/internal/decide/rng.h"
#include "detsim/internal/decider.h"

// A new strategy is a line here, and a file in src/decide/strategies/ that defines its function.
// The default comes first.
#define DETSIM_SEEDED_STRATEGIES(X) \
  X("portfolio", MakePortfolio)     \
  X("random", MakeRandom)           \
  X("pct", MakePct)                 \
  X("pos", MakePos)                 \
  X("conflict", MakeConflict)

namespace detsim::internal {

#define DETSIM_DECLARE_STRATEGY(name, make) std::unique_ptr<Decider> make(std::uint64_t seed);
DETSIM_SEEDED_STRATEGIES(DETSIM_DECLARE_STRATEGY)
#undef DETSIM_DECLARE_STRATEGY

struct SeededStrategy {
  std::string_view name;
  std::unique_ptr<Decider> (*make)(std::uint64_t seed);
};

#define DETSIM_LIST_STRATEGY(name, make) {name, make},
inline constexpr SeededStrategy kSeededStrategies[] = {
    DETSIM_SEEDED_STRATEGIES(DETSIM_LIST_STRATEGY)};
#undef DETSIM_LIST_STRATEGY

// An empty name is the default. Throws std::invalid_argument for an unknown one.
const SeededStrategy& FindSeededStrategy(std::string_view name);

std::unique_ptr<Decider> MakeRandomAtRate(std::uint64_t seed, Probability fault_rate);

}  // namespace detsim::internal

#endif  // DETSIM_INTERNAL_DECIDE_SEEDED_H_
