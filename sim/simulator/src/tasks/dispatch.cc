// The part of the scheduler that decides what happens next.

#include <algorithm>
#include <atomic>
#include <bit>
#include <cassert>
#include <csignal>

#include "detsim/internal/tasks/scheduler.h"

namespace detsim::internal {

void Scheduler::SetStepLimit(std::uint64_t steps) {
  step_limit_ = steps;
  milestone_ = std::min(milestone_, steps);
}

void Scheduler::At(Time time, absl::AnyInvocable<void()> callback) {
  if (time >= kEndOfTime) return;
  last_callback_time_ = std::max(last_callback_time_, time);
  Callback& added = callbacks_.emplace_front(std::move(callback));
  added.self = callbacks_.begin();
  events_.Add(added, time);
}

// Everything due at an instant fires before any task runs, so that the tasks it wakes compete.
// False if no task can run yet, because a callback is due or nothing is left before the limit.
[[gnu::always_inline]] inline bool Scheduler::FireDueEvents() {
  for (;;) {
    const Time next = events_.next_time();
    if (next > now_) {
      if (!ready_.empty()) return true;
      if (next > limit_ || leave_tasks_) return false;
      now_ = next;
      yields_ = 0;
      spin_charge_ = 0;
    }
    Scheduled& event = events_.next();
    if (event.type == Scheduled::Type::kCallback) return false;
    events_.Remove(event);
    if (event.type == Scheduled::Type::kMessage) {
      hooks_.deliver(event);
      continue;
    }
    auto& task = static_cast<TaskState&>(event);
    if (task.phase == TaskState::Phase::kStalled) {
      Enqueue(task);
      continue;
    }
    if (watch_steps_ && task.wait->kind != nullptr) NoteOf(task, Event::TIMEOUT);
    if (hooks_.on_timeout != nullptr) hooks_.on_timeout(task);
    Wake(task, Wakeup::kTimedOut);
  }
}

[[gnu::always_inline]] inline TaskState& Scheduler::PickTask() {
  if (decider_ == nullptr || ready_.size() == 1) return ready_.Take(0);
  const std::size_t index = decider_->Pick(ready_.Front(Decider::kPickWindow));
  ready_[index].fiber.Prefetch();  // Among many tasks, it is seldom in the cache.
  if (index != 0) {
    tracer_.CountDeviation(Kind::kReorder);
    if (tracer_.recording()) NoteReorder(ready_[0], ready_[index]);
  }
  return ready_.Take(index);
}

// False at the step limit.
[[gnu::noinline]] bool Scheduler::PassMilestone() {
  constexpr std::uint64_t kLongestStride = 65536;
  if (steps_ >= step_limit_) {
    FailOnStepLimit(ready_[0]);
    return false;
  }
  if (!tracer_.recording()) {
    milestone_ = step_limit_;
    return true;
  }
  if (std::has_single_bit(steps_) || (steps_ > 0 && steps_ % kLongestStride == 0)) {
    tracer_.Checkpoint(steps_);
  }
  const std::uint64_t next = steps_ < kLongestStride
                                 ? std::bit_ceil(steps_ + 1)
                                 : (steps_ / kLongestStride + 1) * kLongestStride;
  milestone_ = std::min(next, step_limit_);
  return true;
}

// Null if the thread's own stack must take over.
[[gnu::always_inline]] inline TaskState* Scheduler::NextTask() {
  if (leave_tasks_ || !FireDueEvents() || leave_tasks_) return nullptr;
  if (steps_ >= milestone_ && !PassMilestone()) [[unlikely]]
    return nullptr;
  TaskState& task = PickTask();
  assert(task.phase == TaskState::Phase::kReady && task.node->up && !task.node->paused);
  ++steps_;
  tracer_.AddToHash(now_, task.key);
  task.phase = TaskState::Phase::kRunning;
  return &task;
}

// A signal handler that finds the task must find it whole.
[[gnu::always_inline]] inline void Scheduler::MakeCurrent(TaskState* task) {
  std::atomic_signal_fence(std::memory_order_release);
  current_ = task;
}

const TaskState* Scheduler::OwnerOfGuard(const void* address) const {
  // A stack can also overflow as its task is being switched out.
  for (const TaskState* task : {on_stack_, current_}) {
    if (task != nullptr && task->fiber.GuardContains(address)) return task;
  }
  return nullptr;
}

void Scheduler::SwitchAway(TaskState& task) {
  current_ = nullptr;
  TaskState* const next = NextTask();
  MakeCurrent(next);
  if (next != &task) task.fiber.SwitchTo(next != nullptr ? next->fiber : thread_fiber_, thread_);
  OnResume(task);
}

void Scheduler::OnResume(TaskState& task) {
  on_stack_ = &task;
  if (!watch_steps_) [[likely]]
    return;
  NoteOf(task, Event::RUN);
  if (steps_ != break_at_) return;
#ifdef __x86_64__
  asm volatile("int3");  // Unlike raise, it puts no nameless frames of the C library on top.
#else
  std::raise(SIGTRAP);
#endif
}

bool Scheduler::RunDueCallback() {
  if (events_.next_time() > now_ || events_.next().type != Scheduled::Type::kCallback) return false;
  auto& callback = static_cast<Callback&>(events_.next());
  events_.Remove(callback);
  auto call = std::move(callback.call);
  callbacks_.erase(callback.self);
  call();
  return true;
}

void Scheduler::RunUntil(Time limit, bool watch, absl::FunctionRef<bool()> done) {
  limit_ = std::min(limit, kEndOfTime - 1);
  thread_ = ThreadState::OfThisThread();
  while (!failed() && !done() && now_ <= limit_) {
    leave_tasks_ = false;
    if (TaskState* const next = NextTask()) {
      leave_tasks_ = watch || hooks_.after_step != nullptr;
      MakeCurrent(next);
      thread_fiber_.SwitchTo(next->fiber, thread_);
      on_stack_ = nullptr;
    } else if (!leave_tasks_ && !RunDueCallback()) {
      if (limit < kEndOfTime) now_ = limit;
      break;
    }
    if (hooks_.after_step != nullptr) hooks_.after_step();
  }
  hooks_.after_running();
}

}  // namespace detsim::internal
