#ifndef DETSIM_ONLINE_INDEX_BUILDER_H_
#define DETSIM_ONLINE_INDEX_BUILDER_H_

#include "context.h"

namespace detsim::online_index {

// Runs a view builder for each of this node's shards, until the calling task is interrupted.
void RunBuilders(const Context& context);

}  // namespace detsim::online_index

#endif  // DETSIM_ONLINE_INDEX_BUILDER_H_
