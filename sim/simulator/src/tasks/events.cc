// The part of the scheduler that says when, where and in which task an event happened.

#include "detsim/internal/tasks/scheduler.h"

namespace detsim::internal {

Event Scheduler::NewEvent(Event::Kind kind, const NodeState* node, const TaskState* task,
                          std::string_view label, std::string_view text, Location where) const {
  Event event;
  event.set_kind(kind);
  event.set_step(steps_);
  event.set_time_ns(now_);
  if (node != nullptr) event.set_node(AsUtf8(node->name));
  if (task != nullptr && task->node == node && node != nullptr) {
    event.set_task(AsUtf8(task->name));
    event.set_task_id(ObjectPool<TaskState>::NumberOf(*task));
  }
  event.set_label(AsUtf8(label));
  event.set_text(AsUtf8(text));
  event.set_place(PlaceOf(where));
  event.set_hash(tracer_.hash());
  return event;
}

void Scheduler::NoteOf(const TaskState& task, Event::Kind kind, std::string_view text) {
  if (!tracer_.wants_events()) return;
  tracer_.Record(NewEvent(kind, task.node, &task, task.label, text, task.where));
}

void Scheduler::NoteDeviation(const Visit& visit, const NodeState& node, const Outcome& outcome,
                              std::string_view description, std::uint64_t other_task) {
  tracer_.Record(visit, outcome, now_, description, other_task);
  Note(Event::DEVIATION, &node, KindName(outcome.kind), visit.where, description);
}

void Scheduler::NoteReorder(const TaskState& first, const TaskState& picked) {
  NoteDeviation(first, *first.node, {Kind::kReorder},
                Concat("reordered  ", FullNameOf(picked), " at ", DescribeSite(picked),
                       " ran before ", FullNameOf(first), " at ", DescribeSite(first)),
                picked.task);
}

}  // namespace detsim::internal
