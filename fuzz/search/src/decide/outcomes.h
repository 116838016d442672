// Draws the size of a fault, once its kind is settled.

#ifndef DETSIM_DECIDE_OUTCOMES_H_
#define DETSIM_DECIDE_OUTCOMES_H_

#include <cstdint>

#include "detsim/internal/decide/rng.h"
#include "detsim/internal/decider.h"

namespace detsim::internal {

inline constexpr KindSet kHoldKinds = KindsWith(KindTraits::kHolds);
inline constexpr KindSet kOutageKinds = KindsWith(KindTraits::kOutage);
// Those that are decided at every step or message. The rest are asked for at sites of their own.
inline constexpr KindSet kPervasiveKinds =
    KindsWith(KindTraits::kAtStep) | KindsWith(KindTraits::kOnLink);
// Their amounts name an alternative or a task, so there is no such thing as a little more.
inline constexpr KindSet kSelections = SetOf(Kind::kChoice, Kind::kReorder);

// Lengths are log-uniform within the decision's limits.
Outcome DrawOutcome(Rng& rng, Kind kind, const Decision& decision);

// How long a fault lasts, by what the run has shown of its own pace. "Timeout" is one of its longer
// ones, such as an election's, and "any timeout" is as often a short one.
enum class Length {
  kAny,             // Log-uniform.
  kInstant,         // Over before a message has arrived.
  kFewLatencies,    // Reorders messages, and no timeout notices.
  kNearAnyTimeout,  // Half to twice as long, so that it ends as the system reacts.
  kNearTimeout,
  kPastTimeout,     // One to four times as long.
  kFarPastTimeout,  // Two to eight times.
  kUpToTimeouts,    // From a latency to four timeouts.
};

// Within the decision's limits. A length that needs a timeout is kAny until the run has set one.
Outcome DrawOutcome(Rng& rng, Kind kind, const Decision& decision, Length length);

// How long after its decision an outage begins, if not at once: while its messages are under way.
std::int64_t DrawOnset(Rng& rng, const RunTraits& run);

// One of the timeouts that the run has set, between a round trip and `limit`, or 0 if there is
// none. Each magnitude is as likely, and it is the longest of so many `draws`.
std::int64_t DrawTimeout(Rng& rng, const RunTraits& run, std::int64_t limit, int draws);

// As DrawOutcome, but most outlast one of the run's timeouts, so that the system notices them. A
// third of restarts come at once, so that it does not.
Outcome DrawOutage(Rng& rng, Kind kind, const Decision& decision);

// One of `kinds`, which must not be empty.
Kind DrawKind(Rng& rng, KindSet kinds);

// Holds the decision's message or task up by at most `length`. Plain where neither is allowed.
Outcome HoldUp(const Decision& decision, std::int64_t length);
// Holds it up by a random length, favouring the three and a half decades below a quarter of the
// limit, where a system's timers tend to lie: much shorter holds add little to the latency's noise.
Outcome HoldUp(const Decision& decision, Rng& rng);

}  // namespace detsim::internal

#endif  // DETSIM_DECIDE_OUTCOMES_H_
