// The part of the scheduler by which a task stops running and becomes ready again.

#include <algorithm>
#include <bit>
#include <cassert>

#include "detsim/internal/tasks/scheduler.h"

namespace detsim::internal {

Wakeup Scheduler::InterruptionOf(const TaskState& task) const {
  if (task.cancelled && !task.scope.ignores_cancel) return Wakeup::kCancelled;
  if (task.scope.deadline != kNever && task.node != nullptr &&
      task.node->clock.TrueTimeOf(task.scope.deadline) <= now_) {
    return Wakeup::kScopeExpired;
  }
  return Wakeup::kSignalled;
}

Wakeup Scheduler::Block(const Wait& wait) {
  TaskState& task = blocker();
  Time deadline = wait.deadline;
  if (wait.interruptible && (task.cancelled || task.scope.deadline != kNever)) [[unlikely]] {
    if (const Wakeup interruption = InterruptionOf(task); interruption != Wakeup::kSignalled) {
      // Still a step, so that a loop which ignores the error meets the step limit.
      Pass(Verb::kWait, wait.label, wait.object, wait.where);
      return interruption;
    }
    deadline = std::min(deadline, task.node->clock.TrueTimeOf(task.scope.deadline));
  }
  task.ArriveAt(Verb::kWait, wait.label, wait.where);
  task.object = wait.object;
  task.writes = wait.writes;
  if (task.node->step_faults != 0) hooks_.fault_point(task);
  task.phase = TaskState::Phase::kWaiting;
  task.wait = &wait;
  if (wait.list != nullptr) wait.list->Add(task);
  if (deadline < kEndOfTime) {
    events_.Add(task, std::max(deadline, now_));
    if (deadline > now_) traits_.NoteTimeout(deadline - now_);
  }
  if (wait.holder != nullptr) FailOnWaitCycle(task);
  SwitchAway(task);
  return task.wakeup == Wakeup::kTimedOut && deadline < wait.deadline ? Wakeup::kScopeExpired
                                                                      : task.wakeup;
}

void Scheduler::Pass(Verb verb, const Label& label, ObjectId object, Location where, bool writes) {
  if (current_ == nullptr) return;
  current_->ArriveAt(verb, label, where);
  current_->object = object;
  current_->writes = writes;
  StepAside(*current_, /*keep_place=*/true);
}

void Scheduler::Yield(const Label& label, Location where) {
  constexpr std::uint32_t kFreeYields = 1024;
  TaskState& task = blocker();
  task.ArriveAt(Verb::kPass, label, where);
  task.object = kYielding;
  task.writes = false;
  if (++yields_ == kFreeYields) [[unlikely]]
    ChargeForSpinning();
  StepAside(task, /*keep_place=*/false);
}

// Time otherwise moves only when no task is ready, and a task that spins until a sleeping one acts
// would wait for ever. The charge doubles while the spinning lasts.
void Scheduler::ChargeForSpinning() {
  constexpr Time kMinCharge = 1000;
  constexpr Time kMaxCharge = 1'000'000'000;
  yields_ = 0;
  spin_charge_ = std::clamp(2 * spin_charge_, kMinCharge, kMaxCharge);
  now_ = std::min(now_ + spin_charge_, events_.next_time());
  if (now_ > limit_) Interrupt();
}

[[gnu::always_inline]] inline void Scheduler::StepAside(TaskState& task, bool keep_place) {
  if (task.node->step_faults != 0) hooks_.fault_point(task);
  if (task.stall != 0) {
    BeginStall(task);
  } else if (keep_place && !task.node->paused) {
    task.phase = TaskState::Phase::kReady;
    ready_.PushFront(task);
  } else {
    Enqueue(task);
  }
  SwitchAway(task);
}

void Scheduler::Enqueue(TaskState& task) {
  task.phase = TaskState::Phase::kReady;
  if (task.node->paused) [[unlikely]] {
    task.node->held.Add(task);
  } else {
    ready_.PushBack(task);
  }
}

[[gnu::noinline]] void Scheduler::BeginStall(TaskState& task) {
  const std::int64_t length = std::exchange(task.stall, 0);
  task.phase = TaskState::Phase::kStalled;
  events_.Add(task, ExtendQuietTime(Later(now_, length)));
  if (const auto deferred = deferred_stalls_.extract(task.id)) {
    NoteEffect(deferred.mapped(), *task.node, &task);
  }
  if (watch_steps_) NoteOf(task, Event::STALL, Concat("for ", Duration(length)));
}

Time Scheduler::ExtendQuietTime(Time time) {
  fault_ends_.erase(fault_ends_.begin(), fault_ends_.lower_bound(now_));
  fault_ends_.insert(time);
  return time;
}

void Scheduler::Hasten(Scheduled& held, Time time) {
  fault_ends_.extract(events_.TimeOf(held));
  events_.Move(held, ExtendQuietTime(time));
}

void Scheduler::SetDrift(NodeState& node, std::int64_t parts_per_million) {
  const Clock old = node.clock;
  node.clock.SetDrift(now_, parts_per_million);
  tasks_.ForEach([&](TaskState& task) {
    if (task.node != &node || task.phase != TaskState::Phase::kWaiting) return;
    const Time due = events_.TimeOf(task);
    if (due == kEndOfTime) return;
    events_.Move(task, std::max(now_, node.clock.TrueTimeOf(old.Monotonic(due))));
  });
}

void Scheduler::Wake(TaskState& task, Wakeup why) {
  assert(task.phase == TaskState::Phase::kWaiting);
  if (task.list != nullptr) task.list->Remove(task);
  events_.Remove(task);
  task.wakeup = why;
  task.stall != 0 ? BeginStall(task) : Enqueue(task);
}

void Scheduler::Cancel(TaskState& task) {
  task.cancelled = true;
  if (task.phase == TaskState::Phase::kWaiting && task.wait->interruptible &&
      !task.scope.ignores_cancel) {
    Wake(task, Wakeup::kCancelled);
  }
}

WaitList& Scheduler::ListForWord(const void* word) {
  const auto list_in = [](std::vector<WaitList>& lists, const void* address) -> WaitList& {
    return lists[Scramble(reinterpret_cast<std::uintptr_t>(address)) & (lists.size() - 1)];
  };
  if (word_lists_.size() <= tasks_.live()) {
    std::vector<WaitList> larger(std::bit_ceil(4 * tasks_.live() + 1));
    for (WaitList& list : word_lists_) {
      while (TaskState* const task = list.first()) {
        list.Remove(*task);
        list_in(larger, task->wait->word).Add(*task);
      }
    }
    word_lists_ = std::move(larger);
  }
  return list_in(word_lists_, word);
}

void Scheduler::WakeWord(const void* word, bool all) {
  for (TaskState* next = ListForWord(word).first(); next != nullptr;) {
    TaskState& task = *std::exchange(next, next->next);
    if (task.wait->word != word) continue;
    Wake(task);
    if (!all) return;
  }
}

void Scheduler::HoldTasksOf(NodeState& node) {
  ready_.RemoveIf([&](TaskState& task) {
    if (task.node == &node) node.held.Add(task);
    return task.node == &node;
  });
}

void Scheduler::ReleaseTasksOf(NodeState& node) {
  while (TaskState* const task = node.held.first()) {
    node.held.Remove(*task);
    ready_.PushBack(*task);
  }
}

}  // namespace detsim::internal
