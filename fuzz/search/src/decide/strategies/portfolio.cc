// The default: each seed draws its own mixture, because no single way of searching finds every kind
// of bug. Its parts are an order of tasks with a FaultMix, and on top of that a series of Outages,
// a Nemesis, and holds that last until something has happened. Their shares follow what the subject
// offers, which is known at its first decision.

#include <algorithm>
#include <limits>
#include <optional>
#include <utility>
#include <vector>

#include "decide/nemesis.h"
#include "decide/orders.h"
#include "decide/outages.h"
#include "decide/outcomes.h"
#include "decide/overtaking.h"
#include "detsim/internal/decide/seeded.h"

namespace detsim::internal {
namespace {

using MakeOrder = std::unique_ptr<Decider> (*)(std::uint64_t seed);

// In a cluster few tasks are ready together, so it favours the orders that also hold messages up.
constexpr MakeOrder kClusterOrders[] = {MakeConflict, MakeConflict, MakePct,      MakePct,
                                        MakePos,      MakePos,      MakeShuffled, MakeRanked};
constexpr MakeOrder kThreadOrders[] = {MakeGathered, MakeGathered, MakeGathered, MakeGathered,
                                       MakeGathered, MakeRanked,   MakeRanked,   MakeRanked,
                                       MakePos,      MakePos,      MakePos,      MakeConflict,
                                       MakeConflict, MakePct,      MakePct,      MakeShuffled};

// How long half of a run's delays and stalls last. The rest keep the length that was drawn.
enum class Holds { kDrawn, kNearTimeout, kUntilEvent, kDrawnThenUntilEvent };
constexpr Holds kHoldChoices[] = {Holds::kDrawn, Holds::kNearTimeout, Holds::kUntilEvent,
                                  Holds::kDrawnThenUntilEvent};

constexpr Probability kOutagesShare = OneIn(8) * 5;
// Calls that name their rows race on them, and outages stop the very activity that a race needs.
constexpr Probability kOutagesShareWithRows = OneIn(6);
constexpr Probability kNemesisShare = OneIn(8) * 7;
constexpr Probability kOutagesShareWithNemesis = OneIn(8);
constexpr Probability kExitsLastShare = OneIn(8) * 7;

bool NamesARow(const Decision& decision) {
  // By default a message's object is its receiver's hash plus a port.
  return decision.peer != 0 && !decision.is_reply && decision.action.object != 0 &&
         decision.action.object - decision.peer > std::numeric_limits<std::uint16_t>::max();
}

class Portfolio final : public Decider {
 public:
  explicit Portfolio(std::uint64_t seed)
      : seed_(seed), rng_(seed, "portfolio"), overtaking_(seed) {}

  Outcome Decide(const Decision& decision) override {
    if (!std::exchange(begun_, true)) Begin(decision.run);
    if (outages_ && outage_roll_ >= kOutagesShareWithRows && NamesARow(decision)) {
      outages_.reset();
      if (!nemesis_) mix_share_ = kCertain;
    }
    const bool watches = holds_ == Holds::kUntilEvent || holds_ == Holds::kDrawnThenUntilEvent;
    const std::uint64_t ends = watches ? overtaking_.Watch(decision) : 0;
    Outcome outcome = DecideFault(decision);
    if ((SetOf(outcome.kind) & kHoldKinds) != 0 && decision.action.object != kExiting &&
        rng_.Chance(OneIn(2))) {
      outcome = Retimed(outcome, decision);
    }
    outcome.ends = ends;
    return outcome;
  }

  std::size_t Pick(std::span<const Action* const> ready) override {
    const std::size_t picked = order_->Pick(ready);
    if (ready[picked]->object != kExiting || --exit_patience_ < 0) return picked;
    others_.assign(ready.begin(), ready.end());
    others_.erase(others_.begin() + static_cast<std::ptrdiff_t>(picked));
    const std::size_t other = others_.size() > 1 ? order_->Pick(others_) : 0;
    return other < picked ? other : other + 1;
  }

  void Reach(std::uint64_t feature) override {
    if (outages_) outages_->NoteState(feature);
  }

