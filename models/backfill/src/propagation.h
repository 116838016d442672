#ifndef DETSIM_BACKFILL_PROPAGATION_H_
#define DETSIM_BACKFILL_PROPAGATION_H_

#include <cstdint>

#include "context.h"
#include "queue.h"

namespace detsim::backfill {

// Applies one partition of every account's queue, until interrupted.
void RunPropagationWorker(const Context& context, Queue& queue, std::uint32_t partition);

}  // namespace detsim::backfill

#endif  // DETSIM_BACKFILL_PROPAGATION_H_
