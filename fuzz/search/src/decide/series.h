#ifndef DETSIM_DECIDE_SERIES_H_
#define DETSIM_DECIDE_SERIES_H_

#include <cstdint>
#include <span>

#include "decide/history.h"
#include "decide/outcomes.h"
#include "detsim/internal/decide/rng.h"
#include "detsim/internal/decider.h"

namespace detsim::internal {

// Where a series strikes.
enum class Placement {
  kUniform,
  kIdleSites,   // By the time since the site's last visit, which spares heartbeats and pollers.
  kRareSites,   // Each site gets about as many strikes, however often it is visited.
  kHotSites,    // As kIdleSites, at a quarter of them.
  kFewSites,    // Most visits of one site in sixteen.
  kVictim,      // Mostly the node that another fault has just struck.
  kAfterState,  // Mostly just after a noted state. As kIdleSites in a run that notes none.
};

// Whose decisions get most of the strikes. Requests come from whoever has the initiative.
enum class Focus { kAll, kRequests, kReplies, kSteps };

// Faults that do similar harm. A series draws one entry from each list, and keeps to it.
struct Family {
  const char* name;
  KindSet kinds;
  Probability share;                     // Of the runs that may have it.
  std::span<const KindSet> favourites;   // If none of one is offered, all kinds stand in.
  std::span<const std::uint32_t> rates;  // One decision in so many, before placement.
  std::span<const Placement> placements;
  std::span<const Focus> focuses;
  std::span<const Length> lengths;
};

// One run's faults of one family. A run has several series, each with odds of its own, so allowing
// one more kind of fault takes nothing from the others.
//
// A series fades: its odds halve after every so many strikes. A long run thus gets faults at every
// scale of time, and clients that retry for ever get through in the end.
class Series {
 public:
  // `offered` must hold one of the family's kinds.
  Series(std::uint64_t seed, const Family& family, KindSet offered);

  // `history` has noted the decision.
  Outcome Decide(const Decision& decision, const RunHistory& history) {
    if ((decision.allowed & kinds_) == 0 || decision.now < rest_until_) return {};
    return rng_.Chance(OddsAt(decision, history)) ? Strike(decision) : Outcome{};
  }

 private:
  // How long the series waits after it has begun an outage.
  enum class Rest {
    kNone,
    kReaction,  // So that the next one meets the system as it reacts.
    kOverlap,   // Until some time before it ends.
    kRecovery,  // Until some time after.
  };

  // The factor for the rate, in which kCertain is 1.
  std::uint64_t WeightAt(const Decision& decision, const RunHistory& history) const;
  Probability OddsAt(const Decision& decision, const RunHistory& history);
  std::int64_t DrawShape(std::int64_t drawn);
  std::int64_t DrawRest(std::int64_t length);
  Outcome Strike(const Decision& decision);

  Rng rng_;
  const std::uint64_t salt_ = rng_.Next();
  KindSet kinds_;
  Probability rate_;
  Placement placement_;
  Focus focus_;
  Length length_;
  Rest rest_;
  std::int64_t half_life_;  // In strikes.
  // The least odds for each tempo that passes, so that a quiet system has outages too.
  Probability least_rate_;
  Probability restarts_at_once_;
  Probability begins_later_;
  Probability among_servers_;
  std::int64_t shape_;  // Of most partitions: a PartitionShape, or kFirstSeededShape for any other.
  const bool spares_clients_ = rng_.Chance(OneIn(2));
  const bool spares_reads_ = rng_.Chance(OneIn(2));

  std::int64_t strikes_ = 0;
  std::int64_t asked_at_ = 0;
  std::int64_t rest_until_ = 0;
  std::int64_t tempo_ = 0;        // One of the run's timeouts, or 0 while it has none.
  std::uint64_t magnitudes_ = 0;  // Of the timeouts that it was drawn from.
};

}  // namespace detsim::internal

#endif  // DETSIM_DECIDE_SERIES_H_
