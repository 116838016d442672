// What the clients do. These calls block.

#ifndef DETSIM_BACKFILL_OPERATOR_H_
#define DETSIM_BACKFILL_OPERATOR_H_

#include <cstdint>

#include "absl/status/status.h"
#include "cluster.h"
#include "detsim/env.h"
#include "detsim/workload.h"

namespace detsim::backfill {

// Sends `op` to its server, once. `id` makes its item's value or its index's id unique.
absl::Status Perform(Env& env, std::uint32_t id, const Op& op);
void PerformWorkload(Env& env, const Workload& workload);

// The liveness checks assume a worker for every account.
void StartUnscopedWorker(Env& env);

}  // namespace detsim::backfill

#endif  // DETSIM_BACKFILL_OPERATOR_H_
