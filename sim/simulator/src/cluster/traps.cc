#include "cluster/traps.h"

#include <functional>
#include <utility>

namespace detsim {
namespace internal {

MessageTrapState& Traps::Add(MessageMatch match, bool holds) {
  if (message_traps_.empty()) network_.hooks().intercept = std::bind_front(&Traps::Catch, this);
  return message_traps_.emplace_back(MessageTrapState{network_, std::move(match), holds});
}

TaskTrapState& Traps::Add(PointMatch match) {
  return task_traps_.emplace_back(TaskTrapState{scheduler_, std::move(match)});
}

bool Traps::Catch(const SentMessage& sent, Message& message) {
  for (MessageTrapState& trap : message_traps_) {
    const MessageMatch& match = trap.match;
    if (!trap.counter.armed || !MatchesPattern(match.from, sent.from) ||
        !MatchesPattern(match.to, sent.to) || !MatchesPattern(match.label, sent.label) ||
        (match.where && !match.where(sent)) || !trap.counter.Catches(match.skip, match.times)) {
      continue;
    }
    scheduler_.tracer().NoteScripted(trap.holds ? Kind::kDelay : Kind::kDrop, scheduler_.now(),
                                     trap.holds ? "held  " : "dropped  ", sent.from, " -> ",
                                     sent.to, "  (", sent.is_reply ? "reply to " : "", sent.label,
                                     ")");
    if (trap.holds) {
      trap.held.push_back(&message);
    } else {
      network_.Drop(message, "script");
    }
    return true;
  }
  return false;
}

void Traps::AtPoint(const Label& point, Location where) {
  const TaskState& task = *scheduler_.current();
  for (TaskTrapState& trap : task_traps_) {
    const PointMatch& match = trap.match;
    if (MatchesPattern(match.point, point.text()) && MatchesPattern(match.node, task.node->name) &&
        MatchesPattern(match.task, task.name) && trap.counter.Catches(match.skip, match.times)) {
      scheduler_.tracer().NoteScripted(Kind::kStall, scheduler_.now(), "stopped  ", task.node->name,
                                       "/", task.name, " at '", point.text(), "'");
      scheduler_.Block({.kind = "the script, at",
                        .label = point,
                        .where = where,
                        .list = &trap.paused,
                        .interruptible = false});
      return;
    }
  }
}

}  // namespace internal

int MessageTrap::caught() const { return state_->counter.caught; }

void MessageTrap::Release() {
  state_->counter.armed = false;
  for (internal::Message* message : std::exchange(state_->held, {})) {
    state_->network.Release(*message);
  }
}

void MessageTrap::Drop() {
  state_->counter.armed = false;
  for (internal::Message* message : std::exchange(state_->held, {})) {
    state_->network.Drop(*message, "script");
  }
}

int TaskTrap::caught() const { return state_->counter.caught; }

void TaskTrap::Resume() {
  state_->counter.armed = false;
  state_->scheduler.WakeAll(state_->paused);
}

}  // namespace detsim
