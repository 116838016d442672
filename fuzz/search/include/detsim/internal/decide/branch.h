// Runs a plan up to a step, and on from there under fresh decisions.

#ifndef DETSIM_INTERNAL_DECIDE_BRANCH_H_
#define DETSIM_INTERNAL_DECIDE_BRANCH_H_

#include <cstdint>

#include "detsim/internal/decide/execute.h"

namespace detsim::internal {

struct Branch {
  std::uint64_t step =
      0;  // The last that is as in the plan. With 0, none of its decisions is kept.
  std::uint64_t seed = 0;  // For the default strategy, which makes the later ones.
};

// `plan` must be valid. Its workload and noise hold throughout.
Verdict ExecuteBranch(const Subject& subject, const Plan& plan, const Branch& branch,
                      const Watch& watch = {});

}  // namespace detsim::internal

#endif  // DETSIM_INTERNAL_DECIDE_BRANCH_H_
