#include "cluster/holds.h"

#include <algorithm>

#include "detsim/internal/network/message.h"

namespace detsim::internal {
namespace {

// Null if it is gone, or is a task whose stall has yet to begin.
Scheduled* FindHeld(Scheduler& scheduler, const Injector::OpenHold& hold) {
  Scheduled* held = nullptr;
  if (hold.kind == Kind::kStall) {
    scheduler.tasks().ForEach([&](TaskState& task) {
      if (task.key == hold.key && task.phase == TaskState::Phase::kStalled) held = &task;
    });
    return held;
  }
  for (const EventHeap::Entry& entry : scheduler.events().messages()) {
    if (Cause::Of(static_cast<Message&>(*entry.event).datagram).key == hold.key) held = entry.event;
  }
  return held;
}

}  // namespace

std::optional<std::int64_t> ShortenHold(Scheduler& scheduler, const Injector::OpenHold& hold) {
  Scheduled* const held = FindHeld(scheduler, hold);
  if (held == nullptr) return std::nullopt;
  const Time start = scheduler.events().TimeOf(*held) - hold.amount;
  const std::int64_t amount = std::max({scheduler.now() + 1 - start, hold.least, std::int64_t{1}});
  if (amount >= hold.amount) return std::nullopt;
  scheduler.Hasten(*held, start + amount);
  return amount;
}

}  // namespace detsim::internal
