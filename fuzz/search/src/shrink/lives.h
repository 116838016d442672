#ifndef DETSIM_SHRINK_LIVES_H_
#define DETSIM_SHRINK_LIVES_H_

#include "shrink/session.h"

namespace detsim::internal {

// A pass of the shrinker. A task's path starts with its node's life, so removing a crash alone
// strands the deviations of all later lives. This removes whole lives, and renumbers the rest.
void RemoveLives(ShrinkSession& session);

}  // namespace detsim::internal

#endif  // DETSIM_SHRINK_LIVES_H_
