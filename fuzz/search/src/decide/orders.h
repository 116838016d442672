// Orders of tasks that the default mixes in, which are not strategies of their own. The faults of
// each come from a FaultMix.

#ifndef DETSIM_DECIDE_ORDERS_H_
#define DETSIM_DECIDE_ORDERS_H_

#include <cstdint>
#include <memory>

#include "detsim/internal/decider.h"

namespace detsim::internal {

// Picks tasks at random some of the time.
std::unique_ptr<Decider> MakeShuffled(std::uint64_t seed);

// Gives each kind of action a random rank that lasts. A task that comes to one of low rank waits
// there while the others run as far as they can, however many steps that takes.
std::unique_ptr<Decider> MakeRanked(std::uint64_t seed);

// As MakeRanked, among threads that a Gathering has brought to the memory that they contend for.
std::unique_ptr<Decider> MakeGathered(std::uint64_t seed);

}  // namespace detsim::internal

#endif  // DETSIM_DECIDE_ORDERS_H_
