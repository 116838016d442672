// The searches. Each is a Decider for one run, and a function of its seed alone.

#ifndef DETSIM_INTERNAL_DECIDE_STRATEGIES_H_
#define DETSIM_INTERNAL_DECIDE_STRATEGIES_H_

#include <cstdint>
#include <memory>
#include <string_view>

#include "detsim/internal/decide/rng.h"
#include "detsim/internal/decider.h"

namespace detsim::internal {

std::unique_ptr<Decider> MakePortfolio(std::uint64_t seed);
std::unique_ptr<Decider> MakeRandom(std::uint64_t seed, Odds fault_rate = OneIn(50));
std::unique_ptr<Decider> MakePct(std::uint64_t seed);
std::unique_ptr<Decider> MakePos(std::uint64_t seed);
std::unique_ptr<Decider> MakeConflict(std::uint64_t seed);

// An empty name is the default. Throws std::invalid_argument for an unknown one.
std::unique_ptr<Decider> MakeStrategy(std::string_view name, std::uint64_t seed);

}  // namespace detsim::internal

#endif  // DETSIM_INTERNAL_DECIDE_STRATEGIES_H_
