// Finds how the chance of a failure grew along its run.

#ifndef DETSIM_EXPLAIN_CHANCES_H_
#define DETSIM_EXPLAIN_CHANCES_H_

#include <cstddef>
#include <cstdint>
#include <map>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "detsim/internal/decide/branch.h"

namespace detsim::explain {

inline constexpr std::uint32_t kRunsPerMoment = 10;
inline constexpr std::size_t kMaxMoments = 16;

// How many of kRunsPerMoment branches failed, by step. It tries the start and a few of `hints`, and
// then bisects the steps between which the chance rises most. The last step is certain, and is not
// run. `fails` gives OUT_OF_RANGE to stop early, and the moment at hand is then left out.
absl::StatusOr<std::map<std::uint64_t, std::uint32_t>> SampleChances(
    std::uint64_t last_step, const std::vector<std::uint64_t>& hints,
    absl::FunctionRef<absl::StatusOr<bool>(const internal::Branch&)> fails);

}  // namespace detsim::explain

#endif  // DETSIM_EXPLAIN_CHANCES_H_
