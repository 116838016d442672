// The invariants of backfill-recovery. They see stored rows, requests and log lines.

#ifndef DETSIM_BACKFILL_CHECKS_H_
#define DETSIM_BACKFILL_CHECKS_H_

#include "detsim/cassandra/storage.h"
#include "detsim/sim.h"

namespace detsim::backfill {

// tenant-isolation, scope-respected, stop-is-final, single-builder and active-is-complete.
// Add them once the starting data is loaded.
void AddSafetyChecks(Sim& sim, cassandra::Storage& storage);

// eventually-active, holds-clear, index-converges and tables-clear. They assume that in the end a
// recovery worker serves every account.
void AddLivenessChecks(Sim& sim, const cassandra::Storage& storage);

}  // namespace detsim::backfill

#endif  // DETSIM_BACKFILL_CHECKS_H_
