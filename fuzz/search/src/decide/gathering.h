#ifndef DETSIM_DECIDE_GATHERING_H_
#define DETSIM_DECIDE_GATHERING_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "absl/container/flat_hash_map.h"
#include "detsim/internal/decide/rng.h"
#include "detsim/internal/decider.h"

namespace detsim::internal {

// Brings threads together at the memory that they contend for.
//
// When every load and store is a step, most objects are one thread's own, and choosing some by hash
// stops threads at those: the first writers finish before the reader has been started. So this runs
// whatever conflicts with no other ready operation, the most familiar kind first. A loop that
// starts threads then runs to its end, and like threads move in step until all stand at a conflict.
class Gathering {
 public:
  explicit Gathering(std::uint64_t seed) : rng_(seed, "gathering") {}

  // Whether the run's loads and stores are steps.
  bool met_memory() const { return met_memory_; }

  // Nothing where the caller should choose: until the first memory access, and for the stretch of
  // picks between two gatherings.
  std::optional<std::size_t> Pick(std::span<const Action* const> ready);

 private:
  std::optional<std::size_t> MostFamiliarWithoutConflict(std::span<const Action* const> ready);

  Rng rng_;
  bool met_memory_ = false;
  std::int64_t resting_ = 0;
  int streak_ = 0;
  // By kind of operation. Two kinds that shared a count would hide a race from every seed.
  absl::flat_hash_map<std::uint64_t, std::uint32_t> times_picked_;
};

}  // namespace detsim::internal

#endif  // DETSIM_DECIDE_GATHERING_H_
