// The invariants. They see stored rows, requests, replies and log lines.

#ifndef DETSIM_BACKFILL_CHECKS_H_
#define DETSIM_BACKFILL_CHECKS_H_

#include "detsim/cassandra/storage.h"
#include "detsim/scenarios/goals.h"
#include "detsim/sim.h"
#include "replies.h"

namespace detsim::backfill {

inline constexpr char kTenantIsolation[] = "tenant-isolation";
inline constexpr char kScopeRespected[] = "scope-respected";
inline constexpr char kStopIsFinal[] = "stop-is-final";
inline constexpr char kSingleBuilder[] = "single-builder";
inline constexpr char kActiveIsComplete[] = "active-is-complete";

// Add them once the starting data is loaded. Every client must then report to the result.
Replies& AddSafetyChecks(Sim& sim, cassandra::Storage& storage);

// steps-followed: what each statement must carry, and what must have come before it.
void CheckSteps(Sim& sim, cassandra::Storage& storage);
// steps-followed, for a run without faults: work is done when it should be, and no sooner.
void CheckTiming(Sim& sim, cassandra::Storage& storage);

inline constexpr char kEventuallyActive[] = "eventually-active";
inline constexpr char kHoldsClear[] = "holds-clear";
inline constexpr char kIndexConverges[] = "index-converges";
inline constexpr char kTablesClear[] = "tables-clear";

// They assume that in the end a recovery worker serves every account. `work` is the time that the
// run's builds and queues can take without any fault.
Goals LivenessGoals(const cassandra::Storage& storage, Duration work = {});

}  // namespace detsim::backfill

#endif  // DETSIM_BACKFILL_CHECKS_H_
