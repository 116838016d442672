#include "record/tracer.h"

#include <ranges>
#include <vector>

#include "record/wording.h"
#include "run/world.h"

namespace detsim::internal {

static_assert(kKindCount == proto::Deviation::Kind_ARRAYSIZE, "Kind and Deviation.Kind must match");

void Tracer::Remember(std::uint64_t key, std::uint64_t parent, Verb verb, std::string_view label,
                      std::uint32_t occurrence) {
  std::string text = SiteText(verb, label);
  if (occurrence != 1) text += Concat("#", occurrence);
  paths_.try_emplace(key, PathStep{parent, std::move(text)});
}

std::string Tracer::PathText(std::uint64_t key) const {
  std::vector<const std::string*> steps;
  for (auto step = paths_.find(key); step != paths_.end();
       step = paths_.find(step->second.parent)) {
    steps.push_back(&step->second.text);
  }
  std::string path;
  for (const std::string* step : std::views::reverse(steps)) (path += *step) += '/';
  if (!path.empty()) path.pop_back();
  return path;
}

void Tracer::Record(const Visit& visit, const NodeState& node, const Outcome& outcome,
                    std::string_view description, const TaskState* other) {
  proto::Deviation deviation;
  deviation.set_task(PathText(visit.task));
  deviation.set_site(SiteText(visit.verb, visit.label));
  deviation.set_occurrence(visit.occurrence);
  deviation.set_kind(static_cast<proto::Deviation::Kind>(outcome.kind));
  deviation.set_amount(outcome.amount);
  deviation.set_detail(outcome.detail);
  if (other != nullptr) deviation.set_other_task(PathText(other->task));
  deviation.set_time_ns(world_.scheduler.now());
  deviation.set_description(AsUtf8(description));
  deviation.set_place(PlaceOf(visit.where));
  recorder_->OnDeviation(deviation);
  Note(Event::DEVIATION, &node, KindName(outcome.kind), description, visit.where);
}

void Tracer::RecordDeviation(const Visit& visit, const NodeState& node, const Outcome& outcome,
                             std::string_view description) {
  Record(visit, node, outcome, description, nullptr);
}

void Tracer::RecordReorder(const TaskState& first, const TaskState& picked) {
  Record(first, *first.node, {Kind::kReorder}, WordReorder(first, picked), &picked);
}

Event Tracer::NewEvent(Event::Kind kind, const NodeState* node, const TaskState* task,
                       std::string_view label, std::string_view text, Location where) const {
  Event event;
  event.set_kind(kind);
  event.set_step(world_.scheduler.steps());
  event.set_time_ns(world_.scheduler.now());
  if (node != nullptr) event.set_node(AsUtf8(node->name));
  if (task != nullptr && task->node == node && node != nullptr) {
    event.set_task(AsUtf8(task->name));
    event.set_task_id(Pool<TaskState>::NumberOf(*task));
  }
  event.set_label(AsUtf8(label));
  event.set_text(AsUtf8(text));
  event.set_place(PlaceOf(where));
  event.set_hash(hash_);
  return event;
}

void Tracer::Note(Event::Kind kind, const NodeState* node, std::string_view label,
                  std::string_view text, Location where) {
  if (!wants_events_) return;
  recorder_->OnEvent(NewEvent(kind, node, world_.scheduler.current(), label, text, where));
}

void Tracer::NoteOf(const TaskState& task, Event::Kind kind, std::string_view text) {
  if (!wants_events_) return;
  recorder_->OnEvent(NewEvent(kind, task.node, &task, task.label, text, task.where));
}

void Tracer::NoteMessage(Event::Kind kind, const Message& message, std::string_view label,
                         Location where, const TaskState* receiver) {
  if (!wants_events_) return;
  const bool arriving = kind == Event::DELIVER;
  Event event = NewEvent(kind, arriving ? message.to : message.from, world_.scheduler.current(),
                         label, message.text, where);
  if (const NodeState* const peer = arriving ? message.from : message.to) {
    event.set_peer(AsUtf8(peer->name));
  }
  event.set_message_id(message.number);
  event.set_object(Cause::Of(message.datagram).object);
  event.set_writes(Cause::Of(message.datagram).writes);
  if (receiver != nullptr) event.set_next_task_id(Pool<TaskState>::NumberOf(*receiver));
  recorder_->OnEvent(event);
}

void Tracer::NoteSpawn(const TaskState& child, Location where) {
  if (!wants_events_) return;
  Event event =
      NewEvent(Event::SPAWN, child.node, world_.scheduler.current(), child.name, "", where);
  event.set_next_task_id(Pool<TaskState>::NumberOf(child));
  recorder_->OnEvent(event);
}

void Tracer::NoteFailure(const Failure& failure, const TaskState* task) {
  if (!wants_events_) return;
  Event event = NewEvent(Event::FAILURE, task != nullptr ? task->node : nullptr, task,
                         failure.invariant, failure.message, {});
  event.set_place(failure.place);
  recorder_->OnEvent(event);
}

}  // namespace detsim::internal
