#ifndef DETSIM_DECIDE_NEMESIS_H_
#define DETSIM_DECIDE_NEMESIS_H_

#include <cstdint>

#include "decide/outcomes.h"
#include "detsim/internal/decide/rng.h"
#include "detsim/internal/decider.h"

namespace detsim::internal {

// One run's use of the faults that a test has aimed at milestones. Each site gets its own odds,
// from nearly always to never, and in some runs its own kind of fault.
class Nemesis {
 public:
  explicit Nemesis(std::uint64_t seed) : rng_(seed, "nemesis") {}

  Outcome Decide(const Decision& decision) {
    constexpr Probability kOdds[] = {OneIn(8) * 7, OneIn(8) * 7, OneIn(2), OneIn(2),
                                     OneIn(4),     OneIn(16),    0};
    if (decision.aimed == 0) return {};
    Rng of_site(salt_ ^ decision.action.site, "site");
    if (!rng_.Chance(of_site.OneOf(kOdds))) return {};
    return DrawOutage(rng_, DrawKind(keeps_to_one_kind_ ? of_site : rng_, decision.aimed),
                      decision);
  }

 private:
  Rng rng_;
  const std::uint64_t salt_ = rng_.Next();
  const bool keeps_to_one_kind_ = rng_.Chance(OneIn(2));
};

}  // namespace detsim::internal

#endif  // DETSIM_DECIDE_NEMESIS_H_
