#ifndef DETSIM_SHRINK_SIMPLICITY_H_
#define DETSIM_SHRINK_SIMPLICITY_H_

#include <compare>
#include <cstdint>

#include "detsim/internal/decide/execute.h"
#include "detsim/internal/hash.h"

namespace detsim::internal {

// The strict order of "simpler", which makes shrinking end. The first field that differs decides,
// so a pass may make later fields worse to improve an earlier one.
struct Complexity {
  std::uint64_t deviations = 0;  // Each is a cause that the reader must follow.
  std::uint64_t operations = 0;
  std::uint64_t noise_streams = 0;
  std::uint64_t severity = 0;  // One lost message is easier to follow than a partition.
  Uint128 coarse_weight = 0;   // Of the workload's messages.
  std::uint64_t visits = 0;    // Earlier faults make a shorter trace.
  std::uint64_t amounts = 0;   // The shortest fault shows which timeout it must outlast.
  Uint128 fine_weight = 0;     // Last, since a number at the failure's edge leaves no slack.

  std::strong_ordering operator<=>(const Complexity&) const = default;
};

inline const KindTraits& TraitsOf(const proto::Deviation& deviation) {
  return TraitsOf(static_cast<Kind>(deviation.kind()));
}

Complexity ComplexityOf(const Plan& plan);

// Equal for plans that run alike.
std::uint64_t FingerprintOf(const Plan& plan);

}  // namespace detsim::internal

#endif  // DETSIM_SHRINK_SIMPLICITY_H_
