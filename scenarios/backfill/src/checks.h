// The invariants. They see stored rows, requests and log lines.

#ifndef DETSIM_BACKFILL_CHECKS_H_
#define DETSIM_BACKFILL_CHECKS_H_

#include "detsim/cassandra/storage.h"
#include "detsim/sim.h"

namespace detsim::backfill {

inline constexpr char kTenantIsolation[] = "tenant-isolation";
inline constexpr char kScopeRespected[] = "scope-respected";
inline constexpr char kStopIsFinal[] = "stop-is-final";
inline constexpr char kSingleBuilder[] = "single-builder";
inline constexpr char kActiveIsComplete[] = "active-is-complete";

// Add them once the starting data is loaded.
void AddSafetyChecks(Sim& sim, cassandra::Storage& storage);

inline constexpr char kEventuallyActive[] = "eventually-active";
inline constexpr char kHoldsClear[] = "holds-clear";
inline constexpr char kIndexConverges[] = "index-converges";
inline constexpr char kTablesClear[] = "tables-clear";

// They assume that in the end a recovery worker serves every account.
void AddLivenessChecks(Sim& sim, const cassandra::Storage& storage);

}  // namespace detsim::backfill

#endif  // DETSIM_BACKFILL_CHECKS_H_
