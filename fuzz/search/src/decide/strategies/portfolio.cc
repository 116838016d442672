// The default: each seed draws its own mixture, because no single way of searching finds every kind
// of bug. Its parts are an order of tasks with a FaultMix, and on top of that a Series for each of
// some families of faults, a Nemesis, and holds that last until something has happened. Their
// shares follow what the subject offers, which is known at its first decision.

#include <algorithm>
#include <limits>
#include <optional>
#include <utility>
#include <vector>

#include "decide/families.h"
#include "decide/history.h"
#include "decide/nemesis.h"
#include "decide/orders.h"
#include "decide/outcomes.h"
#include "decide/overtaking.h"
#include "decide/series.h"
#include "detsim/internal/decide/seeded.h"

namespace detsim::internal {
namespace {

using MakeOrder = std::unique_ptr<Decider> (*)(std::uint64_t seed);

// In a cluster few tasks are ready together, so it favours the orders that also hold messages up.
constexpr MakeOrder kClusterOrders[] = {MakeConflict, MakeConflict, MakePct,
                                        MakePct,      MakePos,      MakePos,
                                        MakeShuffled, MakeShuffled, MakeRanked};
constexpr MakeOrder kThreadOrders[] = {MakeGathered, MakeGathered, MakeGathered, MakeGathered,
                                       MakeGathered, MakeRanked,   MakeRanked,   MakeRanked,
                                       MakePos,      MakePos,      MakePos,      MakeConflict,
                                       MakeConflict, MakePct,      MakePct,      MakeShuffled};

// How long half of a run's delays and stalls last. The rest keep the length that was drawn.
enum class Holds { kDrawn, kNearTimeout, kUntilEvent, kDrawnThenUntilEvent };
constexpr Holds kHoldChoices[] = {Holds::kDrawn, Holds::kNearTimeout, Holds::kUntilEvent,
                                  Holds::kDrawnThenUntilEvent};

// Of every 16 runs of a cluster, how many have each set of families. The rest have no series.
struct Shares {
  std::uint64_t storm;
  std::uint64_t race;
};
constexpr Shares kUsualShares = {13, 2};
// Calls that name their rows race on them, and outages stop the very activity that a race needs.
constexpr Shares kSharesWithRows = {3, 4};
// Unless the rows are on disks that can lose power, for then their recovery is under test too.
constexpr Shares kSharesWithRowsOnDisk = {12, 2};
constexpr Shares kSharesWithNemesis = {8, 1};
constexpr Probability kNemesisShare = OneIn(8) * 7;
// Among the many holds of a storm, long ones would keep the cluster from healing.
constexpr int kMostRetimedInStorm = 4;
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
    if (history_ && !has_rows_ && NamesARow(decision)) {
      has_rows_ = true;
      const bool on_disk = (decision.run.offered & SetOf(Kind::kPowerLoss)) != 0;
      if (!nemesis_) ChooseSeries(on_disk ? kSharesWithRowsOnDisk : kSharesWithRows, decision.run);
    }
    const bool watches = holds_ == Holds::kUntilEvent || holds_ == Holds::kDrawnThenUntilEvent;
    const std::uint64_t ends = watches ? overtaking_.Watch(decision) : 0;
    Outcome outcome = DecideFault(decision);
    if ((SetOf(outcome.kind) & kHoldKinds) != 0 && decision.action.object != kExiting &&
        rng_.Chance(OneIn(2)) && (!is_storm_ || ++retimed_ <= kMostRetimedInStorm)) {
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
    if (history_) history_->NoteState(feature);
  }

