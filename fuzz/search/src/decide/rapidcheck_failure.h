#ifndef DETSIM_DECIDE_RAPIDCHECK_FAILURE_H_
#define DETSIM_DECIDE_RAPIDCHECK_FAILURE_H_

#include <optional>

#include "detsim/verdict.h"

namespace detsim::internal {

// An ExceptionExplainer for what RC_ASSERT and its kin throw: the invariant is "property", and the
// place is the assertion's.
std::optional<Failure> ExplainRapidcheckFailure();

}  // namespace detsim::internal

#endif  // DETSIM_DECIDE_RAPIDCHECK_FAILURE_H_
