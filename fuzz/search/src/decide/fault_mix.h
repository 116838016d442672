#ifndef DETSIM_DECIDE_FAULT_MIX_H_
#define DETSIM_DECIDE_FAULT_MIX_H_

#include <array>
#include <cstdint>

#include "detsim/internal/decide/rng.h"
#include "detsim/internal/decider.h"

namespace detsim::internal {

// One run's own choice of which faults strike, where and how often. Leaving kinds out finds bugs
// that a blend of everything hides (Groce et al., "Swarm Testing", ISSTA 2012).
class FaultMix {
 public:
  explicit FaultMix(std::uint64_t seed);

  Outcome Decide(const Decision& decision);

 private:
  enum class Placement {
    kHarmonic,  // A site's nth visit has probability c/n, so that pollers do not absorb the faults.
    kSlowHarmonic,  // Lower than harmonic at first, and slower to fall.
    kUniform,       // Every visit is as likely, so that late ones get faults too.
    kHotSites,      // A few sites fail again and again.
  };

  // What becomes of randomized timeouts.
  enum class Timing {
    kRandom,
    kTies,      // Many are nearly the shortest, so that rivals start together.
    kExtremes,  // Many are the shortest or the longest.
    kByNode,    // Each node always draws the same, so that the same one wins again.
  };

  bool IsHot(std::uint64_t site) const;
  bool DeviatesAt(std::uint64_t site, bool writes);
  Outcome DecideAftermath(const Decision& decision);
  Outcome DecideInCall(const Decision& decision, std::uint64_t site);
  Outcome DecideAtStart(const Decision& decision, KindSet kinds);
  Outcome DecideJitter(const Decision& decision);

  Rng rng_;
  std::uint64_t salt_;
  KindSet kinds_ = 0;
  Placement placement_;
  Timing timing_ = Timing::kRandom;
  Probability rate_;
  Probability outage_share_;
  std::int64_t calm_decisions_ = 0;
  std::int64_t power_lost_at_ = -1;
  Probability loss_rate_ = 0;
  // By a hash of role and site. Sites that collide share a count, which does no harm.
  std::array<std::uint16_t, 1024> visits_{};
};

}  // namespace detsim::internal

#endif  // DETSIM_DECIDE_FAULT_MIX_H_