 private:
  void Begin(const RunTraits& run) {
    if (run.aimed != 0 && rng_.Chance(kNemesisShare)) nemesis_.emplace(seed_);
    if (((run.offered | run.aimed) & (KindsWith(KindTraits::kOnLink) | kOutageKinds)) == 0) {
      // Stalls take the order of threads out of the strategy's hands, and matter only to timers.
      mix_share_ = rng_.Chance(OneIn(4)) ? 0 : kCertain;
      stalls_need_timer_ = !rng_.Chance(OneIn(4));
      return;
    }
    order_ = rng_.OneOf(kClusterOrders)(seed_);
    history_.emplace(seed_);
    // A calm start lets the system get far before its first fault.
    if (rng_.Chance(OneIn(4))) calm_decisions_ = rng_.LogUniform(16, 512);
    if (rng_.Chance(OneIn(32))) calm_decisions_ = rng_.LogUniform(512, 16384);
    ChooseSeries(nemesis_ ? kSharesWithNemesis : kUsualShares, run);
  }

  // A run that stays a storm draws the same series again.
  void ChooseSeries(const Shares& shares, const RunTraits& run) {
    constexpr Probability kMixShares[] = {0, OneIn(4), kCertain};
    Rng rng(seed_, "series");
    const std::uint64_t roll = rng.Below(16);
    is_storm_ = roll < shares.storm;
    loses_all_ = is_storm_ && rng.Chance(OneIn(8) * 5);
    series_.clear();
    if (roll < shares.storm + shares.race) {
      const KindSet offered = run.offered | SetOf(Kind::kChoice);
      for (const Family& family : is_storm_ ? StormFamilies() : RaceFamilies()) {
        if ((offered & family.kinds) != 0 && rng.Chance(family.share)) {
          series_.emplace_back(seed_, family, offered);
        }
      }
    }
    mix_share_ = series_.empty() && !nemesis_ ? kCertain : rng.OneOf(kMixShares);
  }

  Outcome DecideFault(const Decision& decision) {
    // The other threads may be asleep.
    if (decision.action.object == kExiting && exit_patience_ > 0 && waits_at_exit_) {
      return HoldUp(decision, std::numeric_limits<std::int64_t>::max());
    }
    if (loses_all_ && (decision.allowed & SetOf(Kind::kLostChange)) != 0) {
      return {Kind::kLostChange};
    }
    Outcome outcome = nemesis_ ? nemesis_->Decide(decision) : Outcome{};
    const bool has_series = history_ && !series_.empty() && --calm_decisions_ < 0;
    if (has_series) {
      history_->Note(decision);
      for (Series& series : series_) {
        if (outcome.kind == Kind::kPlain) outcome = series.Decide(decision, *history_);
      }
    }
    if (outcome.kind == Kind::kPlain) outcome = DecideByMix(decision);
    if (has_series) history_->NoteFault(decision, outcome);
    return outcome;
  }

  // Only faults of steps and messages are thinned. Any other kind of decision keeps its share.
  Outcome DecideByMix(const Decision& decision) {
    constexpr int kShortestTimerBits = 17;  // About 65 microseconds.
    const Outcome outcome = order_->Decide(decision);
    if ((SetOf(outcome.kind) & kPervasiveKinds) == 0) return outcome;
    const bool is_idle =
        stalls_need_timer_ && decision.run.timeout_magnitudes >> kShortestTimerBits == 0;
    return !is_idle && rng_.Chance(mix_share_) ? outcome : Outcome{};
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
  // For how many picks a process that would exit lets its other threads go first.
  std::int64_t exit_patience_ = rng_.Chance(kExitsLastShare) ? rng_.LogUniform(1024, 16384) : 0;
  const bool waits_at_exit_ = rng_.Chance(OneIn(4));

  bool begun_ = false;
  Probability mix_share_ = kCertain;
  bool stalls_need_timer_ = false;
  bool has_rows_ = false;
  bool is_storm_ = false;
  bool loses_all_ = false;  // Whether a power loss spares nothing that is unsynced.
  int retimed_ = 0;
  std::int64_t calm_decisions_ = 0;
  std::optional<RunHistory> history_;  // Only in a cluster.
  std::vector<Series> series_;
  std::optional<Nemesis> nemesis_;
  Overtaking overtaking_;
  std::vector<const Action*> others_;
};

}  // namespace

std::unique_ptr<Decider> MakePortfolio(std::uint64_t seed) {
  return std::make_unique<Portfolio>(seed);
}

}  // namespace detsim::internal
