// Clearing up what failed, late and abandoned work leaves in an account's keyspace.

#ifndef DETSIM_BACKFILL_SWEEP_H_
#define DETSIM_BACKFILL_SWEEP_H_

#include <string_view>

#include "absl/status/status.h"
#include "context.h"
#include "queue.h"

namespace detsim::backfill {

// Releases the holds of indexes that are not being built, and drops the data tables that no index
// uses or ever will.
absl::Status SweepKeyspace(const Context& context, Queue& queue, std::string_view account);

}  // namespace detsim::backfill

#endif  // DETSIM_BACKFILL_SWEEP_H_
