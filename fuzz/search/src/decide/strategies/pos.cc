// Partial order sampling (Yuan, Yang and Gu, CAV 2018): every action has its own random priority,
// the highest ready one runs, and that gives fresh priorities to the actions it conflicts with.
// Actions that do not conflict then cannot make one another's orders rare.
//
// Departure from the paper. A message's arrival must be settled as it is sent, so its priority
// becomes a delay within a window that each run draws. Only messages that race, by following
// another task's message about the same object, take part.

#include <array>

#include "decide/fault_mix.h"
#include "decide/outcomes.h"
#include "decide/priority.h"
#include "detsim/internal/decide/seeded.h"

namespace detsim::internal {
namespace {

class PosStrategy final : public Decider {
 public:
  explicit PosStrategy(std::uint64_t seed)
      : rng_(seed, "pos"), salt_(rng_.Next()), window_shift_(rng_.Between(3, 16)), faults_(seed) {}

  Outcome Decide(const Decision& decision) override {
    const Outcome fault = faults_.Decide(decision);
    const Action& action = decision.action;
    if (fault.kind != Kind::kPlain || (decision.allowed & SetOf(Kind::kDelay)) == 0) return fault;
    Object& object = ObjectOf(action);
    const bool races = object.last_sender != action.task && (action.writes || object.written);
    object.last_sender = action.task;
    object.written = action.writes;
    if (!races || !rng_.Chance(OneIn(4))) return {};
    return HoldUp(decision, rng_.Between(0, decision.limit[Kind::kDelay] >> window_shift_));
  }

  std::size_t Pick(std::span<const Action* const> ready) override {
    const std::size_t best = HighestPriority(ready, [this](const Action& action) {
      return Scramble(Mix(salt_ + ObjectOf(action).version, action.key));
    });
    if (ready[best]->object != 0 && ready[best]->writes) ++ObjectOf(*ready[best]).version;
    return best;
  }

 private:
  struct Object {
    std::uint64_t last_sender = 0;
    std::uint32_t version = 0;
    bool written = false;
  };

  // Objects that collide are taken to conflict, which is harmless.
  Object& ObjectOf(const Action& action) {
    return objects_[Mix(action.object, 0) % objects_.size()];
  }

  Rng rng_;
  const std::uint64_t salt_;
  const std::int64_t window_shift_;
  FaultMix faults_;
  std::array<Object, 128> objects_{};
};

}  // namespace

std::unique_ptr<Decider> MakePos(std::uint64_t seed) { return std::make_unique<PosStrategy>(seed); }

}  // namespace detsim::internal
