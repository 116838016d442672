#ifndef DETSIM_DECIDE_NEARBY_H_
#define DETSIM_DECIDE_NEARBY_H_

#include <cstdint>

#include "detsim/internal/decide/rng.h"
#include "detsim/internal/decider.h"

namespace detsim::internal {

// Makes another Decider's decisions with small changes: faults last a little longer or shorter, a
// few more messages and tasks are held up, and a few tasks trade places. It adds no other faults.
class NearbyDecider final : public Decider {
 public:
  NearbyDecider(Decider& base, std::uint64_t seed);

  Outcome Decide(const Decision& decision) override;
  std::size_t Pick(std::span<const Action* const> ready) override;

 private:
  Decider& base_;
  Rng rng_;
  const Probability stretch_;
  const Probability hold_;
  const Probability shuffle_;
};

}  // namespace detsim::internal

#endif  // DETSIM_DECIDE_NEARBY_H_
