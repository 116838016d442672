#ifndef DETSIM_SHRINK_SIMPLICITY_H_
#define DETSIM_SHRINK_SIMPLICITY_H_

#include <array>
#include <cstdint>

#include "absl/numeric/int128.h"
#include "detsim/internal/decide/execute.h"

namespace detsim::internal {

// The strict order of "simpler", which makes shrinking end: fewer deviations, then fewer
// operations, less noise, milder kinds of fault, lighter messages, earlier visits, shorter faults,
// and last any smaller number in a message.
using Complexity = std::array<absl::uint128, 8>;

Complexity ComplexityOf(const Plan& plan);

// Equal for plans that run alike.
std::uint64_t FingerprintOf(const Plan& plan);

}  // namespace detsim::internal

#endif  // DETSIM_SHRINK_SIMPLICITY_H_
