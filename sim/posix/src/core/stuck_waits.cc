#include "core/stuck_waits.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "core/thread.h"

namespace detsim::internal::posix {
namespace {

// How many wake-ups lie between two looks. It is prime, so as not to fall into step with a timer.
constexpr std::int64_t kWakeupsPerLook = 61;
constexpr Duration kLeastStuckTime = std::chrono::minutes(1);
// A wait that does not hold up the main thread must outlast one of these. By default each is more
// than a program takes to sleep for a day, a second at a time.
constexpr Duration kLongestIdleTime = std::chrono::hours(25);
constexpr std::int64_t kPollsPerBound = 10;
// A task is periodic if its waits would fit this share of the bound's number into the suspect's.
constexpr std::int64_t kSlowestShare = 5;

bool IsInUntimedWait(const TaskState* task) {
  return task != nullptr && task->phase == TaskState::Phase::kWaiting &&
         task->wait->deadline >= kEndOfTime;
}

bool IsJoin(const Wait& wait) { return wait.holder != nullptr && wait.word == nullptr; }

}  // namespace

StuckWatch::Suspect StuckWatch::FindSuspect(const Process& process) const {
  const Scheduler& scheduler = process.layer.engine.scheduler;
  const TaskState* task = scheduler.Find(main_);
  // Cancellable waits can form a cycle, so the number of links is bounded.
  for (int links = 0; links < process.live_threads && IsInUntimedWait(task); ++links) {
    const Wait& wait = *task->wait;
    const TaskState* const holder = wait.holder != nullptr ? scheduler.Find(*wait.holder) : nullptr;
    if (!IsInUntimedWait(holder)) break;
    task = holder;
  }
  if (IsInUntimedWait(task) && !IsJoin(*task->wait) &&
      task->wait->list != &process.awaiting_threads) {
    // What comes from another node may take as long as the scenario likes.
    if (!process.is_whole_program && task->wait->word == nullptr) return {};
    return {task};
  }
  if (!process.is_whole_program || task == nullptr) return {};
  const bool joins = IsInUntimedWait(task) && IsJoin(*task->wait);
  const TaskId poller = joins ? task->wait->holder->load() : task->id;

  // The main thread may be polling for what another is stuck in, or that one may just be idle.
  const Thread* oldest = nullptr;
  for (const auto& [pointer, thread] : process.layer.threads) {
    task = scheduler.Find(thread->task_id);
    if (!IsInUntimedWait(task) || IsJoin(*task->wait) || task->id == main_) continue;
    if (oldest == nullptr ||
        std::pair(thread->blocked_at, thread->id) < std::pair(oldest->blocked_at, oldest->id)) {
      oldest = thread.get();
    }
  }
  return {oldest != nullptr ? scheduler.Find(oldest->task_id) : nullptr, poller};
}

bool StuckWatch::IsASlowTimerPending(const Scheduler& scheduler, Time longest_fast_wait) {
  // Such as the end of a fault, or an alarm.
  const Time last = std::max(scheduler.quiet_time(), scheduler.last_callback_time());
  if (last - scheduler.now() > longest_fast_wait) slow_until_ = last;
  bool is_pending = scheduler.now() <= slow_until_;
  scheduler.tasks().ForEach([&](const TaskState& task) {
    if (task.phase == TaskState::Phase::kEnded || IsInUntimedWait(&task)) return;
    Time& longest = longest_waits_[task.id];
    if (task.phase == TaskState::Phase::kWaiting) {
      longest = std::max(longest, task.wait->deadline - scheduler.now());
    }
    is_pending = is_pending || longest > longest_fast_wait;
  });
  return is_pending;
}

void StuckWatch::OnWakeup(Process& process, const TaskState& task) {
  if (task.id == poller_) ++polls_;
  if (++all_wakeups_ % kWakeupsPerLook == 0) Look(process);
}

void StuckWatch::Look(Process& process) {
  const std::int64_t bound = process.options.stuck_after;
  if (bound == 0 || !process.node.awaited) return;
  Scheduler& scheduler = process.layer.engine.scheduler;
  const Suspect suspect = FindSuspect(process);
  if (suspect.task == nullptr) return;
  if (std::exchange(wait_key_, suspect.task->key) != suspect.task->key) {
    since_ = scheduler.now();
    wakeups_ = polls_ = 0;
    longest_waits_.clear();
    return;
  }
  if (std::exchange(poller_, suspect.poller) != suspect.poller) polls_ = 0;
  const Time waited = scheduler.now() - since_;
  const bool may_end = IsASlowTimerPending(scheduler, waited / (bound / kSlowestShare + 1));
  wakeups_ = may_end ? 0 : wakeups_ + kWakeupsPerLook;
  if (wakeups_ < bound || Duration(waited) < kLeastStuckTime) return;
  if (poller_ != 0 && Duration(waited) < kLongestIdleTime && polls_ / kPollsPerBound < bound)
    return;
  scheduler.FailOnStuckWait(
      *suspect.task,
      Concat(FullNameOf(*suspect.task), " has waited for over ",
             std::chrono::floor<std::chrono::seconds>(Duration(waited)),
             ", while periodic tasks woke at least ", bound,
             " times. If it is meant to wait that long, raise the setting stuck_after:"));
}

}  // namespace detsim::internal::posix
