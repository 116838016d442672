#ifndef DETSIM_INTERNAL_TASKS_TASK_STATE_H_
#define DETSIM_INTERNAL_TASKS_TASK_STATE_H_

#include <atomic>
#include <cassert>
#include <cstdint>
#include <string>
#include <string_view>

#include "detsim/env.h"
#include "detsim/internal/tasks/event_queue.h"
#include "detsim/internal/tasks/fiber.h"
#include "detsim/internal/tasks/site_counters.h"
#include "detsim/internal/trace/tracer.h"

namespace detsim::internal {

struct NodeState;
struct TaskState;

// Blocked tasks, oldest first.
class WaitList {
 public:
  TaskState* first() const { return first_; }
  inline void Add(TaskState& task);
  inline void Remove(TaskState& task);

 private:
  TaskState* first_ = nullptr;
  TaskState* last_ = nullptr;
};

// Why and until when a task blocks.
struct Wait {
  const char* kind;  // Completes "waits for": "a datagram". Null for a sleep.
  const Label& label;
  Location where;
  WaitList* list = nullptr;
  Time deadline = kEndOfTime;
  bool interruptible = true;
  ObjectId object = 0;
  bool writes = true;
  const std::atomic<TaskId>* holder = nullptr;  // The task that must act first, if there is one.
  const void* word = nullptr;
};

enum class Wakeup : std::uint8_t { kSignalled, kTimedOut, kCancelled, kScopeExpired };

// The errors have no text, which would take an allocation.
inline absl::Status StatusOf(Wakeup wakeup) {
  if (wakeup == Wakeup::kSignalled) return absl::OkStatus();
  return wakeup == Wakeup::kCancelled ? absl::CancelledError() : absl::DeadlineExceededError("");
}

// Its Visit is the site where it stands, or will go on from. What every step touches comes first,
// in as few cache lines as it can.
struct alignas(64) TaskState : Visit, Scheduled {
  enum class Phase : std::uint8_t { kReady, kRunning, kWaiting, kStalled, kEnded };

  TaskState() : Scheduled(Type::kTask) {}

  // Moves the task to a site.
  void ArriveAt(Verb its_verb, const Label& its_label, Location location) {
    CountVisit(*this, its_verb, its_label, location);
  }

  // Counts a visit to a site where the task does not stop, such as a send.
  Visit PassBy(Verb its_verb, const Label& its_label, Location location) {
    Visit visit;
    visit.task = task;
    visit.role = role;
    CountVisit(visit, its_verb, its_label, location);
    return visit;
  }

  Phase phase = Phase::kReady;
  Wakeup wakeup = Wakeup::kSignalled;
  bool cancelled = false;
  std::int64_t stall = 0;  // To be served when the present wait ends.
  NodeState* node = nullptr;
  SiteCounters sites;
  Fiber fiber;

  const Wait* wait = nullptr;  // On the task's stack, while it is waiting.
  WaitList* list = nullptr;
  TaskState* previous = nullptr;
  TaskState* next = nullptr;
  InterruptScope scope;
  TaskId id = 0;
  TaskBody body;
  WaitList joiners;
  const void* group = nullptr;  // Lets the creator of several tasks find them again.
  std::string_view name;
  std::string name_storage;

 private:
  void CountVisit(Visit& visit, Verb its_verb, const Label& its_label, Location location) {
    visit.site = SiteOf(its_verb, its_label.hash());
    visit.occurrence = sites.Visit(visit.site);
    visit.key = KeyOf(task, visit.site, visit.occurrence);
    visit.verb = its_verb;
    visit.label = its_label.text();
    visit.where = location;
  }
};

void WaitList::Add(TaskState& task) {
  assert(task.list == nullptr);
  task.list = this;
  task.previous = last_;
  task.next = nullptr;
  (last_ != nullptr ? last_->next : first_) = &task;
  last_ = &task;
}

void WaitList::Remove(TaskState& task) {
  assert(task.list == this);
  (task.previous != nullptr ? task.previous->next : first_) = task.next;
  (task.next != nullptr ? task.next->previous : last_) = task.previous;
  task.list = nullptr;
}

}  // namespace detsim::internal

#endif  // DETSIM_INTERNAL_TASKS_TASK_STATE_H_
