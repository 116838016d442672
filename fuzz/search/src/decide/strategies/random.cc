// The baseline: any ready task is as likely to run as any other, and every decision deviates with
// the same probability, in any of the ways allowed there.

#include "decide/outcomes.h"
#include "detsim/internal/decide/seeded.h"

namespace detsim::internal {
namespace {

class RandomStrategy final : public Decider {
 public:
  RandomStrategy(std::uint64_t seed, Probability fault_rate)
      : rng_(seed, "random"), rate_(fault_rate) {}

  Outcome Decide(const Decision& decision) override {
    if (!rng_.Chance(rate_)) return {};
    return DrawOutcome(rng_, DrawKind(rng_, decision.allowed), decision);
  }

  std::size_t Pick(std::span<const Action* const> ready) override {
    return rng_.Below(ready.size());
  }

 private:
  Rng rng_;
  const Probability rate_;
};

}  // namespace

std::unique_ptr<Decider> MakeRandomAtRate(std::uint64_t seed, Probability fault_rate) {
  return std::make_unique<RandomStrategy>(seed, fault_rate);
}

std::unique_ptr<Decider> MakeRandom(std::uint64_t seed) {
  constexpr Probability kFaultRate = OneIn(50);
  return MakeRandomAtRate(seed, kFaultRate);
}

}  // namespace detsim::internal
