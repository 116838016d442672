// Who holds which lock, and what that adds to the report and the identity of a deadlock.

#ifndef DETSIM_POSIX_CORE_DEADLOCKS_H_
#define DETSIM_POSIX_CORE_DEADLOCKS_H_

#include <string>

#include "core/call_stacks.h"
#include "detsim/internal/cluster/engine.h"

namespace detsim::internal::posix {

class Layer;
class Thread;

struct HeldLock {
  const void* address = nullptr;
  const CallStack* taken_at = nullptr;
  bool is_shared = false;
};

// Takes the lock off the list of its holder, who is usually `thread`. Empty if it has none.
HeldLock ForgetHeldLock(Thread& thread, const void* address);

// Null if the task is not a thread's.
Thread* ThreadOfTask(const Layer& layer, TaskId task);

// As Scheduler::Hooks::describe_task: the thread's callers, and where it took each of its locks.
std::string DescribeWaitingThread(const Layer& layer, const TaskState& task);

// As Scheduler::Hooks::qualify_place: " via PLACE, PLACE", or nothing if the task's own place says
// all. These are the calls that tell bugs apart when their waits are in one function:
//
// - In a cycle, each thread's, from its wait out to the function that also took the lock which the
//   thread holds. If that is the same path in all of them, it goes on to where they part.
// - Otherwise the nearest callers of the wait at which the chain of waits ends or, if that is for a
//   lock, of the call that took the lock.
std::string QualifyPlaceOfWait(const Layer& layer, const TaskState& task);

}  // namespace detsim::internal::posix

#endif  // DETSIM_POSIX_CORE_DEADLOCKS_H_
