// The families of faults that the default strikes in series. A value that is listed twice is twice
// as likely. The lists come from drawing each entry at random on the tuning systems, and moving its
// share towards its share among the runs that found a bug, with each bug counting alike.

#ifndef DETSIM_DECIDE_FAMILIES_H_
#define DETSIM_DECIDE_FAMILIES_H_

#include <span>

#include "decide/series.h"

namespace detsim::internal {

// Every allowed kind, often: for bugs in failover, recovery and retries.
std::span<const Family> StormFamilies();

// A few messages and tasks are late, and all nodes stay up: for races, which need the system to go
// on working around them.
std::span<const Family> RaceFamilies();

}  // namespace detsim::internal

#endif  // DETSIM_DECIDE_FAMILIES_H_
