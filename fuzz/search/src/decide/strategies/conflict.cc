// Picks a few objects (locks, rows, endpoints) and reorders just the operations on them, after
// SURW (Zhao, Wolff, Mathur and Roychoudhury, ASPLOS 2025) and RFF (Wolff et al., ASPLOS 2024).
// Strategies that choose among tasks lose one reader among a hundred identical writers; this one
// lets all tasks gather at a chosen object, and then chooses among kinds of operation.
//
// Departures from the papers. There is no profiling run and no feedback between runs, so objects
// are chosen by their hash, and operations are weighted by kind, not by counts of those to come.
// Messages about a chosen object, and tasks that wait for one, are held up in time.

#include <array>

#include "decide/fault_mix.h"
#include "decide/gathering.h"
#include "decide/outcomes.h"
#include "decide/priority.h"
#include "detsim/internal/decide/seeded.h"

namespace detsim::internal {
namespace {

class ConflictStrategy final : public Decider {
 public:
  explicit ConflictStrategy(std::uint64_t seed)
      : rng_(seed, "conflict"),
        salt_(rng_.Next()),
        chosen_share_(kCertain >> rng_.Below(4)),
        hold_rate_(static_cast<Probability>(rng_.LogUniform(OneIn(32), OneIn(4)))),
        faults_(seed),
        gathering_(seed) {}

  Outcome Decide(const Decision& decision) override {
    const Action& action = decision.action;
    if (IsChosen(action) && (decision.allowed & kHoldKinds) != 0) {
      std::uint32_t& visits = visits_[Mix(action.object, KindOf(action)) % visits_.size()];
      if (rng_.Chance(hold_rate_ / ++visits)) return HoldUp(decision, rng_);
    }
    return faults_.Decide(decision);
  }

  std::size_t Pick(std::span<const Action* const> ready) override {
    if (gathers_) {
      if (const auto index = gathering_.Pick(ready)) return *index;
      if (gathering_.met_memory() && at_any_object_) return PickByKind(ready, rng_.Next());
    }
    // Other operations go first, but not for ever: one of them may be spinning.
    if (++postponements_ < kMaxPostponements) {
      for (std::size_t i = 0; i < ready.size(); ++i) {
        if (!IsChosen(*ready[i])) return i;
      }
    }
    postponements_ = 0;
    return PickByKind(ready, rng_.Next());
  }

 private:
  static constexpr int kMaxPostponements = 2048;

  bool IsChosen(const Action& action) const {
    return action.object > kExiting && Scramble(salt_ ^ action.object) >> 48 < chosen_share_;
  }

  Rng rng_;
  const std::uint64_t salt_;
  const Probability chosen_share_;
  const Probability hold_rate_;
  const bool gathers_ = !rng_.Chance(OneIn(4));
  const bool at_any_object_ = !rng_.Chance(OneIn(4));  // Once it has gathered.
  FaultMix faults_;
  Gathering gathering_;
  std::array<std::uint32_t, 256> visits_{};
  int postponements_ = 0;
};

}  // namespace

std::unique_ptr<Decider> MakeConflict(std::uint64_t seed) {
  return std::make_unique<ConflictStrategy>(seed);
}

}  // namespace detsim::internal
