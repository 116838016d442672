#include "core/lock_lives.h"

#include <string_view>
#include <vector>

#include "abi/lock_fields.h"
#include "core/modules.h"
#include "core/thread.h"

namespace detsim::internal::posix {
namespace {

template <class Lock>
bool BytesLookAlive(const void* address) {
  return LooksAlive(static_cast<const Lock*>(address));
}

const void* TopOfStack(const Thread& thread) { return thread.stack.data() + thread.stack.size(); }

const Thread* FirstWaiterOn(Thread& thread, const void* address) {
  const std::vector<TaskState*> waiters = thread.WaitersOn(address);
  return waiters.empty() ? nullptr : ThreadOfTask(thread.layer, waiters.front()->id);
}

[[noreturn]] void FailOnEndedLock(Thread& thread, const LockRef& lock, std::string_view how) {
  thread.Fail("use-after-destroy",
              Concat("'", thread.call.text(), "' by ", thread.FullName(), " at ",
                     PlaceOf(thread.site().where), " uses ", lock.noun, " ", how, "\n  The use is",
                     DescribeStack(thread.StackIfRecording())));
}

}  // namespace

LockRef RefTo(const pthread_mutex_t* mutex) {
  return {mutex, "a mutex", BytesLookAlive<pthread_mutex_t>};
}
LockRef RefTo(const pthread_cond_t* condition) {
  return {condition, "a condition variable", BytesLookAlive<pthread_cond_t>};
}
LockRef RefTo(const pthread_rwlock_t* lock) {
  return {lock, "a read-write lock", BytesLookAlive<pthread_rwlock_t>};
}
LockRef RefTo(const pthread_spinlock_t* lock) {
  return {const_cast<const int*>(lock), "a spin lock", nullptr};
}
LockRef RefTo(const pthread_barrier_t* barrier) { return {barrier, "a barrier", nullptr}; }
LockRef RefTo(const sem_t* semaphore) { return {semaphore, "a semaphore", nullptr}; }

void CheckLock(Thread& thread, const LockRef& lock) {
  thread.layer.heap.CheckUse(thread, lock.address);
  thread.process.lock_lives.Check(thread, lock);
}

void LockLives::AddStack(const Thread& thread) {
  ends_.erase(ends_.lower_bound(thread.stack.data()), ends_.lower_bound(TopOfStack(thread)));
  stacks_.insert_or_assign(TopOfStack(thread), Stack{&thread});
}

// Only for the locks that are known, since the memory may come to be used for something else.
void LockLives::EndStack(const Thread& thread) {
  const auto stack = stacks_.extract(TopOfStack(thread));
  for (const void* const address : stack.mapped().locks) {
    End& end = ends_[address];
    end.state = End::State::kStackIsGone;
    if (end.how.empty())
      end.how = Concat("on the stack of ", thread.FullName(), ", which has ended");
  }
}

void LockLives::Initialize(const void* address) {
  const auto end = ends_.find(address);
  if (end != ends_.end()) end->second.state = End::State::kInitializedAgain;
}

void LockLives::Destroy(Thread& thread, const LockRef& lock) {
  if (const Thread* const waiter = FirstWaiterOn(thread, lock.address)) {
    thread.Fail("use-after-destroy", Concat(thread.FullName(), " at ", PlaceOf(thread.site().where),
                                            " destroys ", lock.noun, " on which ",
                                            waiter->FullName(), " is waiting\n  The destruction is",
                                            DescribeStack(thread.StackIfRecording()),
                                            "\n  The wait is", DescribeStack(waiter->waiting_in)));
  }
  const std::string how = thread.engine.tracer.recording()
                              ? Concat("that was destroyed by ", thread.FullName(), " at ",
                                       PlaceOfCall(thread.Caller()), "\n  The destruction is",
                                       DescribeStack(thread.StackIfRecording()))
                              : "that was destroyed";
  ends_.insert_or_assign(lock.address,
                         End{End::State::kDestroyed, thread.engine.scheduler.steps(), how});
}

void LockLives::Check(Thread& thread, const LockRef& lock) {
  if (const auto found = ends_.find(lock.address); found != ends_.end()) {
    const End& end = found->second;
    const bool is_new = end.state == End::State::kInitializedAgain ||
                        (end.state == End::State::kDestroyed && lock.looks_alive != nullptr &&
                         lock.looks_alive(lock.address));
    // A call that began before the end was not meant for the next object at this address.
    if (!is_new || end.step > thread.call_began) FailOnEndedLock(thread, lock, end.how);
  }
  CheckOnStack(thread, lock);
}

void LockLives::CheckOnStack(Thread& thread, const LockRef& lock) {
  const auto stack = stacks_.upper_bound(lock.address);
  if (stack == stacks_.end() || !Contains(stack->second.owner->stack, lock.address)) return;
  const Thread& owner = *stack->second.owner;
  stack->second.locks.insert(lock.address);
  if (owner.HasLeft(lock.address)) {
    FailOnEndedLock(thread, lock,
                    Concat("of a function that ", owner.FullName(), " has returned from"));
  }
  if (lock.looks_alive != nullptr && !lock.looks_alive(lock.address)) {
    FailOnEndedLock(thread, lock,
                    Concat("where the stack of ", owner.FullName(),
                           " holds none: its life has ended, or it was never initialized"));
  }
}

}  // namespace detsim::internal::posix
