// The part of the scheduler that creates tasks and disposes of them.

#include <atomic>
#include <memory>
#include <stdexcept>

#include "detsim/internal/tasks/scheduler.h"

namespace detsim::internal {
namespace {

constexpr std::size_t kKibibyte = 1024;
constexpr Label kStartLabel = "start";
constexpr Label kScriptName = "(script)";

std::atomic<bool> abandoned_any = false;

}  // namespace

bool HasAbandonedTasks() { return abandoned_any; }

Scheduler::Scheduler(Tracer& tracer, const Controls& controls)
    : tracer_(tracer),
      decider_(controls.decider),
      explain_exception_(controls.explain_exception),
      break_at_(controls.break_at),
      watch_steps_(controls.break_at != 0 || tracer.wants_events()),
      stack_bytes_((UnderAddressSanitizer() ? 1024 : 256) * kKibibyte) {
  script_.name = kScriptName.text();
  script_.id = ~TaskId{0};
  script_.role = kScriptName.hash();
  script_.task = tracer.NamePath(0, Verb::kSpawn, kScriptName.text(), kScriptName.hash(), 1);
}

void Scheduler::SetStackSize(std::size_t bytes) {
  constexpr std::size_t kLeast = 64 * kKibibyte;
  if (bytes < kLeast || bytes > kKibibyte * kKibibyte * kKibibyte) {
    throw std::logic_error(Concat("a stack takes 64 KiB to 1 GiB, not ", bytes, " bytes"));
  }
  stack_bytes_ = (bytes + kLeast - 1) / kLeast * kLeast;
}

TaskState* Scheduler::Spawn(NodeState& node, std::string_view name, TaskBody body, Location where) {
  TaskState& parent = actor();
  const std::uint64_t hash = HashName(name);
  const std::uint32_t occurrence = parent.sites.Visit(SiteOf(Verb::kSpawn, hash));
  const std::uint64_t path = tracer_.NamePath(parent.task, Verb::kSpawn, name, hash, occurrence);
  TaskState* const task = Start(node, {path, RoleOf(name), name}, std::move(body), where);
  if (task == nullptr) return nullptr;
  task->name = task->name_storage.assign(name);
  if (tracer_.wants_events()) {
    Event event = NewEvent(Event::SPAWN, &node, current_, name, "", where);
    event.set_next_task_id(ObjectPool<TaskState>::NumberOf(*task));
    tracer_.Record(event);
  }
  return task;
}

TaskState* Scheduler::Start(NodeState& node, const TaskIdentity& identity, TaskBody body,
                            Location where) {
  TaskState& task = tasks_.Take();
  if (tasks_.live() > Fiber::Limit() || !task.fiber.Prepare(stack_bytes_, &TaskMain, this)) {
    tasks_.Give(task);
    Fail("task-limit",
         Concat("no stack for task '", identity.name, "' on ", node.name, ": ", tasks_.live(),
                " tasks are alive, and this kernel allows at most ", Fiber::Limit(),
                ", memory permitting"),
         PlaceOf(where));
    return nullptr;
  }
  task.task = identity.path;
  task.role = identity.role;
  task.name = identity.name;
  task.node = &node;
  task.body = std::move(body);
  task.cancelled = false;
  task.stall = 0;
  task.scope = {};
  task.group = nullptr;
  task.object = 0;
  task.sites.Clear();
  task.ArriveAt(Verb::kWait, kStartLabel, where);
  Enqueue(task);
  return &task;
}

// Catches nothing: with no handler on the stack, an exception reaches the terminate handler
// before any destructor has run, so one that blocks cannot hide it.
void Scheduler::TaskMain(void* scheduler) {
  Scheduler& self = *static_cast<Scheduler*>(scheduler);
  TaskState& task = *self.current_;
  self.OnResume(task);
  task.body();
  task.body = nullptr;
  self.Note(Event::EXIT, task.node, "", {});
  self.Retire(task);
  self.SwitchAway(task);
  __builtin_trap();
}

void Scheduler::Retire(TaskState& task) {
  WakeAll(task.joiners);
  task.phase = TaskState::Phase::kEnded;
  TaskState* const unused = &task == on_stack_ ? std::exchange(last_ended_, &task) : &task;
  if (unused == nullptr) return;
  unused->fiber.Discard();
  tasks_.Give(*unused);
}

void Scheduler::Abandon(const NodeState* node) {
  const auto doomed = [node](const TaskState& task) {
    return task.phase != TaskState::Phase::kEnded && (node == nullptr || task.node == node);
  };
  ready_.RemoveIf(doomed);
  // First out of every list, since a list can live on the stack of another doomed task.
  tasks_.ForEach([&](TaskState& task) {
    if (!doomed(task)) return;
    if (task.list != nullptr) task.list->Remove(task);
    events_.Remove(task);
  });
  tasks_.ForEach([&](TaskState& task) {
    if (!doomed(task)) return;
    std::construct_at(&task.body);  // Leaks the captures, whose destructors are the node's code.
    abandoned_any.store(true, std::memory_order_relaxed);
    Retire(task);
  });
  if (node == nullptr && last_ended_ != nullptr) {
    last_ended_->fiber.Discard();
    tasks_.Give(*std::exchange(last_ended_, nullptr));
  }
}

void Scheduler::LeaveForGood() {
  Interrupt();
  hooks_.as_harness([this] { SwitchAway(*current_); });
  __builtin_trap();
}

void Scheduler::ThrowNotInTask() {
  throw std::logic_error("a blocking call was made outside any task, from a check or an observer");
}

}  // namespace detsim::internal

// What an abandoned task held is lost by design, so LeakSanitizer can judge only processes that
// abandoned none.
extern "C" [[gnu::weak, gnu::used]] int __lsan_is_turned_off() {
  return detsim::internal::HasAbandonedTasks() ? 1 : 0;
}
