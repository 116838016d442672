#include "decide/orders.h"

#include <optional>

#include "decide/fault_mix.h"
#include "decide/gathering.h"
#include "decide/priority.h"

namespace detsim::internal {
namespace {

class ShuffledOrder final : public Decider {
 public:
  explicit ShuffledOrder(std::uint64_t seed)
      : rng_(seed, "shuffled"), shuffle_(kCertain >> 2 * rng_.Below(4)), faults_(seed) {}

  Outcome Decide(const Decision& decision) override { return faults_.Decide(decision); }

  std::size_t Pick(std::span<const Action* const> ready) override {
    return rng_.Chance(shuffle_) ? rng_.Below(ready.size()) : 0;
  }

 private:
  Rng rng_;
  const Probability shuffle_;
  FaultMix faults_;
};

class RankedOrder final : public Decider {
 public:
  RankedOrder(std::uint64_t seed, bool gathers) : rng_(seed, "ranked"), faults_(seed) {
    if (gathers) gathering_.emplace(seed);
  }

  Outcome Decide(const Decision& decision) override { return faults_.Decide(decision); }

  std::size_t Pick(std::span<const Action* const> ready) override {
    if (const auto index = gathering_ ? gathering_->Pick(ready) : std::nullopt) return *index;
    // New ranks now and then keep a task that spins from starving the one that it waits for.
    if (--picks_left_ < 0) {
      salt_ = rng_.Next();
      picks_left_ = rng_.LogUniform(256, 8192);
    }
    const std::uint64_t draw = rng_.Next();
    return HighestPriority(ready, [&](const Action& action) {
      const std::uint64_t rank =
          action.object == kYielding ? draw ^ action.task : salt_ ^ KindOf(action);
      return Scramble(rank) << 32 | Scramble(draw + action.task) >> 32;
    });
  }

 private:
  Rng rng_;
  FaultMix faults_;
  std::optional<Gathering> gathering_;
  std::uint64_t salt_ = 0;
  std::int64_t picks_left_ = 0;
};

}  // namespace

std::unique_ptr<Decider> MakeShuffled(std::uint64_t seed) {
  return std::make_unique<ShuffledOrder>(seed);
}

std::unique_ptr<Decider> MakeRanked(std::uint64_t seed) {
  return std::make_unique<RankedOrder>(seed, /*gathers=*/false);
}

std::unique_ptr<Decider> MakeGathered(std::uint64_t seed) {
  return std::make_unique<RankedOrder>(seed, /*gathers=*/true);
}

}  // namespace detsim::internal
