// The invariants. They see stored rows, messages, logs and what the nodes have repaired.

#ifndef DETSIM_REPAIR_CHECKS_H_
#define DETSIM_REPAIR_CHECKS_H_

#include <functional>

#include "cluster.h"
#include "detsim/sim.h"

namespace detsim::repair {

inline constexpr char kRowsReadable[] = "rows-readable";
inline constexpr char kNoRefusedTransition[] = "no-refused-transition";
inline constexpr char kDoneWasRepaired[] = "done-was-repaired";
inline constexpr char kSuccessIsKept[] = "success-is-kept";
inline constexpr char kRunFinishes[] = "run-finishes";
inline constexpr char kUpgradeHeals[] = "upgrade-heals";

// Every stored segment meets the preconditions.
void CheckRowsReadable(Sim& sim, Cluster& cluster);

// Reaper never logs a precondition error.
void CheckNoRefusedTransition(Sim& sim);

// A DONE segment has been repaired by a node, or had nothing to repair.
void CheckDoneWasRepaired(Sim& sim, Cluster& cluster);

// Once a listener is through with its repair's SUCCESS, the segment is not triggered again.
//
// A success cannot be kept unless it is stored, and a node cannot fence off a trigger. So this
// assumes that the run is never paused, that no lease on the segment expires, and that the
// attempt had not already warned that it gave up on a call, its lease or its wait.
void CheckSuccessIsKept(Sim& sim, Cluster& cluster);

// Once faults stop, every RUNNING run becomes DONE without a restart, unless it is `excused`.
void CheckRunFinishes(Sim& sim, Cluster& cluster, std::function<bool(RunId)> excused = nullptr);

// After the upgrade every row becomes readable, and no valid row with both times changes.
//
// No migration can mend a row that is spoilt after it has run. So this leaves out rows on which a
// write of the old Reaper lands after the upgrade, and returns a test for runs blocked by one.
std::function<bool(RunId)> CheckUpgradeHeals(Sim& sim, Cluster& cluster);

}  // namespace detsim::repair

#endif  // DETSIM_REPAIR_CHECKS_H_
