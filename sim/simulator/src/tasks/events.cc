// The part of the scheduler that says when, where and in which task an event happened.

#include <utility>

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
    event.set_task_key(task->task);
  }
  event.set_label(AsUtf8(label));
  event.set_text(AsUtf8(text));
  event.set_place(PlaceOf(where));
  event.set_hash(tracer_.hash());
  return event;
}

void Scheduler::NoteOf(const TaskState& task, Event::Kind kind, std::string_view text) {
  if (!tracer_.wants_events()) return;
  Event event = NewEvent(kind, task.node, &task, task.label, text, task.where);
  if (kind == Event::RUN && task.object != 0 && task.object != kYielding &&
      task.object != kExiting) {
    event.set_object(task.object);
    event.set_writes(task.writes);
  }
  tracer_.Record(event);
}

void Scheduler::NoteDeviation(const Visit& visit, const NodeState& node, const Outcome& outcome,
                              std::string_view description, std::uint64_t other_task) {
  const std::size_t index = tracer_.Record(visit, outcome, now_, description, other_task);
  if (!tracer_.wants_events()) return;
  Event event =
      NewEvent(Event::DEVIATION, &node, current_, KindName(outcome.kind), description, visit.where);
  event.set_deviation(index + 1);
  tracer_.Record(event);
}

Scheduler::DeferredDeviation Scheduler::DeferDeviation(const Visit& visit, const Outcome& outcome,
                                                       std::string description) {
  const std::size_t index = tracer_.Record(visit, outcome, now_, description, /*other_task=*/0);
  return {index, outcome.kind, std::move(description), visit.where};
}

void Scheduler::NoteEffect(const DeferredDeviation& deviation, const NodeState& node,
                           const TaskState* task) {
  tracer_.RecordLateEffect(deviation.index, now_);
  if (!tracer_.wants_events()) return;
  Event event = NewEvent(Event::DEVIATION, &node, task, KindName(deviation.kind),
                         deviation.description, deviation.where);
  event.set_deviation(deviation.index + 1);
  tracer_.Record(event);
}

void Scheduler::NoteStall(const TaskState& task, const Outcome& outcome, std::string description) {
  deferred_stalls_[task.id] = DeferDeviation(task, outcome, std::move(description));
}

void Scheduler::NoteReorder(const TaskState& first, const TaskState& picked) {
  NoteDeviation(first, *first.node, {Kind::kReorder},
                Concat("reordered  ", FullNameOf(picked), " at ", DescribeSite(picked),
                       " ran before ", FullNameOf(first), " at ", DescribeSite(first)),
                picked.task);
}

}  // namespace detsim::internal
