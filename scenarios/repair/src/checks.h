// The invariants. They see stored rows, messages, what the nodes have repaired, and what the
// stand-ins' clients log. Of Reaper's own log they read only the errors, which excuse nothing.

#ifndef DETSIM_REPAIR_CHECKS_H_
#define DETSIM_REPAIR_CHECKS_H_

#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

#include "cluster.h"
#include "detsim/repair/gossip.h"
#include "detsim/sim.h"

namespace detsim::repair {

inline constexpr char kRowsReadable[] = "rows-readable";
inline constexpr char kNoRefusedTransition[] = "no-refused-transition";
inline constexpr char kDoneWasRepaired[] = "done-was-repaired";
inline constexpr char kSuccessIsKept[] = "success-is-kept";
inline constexpr char kLeaseIsHeld[] = "lease-is-held";
inline constexpr char kRowsPlausible[] = "rows-plausible";
inline constexpr char kRunIsComplete[] = "run-is-complete";
inline constexpr char kPauseIsRespected[] = "pause-is-respected";
inline constexpr char kReplicasAreIdle[] = "replicas-are-idle";
inline constexpr char kGossipFaithful[] = "gossip-faithful";
inline constexpr char kRunFinishes[] = "run-finishes";
inline constexpr char kUpgradeHeals[] = "upgrade-heals";

// Every stored segment meets the preconditions.
void CheckRowsReadable(Sim& sim, Cluster& cluster);

// Reaper never logs a precondition error.
void CheckNoRefusedTransition(Sim& sim);

// A DONE segment has been repaired by a node, or had nothing to repair.
void CheckDoneWasRepaired(Sim& sim, Cluster& cluster);

// A DONE segment has its times and its coordinator. Times are in order, and true within the clocks'
// error. Each attempt that is given up is counted.
void CheckRowsPlausible(Sim& sim, Cluster& cluster);

// A run becomes DONE only from RUNNING, once each of its segments has been DONE, and stays so.
void CheckRunIsComplete(Sim& sim, Cluster& cluster);

// success-is-kept: a DONE row never changes, and once a listener is through with its repair's
// SUCCESS the segment is not triggered again.
// lease-is-held: a Reaper triggers a repair only under its lease, and does not let that expire.
//
// A success cannot be kept unless it is stored, and a node cannot fence off a trigger.
// docs/systems/repair-timestamps.md lists the faults that therefore excuse a breach.
void CheckAttempts(Sim& sim, Cluster& cluster);
// The same for `fixed`, whose listener has no reason to give up when storage fails it.
void CheckAttemptsStrictly(Sim& sim, Cluster& cluster);

// steps-followed: the conditions and consistency of statements. In an upgrade it covers only the
// new Reaper.
void CheckSteps(Sim& sim, Cluster& cluster, bool after_upgrade = false);
// steps-followed, for a run without faults: pauses, cancellations and rests come when they should.
void CheckTiming(Sim& sim, Cluster& cluster);

// Prints a file of gossip that `seed` picks. It must read back as its endpoints or, if it has been
// damaged, be refused at the damaged line.
using GossipParser = absl::StatusOr<std::vector<Endpoint>> (*)(std::string_view bytes);
void CheckGossipFaithful(Sim& sim, std::uint32_t seed, GossipParser parse = ParseGossip);

// A paused run starts no repair but those that were already on their way.
void CheckPauseIsRespected(Sim& sim, Cluster& cluster);

// A repair is triggered on a replica, and only once every replica has said that it is idle.
void CheckReplicasAreIdle(Sim& sim, Cluster& cluster);

// Once faults stop, every run becomes DONE without a restart, unless it is `excused`.
void CheckRunFinishes(Sim& sim, Cluster& cluster, std::function<bool(RunId)> excused = nullptr);

// After the upgrade every row becomes readable, and every DONE one has both times. No valid row
// with both times changes, and the fix-up keeps the times that are valid.
//
// No migration can mend a row that is spoilt after it has run. So this leaves out rows on which a
// write of the old Reaper lands after the upgrade, and returns a test for runs blocked by one.
std::function<bool(RunId)> CheckUpgradeHeals(Sim& sim, Cluster& cluster);

}  // namespace detsim::repair

#endif  // DETSIM_REPAIR_CHECKS_H_