 private:
  void Begin(const RunTraits& run) {
    constexpr Probability kMixShares[] = {0, OneIn(4), OneIn(4), kCertain};
    const KindSet kinds = run.offered | run.aimed;
    if ((kinds & (KindsWith(KindTraits::kOnLink) | kOutageKinds)) != 0) {
      order_ = rng_.OneOf(kClusterOrders)(seed_);
    } else {
      // Stalls take the order of threads out of the strategy's hands, and matter only to timers.
      mix_share_ = rng_.Chance(OneIn(4)) ? 0 : kCertain;
      stalls_need_timer_ = !rng_.Chance(OneIn(4));
    }
    if (run.aimed != 0 && rng_.Chance(kNemesisShare)) nemesis_.emplace(seed_);
    if ((run.offered & kOutageKinds) != 0 &&
        outage_roll_ < (nemesis_ ? kOutagesShareWithNemesis : kOutagesShare)) {
      outages_.emplace(seed_, run.offered);
    }
    if (outages_ || nemesis_) mix_share_ = rng_.OneOf(kMixShares);
  }

  Outcome DecideFault(const Decision& decision) {
    // The other threads may be asleep.
    if (decision.action.object == kExiting && exit_patience_ > 0 && waits_at_exit_) {
      return HoldUp(decision, std::numeric_limits<std::int64_t>::max());
    }
    Outcome outcome = nemesis_ ? nemesis_->Decide(decision) : Outcome{};
    if (outcome.kind == Kind::kPlain && outages_) outcome = outages_->Decide(decision);
    if (outcome.kind != Kind::kPlain) return outcome;
    outcome = DecideByMix(decision);
    const bool weakens_node =
        (SetOf(outcome.kind) & ~kPervasiveKinds & ~SetOf(Kind::kPlain, Kind::kJitter)) != 0 ||
        outcome.kind == Kind::kClockJump;
    if (outages_ && weakens_node) outages_->NoteFault(decision.node);
    return outcome;
  }

  // Only faults of steps and messages are thinned. Any other kind of decision keeps its share.
  Outcome DecideByMix(const Decision& decision) {
    constexpr int kShortestTimerBits = 17;  // About 65 microseconds.
    const Outcome outcome = order_->Decide(decision);
    if ((SetOf(outcome.kind) & kPervasiveKinds) != 0) {
      const bool is_idle =
          stalls_need_timer_ && decision.run.timeout_magnitudes >> kShortestTimerBits == 0;
      return !is_idle && rng_.Chance(mix_share_) ? outcome : Outcome{};
    }
    // Faults at the first visits alone would be long past when an outage could show their harm.
    const KindSet kinds = decision.allowed & steady_kinds_ & ~SetOf(Kind::kJitter);
    if (outcome.kind != Kind::kPlain || !(outages_ || nemesis_) || kinds == 0 ||
        !rng_.Chance(OneIn(16))) {
      return outcome;
    }
    return DrawOutcome(rng_, DrawKind(rng_, kinds), decision);
  }

  Outcome Retimed(Outcome hold, const Decision& decision) {
    if (holds_ == Holds::kDrawn) return hold;
    if (holds_ != Holds::kNearTimeout) {
      return overtaking_.Hold(decision, hold.kind,
                              holds_ == Holds::kUntilEvent ? 0 : hold.amount / 4);
    }
    const std::int64_t timeout =
        DrawTimeout(rng_, decision.run, decision.limit[hold.kind], /*draws=*/1);
    return timeout != 0 ? HoldUp(decision, rng_.Between(timeout / 2, 2 * timeout)) : hold;
  }

  const std::uint64_t seed_;
  Rng rng_;
  std::unique_ptr<Decider> order_ = rng_.OneOf(kThreadOrders)(seed_);
  const Holds holds_ = rng_.OneOf(kHoldChoices);
  const std::uint64_t outage_roll_ = rng_.Below(kCertain);
  const KindSet steady_kinds_ = static_cast<KindSet>(rng_.Next()) & ~kPervasiveKinds;
  // For how many picks a process that would exit lets its other threads go first.
  std::int64_t exit_patience_ = rng_.Chance(kExitsLastShare) ? rng_.LogUniform(1024, 16384) : 0;
  const bool waits_at_exit_ = rng_.Chance(OneIn(4));

  bool begun_ = false;
  Probability mix_share_ = kCertain;
  bool stalls_need_timer_ = false;
  std::optional<Outages> outages_;
  std::optional<Nemesis> nemesis_;
  Overtaking overtaking_;
  std::vector<const Action*> others_;
};

}  // namespace

std::unique_ptr<Decider> MakePortfolio(std::uint64_t seed) {
  return std::make_unique<Portfolio>(seed);
}

}  // namespace detsim::internal
