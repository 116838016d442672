#ifndef DETSIM_DECIDE_OUTAGES_H_
#define DETSIM_DECIDE_OUTAGES_H_

#include <cstdint>

#include "absl/container/flat_hash_map.h"
#include "detsim/internal/decide/rng.h"
#include "detsim/internal/decider.h"

namespace detsim::internal {

// One run's series of outages, for bugs in failover and recovery. It keeps to one to three kinds,
// and rests after each strike, so that the next one meets the system as it reacts.
class Outages {
 public:
  // `offered` must hold an outage.
  Outages(std::uint64_t seed, KindSet offered);

  Outcome Decide(const Decision& decision);

  // The node has had another fault, as of its clock or its disk. Some runs couple outages to that.
  void NoteFault(std::uint64_t node);
  // As Decider::Reach. Some runs strike just after that.
  void NoteState(std::uint64_t state);

 private:
  enum class Placement {
    kUniform,
    kBySite,    // Each site gets about as many strikes, however often it is visited.
    kHotSites,  // As that, at a third of them.
  };
  // Whose decisions get most of the strikes. Requests come from whoever has the initiative.
  enum class Focus { kAll, kRequests, kReplies, kSteps };

  struct Visits {
    std::int64_t last;
    std::int64_t gap;  // Before the last instant with a visit.
  };

  // Notes a visit, and gives the time since the one before, as a share of the tempo.
  Probability Staleness(std::uint64_t site);
  Probability PlacedOdds(const Decision& decision);
  Probability OddsAt(const Decision& decision);
  Outcome DecideCompanion(const Decision& decision);

  Rng rng_;
  const std::uint64_t salt_ = rng_.Next();
  KindSet kinds_ = 0;
  Kind companion_ = Kind::kPlain;  // A fault of another kind, for the node that was just struck.
  Placement placement_;
  Focus focus_;
  std::uint64_t halvings_;  // Of all odds.
  const bool couples_ = rng_.Chance(OneIn(4));
  const bool follows_states_ = rng_.Chance(OneIn(3));

  std::int64_t now_ = 0;
  std::int64_t rest_until_ = 0;
  std::int64_t tempo_ = 0;        // One of the run's timeouts, or 0 while it has none.
  std::uint64_t magnitudes_ = 0;  // Of the timeouts that it was drawn from.
  std::uint64_t victim_ = 0;
  std::uint64_t just_struck_ = 0;
  bool has_states_ = false;
  Probability after_state_ = 0;  // Extra odds for the next few decisions.
  absl::flat_hash_map<std::uint64_t, Visits> visits_;
};

}  // namespace detsim::internal

#endif  // DETSIM_DECIDE_OUTAGES_H_
