// Probabilistic concurrency testing (Burckhardt, Kothari, Musuvathi and Nagarakatte, ASPLOS 2010):
// tasks have random priorities, the highest ready one runs, and at a few random change points the
// running task drops below all others.
//
// Departures from the paper. A run's length is not known beforehand, so each run guesses it, and
// draws its own depth. And with latency, few tasks are ever ready together, so priority alone would
// reorder little: a change point among the decisions also holds that task or its message up in
// time, which is what falling behind everyone else means in a cluster.

#include <algorithm>
#include <vector>

#include "decide/fault_mix.h"
#include "decide/outcomes.h"
#include "decide/priority.h"
#include "detsim/internal/decide/seeded.h"

namespace detsim::internal {
namespace {

// A few random positions among the first so many events.
class ChangePoints {
 public:
  ChangePoints(Rng& rng, std::int64_t max_points, std::int64_t min_span, std::int64_t max_span) {
    const std::int64_t span = rng.LogUniform(min_span, max_span);
    points_.resize(rng.Between(1, max_points));
    for (std::int64_t& point : points_) point = rng.Between(1, span);
  }

  // Counts an event.
  bool Reached() { return std::ranges::count(points_, ++events_) > 0; }

 private:
  std::vector<std::int64_t> points_;
  std::int64_t events_ = 0;
};

class PctStrategy final : public Decider {
 public:
  explicit PctStrategy(std::uint64_t seed)
      : rng_(seed, "pct"),
        salt_(rng_.Next()),
        among_picks_(rng_, /*max_points=*/3, /*min_span=*/4, /*max_span=*/1024),
        among_decisions_(rng_, /*max_points=*/8, /*min_span=*/64, /*max_span=*/2048),
        faults_(seed) {}

  Outcome Decide(const Decision& decision) override {
    if ((decision.allowed & kHoldKinds) == 0 || !among_decisions_.Reached()) {
      return faults_.Decide(decision);
    }
    Demote(decision.action.task);
    return HoldUp(decision, rng_);
  }

  std::size_t Pick(std::span<const Action* const> ready) override {
    const auto priority_of = [this](const Action& action) { return PriorityOf(action.task); };
    std::size_t best = HighestPriority(ready, priority_of);
    // The second reason keeps a task that spins from starving the one that it waits for.
    if (among_picks_.Reached() || (ready[best]->task == last_ && ++streak_ > kMaxStreak)) {
      Demote(ready[best]->task);
      best = HighestPriority(ready, priority_of);
    }
    if (ready[best]->task != last_) streak_ = 0;
    last_ = ready[best]->task;
    return best;
  }

 private:
  static constexpr int kMaxStreak = 256;
  static constexpr std::size_t kMaxDemoted = 64;

  void Demote(std::uint64_t task) {
    std::erase(demoted_, task);
    demoted_.insert(demoted_.begin(), task);
    if (demoted_.size() > kMaxDemoted) demoted_.pop_back();
  }

  std::uint64_t PriorityOf(std::uint64_t task) const {
    const auto found = std::ranges::find(demoted_, task);
    return found != demoted_.end() ? found - demoted_.begin() : Mix(salt_, task) | kMaxDemoted;
  }

  Rng rng_;
  const std::uint64_t salt_;
  ChangePoints among_picks_;
  ChangePoints among_decisions_;
  FaultMix faults_;
  std::vector<std::uint64_t> demoted_;  // The lowest first.
  std::uint64_t last_ = 0;
  int streak_ = 0;
};

}  // namespace

std::unique_ptr<Decider> MakePct(std::uint64_t seed) { return std::make_unique<PctStrategy>(seed); }

}  // namespace detsim::internal
