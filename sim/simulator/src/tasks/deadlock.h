// Failures of progress, and their reports of who waits for what.

#ifndef DETSIM_TASKS_DEADLOCK_H_
#define DETSIM_TASKS_DEADLOCK_H_

#include "tasks/task_state.h"

namespace detsim::internal {

class World;

// `task` has just begun to wait for another. A cycle is a deadlock even while timers still tick.
void FailOnWaitCycle(World& world, const TaskState& task);

// Nothing is left to happen, but a client has not returned.
void FailOnStandstill(World& world);

void FailOnStepLimit(World& world, const TaskState& next);

}  // namespace detsim::internal

#endif  // DETSIM_TASKS_DEADLOCK_H_
