// The default: each seed picks its own strategy, because no single one finds every kind of bug.

#include "decide/fault_mix.h"
#include "detsim/internal/decide/seeded.h"

namespace detsim::internal {
namespace {

// A FaultMix alone, with tasks picked at random some of the time.
class SwarmStrategy final : public Decider {
 public:
  explicit SwarmStrategy(std::uint64_t seed)
      : rng_(seed, "swarm"), shuffle_(kCertain >> 2 * rng_.Below(4)), faults_(seed) {}

  Outcome Decide(const Decision& decision) override { return faults_.Decide(decision); }

  std::size_t Pick(std::span<const Action* const> ready) override {
    return rng_.Chance(shuffle_) ? rng_.Below(ready.size()) : 0;
  }

 private:
  Rng rng_;
  const Probability shuffle_;
  FaultMix faults_;
};

}  // namespace

std::unique_ptr<Decider> MakePortfolio(std::uint64_t seed) {
  const std::uint64_t roll = Rng(seed, "portfolio").Below(8);
  if (roll < 5) return std::make_unique<SwarmStrategy>(seed);
  if (roll < 6) return MakeConflict(seed);
  return roll < 7 ? MakePct(seed) : MakePos(seed);
}

}  // namespace detsim::internal
