// What the clients do. These calls block.

#ifndef DETSIM_BACKFILL_OPERATOR_H_
#define DETSIM_BACKFILL_OPERATOR_H_

#include <cstdint>

#include "absl/status/status.h"
#include "cluster.h"
#include "detsim/env.h"
#include "detsim/scenarios/goals.h"
#include "detsim/workload.h"
#include "replies.h"

namespace detsim::backfill {

// Sends `op` to its server, once, and has `replies` judge the answer unless that is null. `id`
// makes its item's value or its index's id unique.
absl::Status Perform(Env& env, Replies* replies, std::uint32_t id, const Op& op);
void PerformWorkload(Env& env, Replies& replies, const Workload& workload);

// The final client. It starts the worker for every account that `goals` assume, and waits for
// them. Then it reads every index, and writes and reads an item.
void Audit(Sim& sim, Env& env, Replies& replies, const cassandra::Storage& storage,
           const Goals& goals);
// For after Audit. If the workload has added or deleted indexes, shows that this still works.
void AuditIndexChanges(Sim& sim, Env& env, Replies& replies, const Workload& workload,
                       const Goals& goals);

}  // namespace detsim::backfill

#endif  // DETSIM_BACKFILL_OPERATOR_H_
