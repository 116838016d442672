#include "tasks/deadlock.h"

#include <algorithm>
#include <vector>

#include "run/world.h"

namespace detsim::internal {
namespace {

using TaskList = std::vector<const TaskState*>;

const TaskState* AwaitedBy(const World& world, const TaskState& task) {
  if (task.phase != TaskState::Phase::kWaiting || task.wait->holder == nullptr) return nullptr;
  return world.scheduler.Find(task.wait->holder->load(std::memory_order_relaxed));
}

std::string WaitText(const World& world, const TaskState& task) {
  if (task.phase != TaskState::Phase::kWaiting) return "is busy";
  const Wait& wait = *task.wait;
  if (wait.kind == nullptr) return "sleeps";
  const TaskState* const awaited = AwaitedBy(world, task);
  if (wait.word == nullptr && awaited != nullptr) {
    return Concat("waits for ", FullNameOf(*awaited), " to end");
  }
  std::string text = Concat("waits for ", wait.kind, " '", task.label, "'");
  if (wait.holder == nullptr) return text;
  return Concat(text, ", held by ", awaited != nullptr ? FullNameOf(*awaited) : "an ended task",
                ",");
}

std::string WaitLines(const World& world, const TaskList& tasks) {
  constexpr std::size_t kMostLines = 40;
  std::string text;
  for (std::size_t i = 0; i < std::min(tasks.size(), kMostLines); ++i) {
    text += Concat("\n  ", FullNameOf(*tasks[i]), " ", WaitText(world, *tasks[i]), " at ",
                   PlaceOf(tasks[i]->where));
  }
  if (tasks.size() > kMostLines) text += Concat("\n  and ", tasks.size() - kMostLines, " more");
  return text;
}

// Oldest first, with those of unfinished clients ahead of the rest.
TaskList LiveTasks(const World& world, bool clients_only) {
  TaskList tasks;
  world.scheduler.tasks().ForEach([&](const TaskState& task) {
    if (task.phase == TaskState::Phase::kEnded) return;
    if (!clients_only || task.node->awaited) tasks.push_back(&task);
  });
  std::ranges::sort(
      tasks, {}, [](const TaskState* task) { return std::pair(!task->node->awaited, task->id); });
  return tasks;
}

}  // namespace

void FailOnWaitCycle(World& world, const TaskState& task) {
  // A wait that can be interrupted has a way out. No other cycle can lie ahead: it would have
  // failed the run as it closed.
  const auto stuck_on = [&](const TaskState& waiter) {
    const TaskState* const awaited = AwaitedBy(world, waiter);
    return awaited != nullptr && !waiter.wait->interruptible ? awaited : nullptr;
  };
  const TaskState* link = stuck_on(task);
  while (link != nullptr && link != &task) link = stuck_on(*link);
  if (link == nullptr) return;

  TaskList cycle = {&task};
  while ((link = stuck_on(*link)) != &task) cycle.push_back(link);
  // The same bug has the same place, whichever task closes the cycle.
  const auto place_of = [](const TaskState* member) { return PlaceOf(member->where); };
  std::ranges::rotate(cycle, std::ranges::min_element(cycle, {}, place_of));
  world.checks.Fail("deadlock", "these tasks wait for each other:" + WaitLines(world, cycle),
                    place_of(cycle[0]));
}

void FailOnStandstill(World& world) {
  const TaskList tasks = LiveTasks(world, /*clients_only=*/false);
  world.checks.Fail(
      "deadlock",
      "a client has not returned, and nothing is left to wake any task:" + WaitLines(world, tasks),
      PlaceOf(tasks[0]->where), tasks[0]);
}

void FailOnStepLimit(World& world, const TaskState& next) {
  std::string message = Concat("the run has not ended after ", world.scheduler.steps(),
                               " steps and ", Duration(world.scheduler.now()), "; ",
                               FullNameOf(next), " was next, at ", PlaceOf(next.where),
                               ". If the run is meant to be this long, call Sim::SetStepLimit, or "
                               "give exec --set max_steps=N");
  const TaskList clients = LiveTasks(world, /*clients_only=*/true);
  if (!clients.empty()) message += ". Unfinished clients:" + WaitLines(world, clients);
  // Which task happens to be next says little about the bug, so the place is left out.
  world.checks.Fail("step-limit", message, "", &next);
}

}  // namespace detsim::internal
