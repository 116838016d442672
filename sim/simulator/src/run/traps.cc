#include "run/traps.h"

#include "run/world.h"

namespace detsim {
namespace internal {

MessageTrapState& Traps::Add(MessageMatch match, bool holds) {
  return message_traps_.emplace_back(MessageTrapState{.match = std::move(match), .holds = holds});
}

TaskTrapState& Traps::Add(PointMatch match) {
  return task_traps_.emplace_back(TaskTrapState{.match = std::move(match)});
}

bool Traps::Catch(const SentMessage& sent, Message& message) {
  for (MessageTrapState& trap : message_traps_) {
    const MessageMatch& match = trap.match;
    if (!trap.counter.armed || !MatchesPattern(match.from, sent.from) ||
        !MatchesPattern(match.to, sent.to) || !MatchesPattern(match.label, sent.label) ||
        (match.where && !match.where(sent)) || !trap.counter.Catches(match.skip, match.times)) {
      continue;
    }
    if (trap.holds) {
      trap.held.push_back(&message);
    } else {
      world_.network.Drop(message, "script");
    }
    return true;
  }
  return false;
}

void Traps::AtPoint(const Label& point, Location where) {
  const TaskState& task = *world_.scheduler.current();
  for (TaskTrapState& trap : task_traps_) {
    const PointMatch& match = trap.match;
    if (MatchesPattern(match.point, point.text()) && MatchesPattern(match.node, task.node->name) &&
        MatchesPattern(match.task, task.name) && trap.counter.Catches(match.skip, match.times)) {
      world_.scheduler.Block({.kind = "the script, at",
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
    message->cut_off = world_->partitions.Separates(*message->from, *message->to);
    world_->scheduler.events().Add(*message, world_->scheduler.now());
  }
}

void MessageTrap::Drop() {
  state_->counter.armed = false;
  for (internal::Message* message : std::exchange(state_->held, {})) {
    world_->network.Drop(*message, "script");
  }
}

int TaskTrap::caught() const { return state_->counter.caught; }

void TaskTrap::Resume() {
  state_->counter.armed = false;
  world_->scheduler.WakeAll(state_->paused);
}

}  // namespace detsim
