// The part of the scheduler that ends a run with a failure, and reports who waits for what.

#include <cxxabi.h>

#include <algorithm>
#include <cstdlib>
#include <exception>
#include <memory>
#include <vector>

#include "detsim/internal/tasks/scheduler.h"

namespace detsim::internal {
namespace {

using TaskList = std::vector<const TaskState*>;

std::string CurrentExceptionType() {
  const std::type_info* const type = abi::__cxa_current_exception_type();
  const std::unique_ptr<char, decltype(&std::free)> readable(
      abi::__cxa_demangle(type->name(), nullptr, nullptr, nullptr), &std::free);
  return readable != nullptr ? readable.get() : type->name();
}

std::string CurrentExceptionText() {
  try {
    throw;
  } catch (const std::exception& exception) {
    return Concat(": ", exception.what());
  } catch (...) {
    return "";
  }
}

const TaskState* AwaitedBy(const Scheduler& scheduler, const TaskState& task) {
  if (task.phase != TaskState::Phase::kWaiting || task.wait->holder == nullptr) return nullptr;
  return scheduler.Find(task.wait->holder->load(std::memory_order_relaxed));
}

std::string WaitText(const Scheduler& scheduler, const TaskState& task) {
  if (task.phase != TaskState::Phase::kWaiting) return "is busy";
  const Wait& wait = *task.wait;
  if (wait.kind == nullptr) return "sleeps";
  const TaskState* const awaited = AwaitedBy(scheduler, task);
  if (wait.word == nullptr && awaited != nullptr) {
    return Concat("waits for ", FullNameOf(*awaited), " to end");
  }
  std::string text = Concat("waits for ", wait.kind, " '", task.label, "'");
  if (wait.holder == nullptr) return text;
  return Concat(text, ", held by ", awaited != nullptr ? FullNameOf(*awaited) : "an ended task",
                ",");
}

std::string WaitLines(Scheduler& scheduler, const TaskList& tasks) {
  constexpr std::size_t kMaxLines = 40;
  std::string text;
  for (std::size_t i = 0; i < std::min(tasks.size(), kMaxLines); ++i) {
    text += Concat("\n  ", FullNameOf(*tasks[i]), " ", WaitText(scheduler, *tasks[i]), " at ",
                   PlaceOf(tasks[i]->where));
    if (const auto& describe = scheduler.hooks().describe_task) text += describe(*tasks[i]);
  }
  if (tasks.size() > kMaxLines) text += Concat("\n  and ", tasks.size() - kMaxLines, " more");
  return text;
}

std::string PlaceOfWait(Scheduler& scheduler, const TaskState& task) {
  const auto& qualify = scheduler.hooks().qualify_place;
  return PlaceOf(task.where) + (qualify != nullptr ? qualify(task) : "");
}

// Oldest first, with those of unfinished clients ahead of the rest.
TaskList LiveTasks(const Scheduler& scheduler, bool clients_only) {
  TaskList tasks;
  scheduler.tasks().ForEach([&](const TaskState& task) {
    if (task.phase == TaskState::Phase::kEnded) return;
    if (!clients_only || task.node->awaited) tasks.push_back(&task);
  });
  std::ranges::sort(
      tasks, {}, [](const TaskState* task) { return std::pair(!task->node->awaited, task->id); });
  return tasks;
}

}  // namespace

void Scheduler::Fail(std::string_view invariant, std::string_view message, std::string_view place,
                     const TaskState* task) {
  if (failed()) return;
  if (task == nullptr) task = current_;
  const NodeState* const node = task != nullptr ? task->node : nullptr;
  failure_ = {.invariant = AsUtf8(invariant),
              .message = AsUtf8(message),
              .place = AsUtf8(place),
              .node = task != nullptr ? AsUtf8(node->name) : "",
              .task = task != nullptr ? AsUtf8(task->name) : "",
              .time = Duration(now_)};
  tracer_.AddToHash(now_, HashName(invariant));
  Interrupt();
  if (!tracer_.wants_events()) return;
  hooks_.as_harness([&] {
    Event event = NewEvent(Event::FAILURE, node, task, invariant, message, {});
    event.set_place(AsUtf8(place));
    tracer_.Record(event);
  });
}

void Scheduler::FailOnException() {
  const std::string who = current_ != nullptr ? FullNameOf(*current_) : "a check or an observer";
  if (std::current_exception() == nullptr) {
    return Fail("uncaught-exception", Concat(who, " called std::terminate"), "std::terminate");
  }
  if (const auto known = explain_exception_ != nullptr ? explain_exception_() : std::nullopt) {
    return Fail(known->invariant, known->message, known->place);
  }
  // The line of the throw is not known, so the type stands for the place.
  const std::string type = CurrentExceptionType();
  Fail("uncaught-exception", Concat(who, " threw ", type, CurrentExceptionText()), type);
}

void Scheduler::FailOnWaitCycle(const TaskState& task) {
  // A wait that can be interrupted has a way out. No other cycle can lie ahead: it would have
  // failed the run as it closed.
  const auto stuck_on = [&](const TaskState& waiter) {
    const TaskState* const awaited = AwaitedBy(*this, waiter);
    return awaited != nullptr && !waiter.wait->interruptible ? awaited : nullptr;
  };
  const TaskState* link = stuck_on(task);
  while (link != nullptr && link != &task) link = stuck_on(*link);
  if (link == nullptr) return;

  TaskList cycle = {&task};
  while ((link = stuck_on(*link)) != &task) cycle.push_back(link);
  // A bug has one place, whichever task closes the cycle.
  const auto place_of = [](const TaskState* member) { return PlaceOf(member->where); };
  std::ranges::rotate(cycle, std::ranges::min_element(cycle, {}, place_of));
  Fail("deadlock", "these tasks wait for each other:" + WaitLines(*this, cycle),
       PlaceOfWait(*this, *cycle[0]));
}

void Scheduler::FailOnStandstill() {
  const TaskList tasks = LiveTasks(*this, /*clients_only=*/false);
  Fail("deadlock",
       "a client has not returned, and nothing is left to wake any task:" + WaitLines(*this, tasks),
       PlaceOfWait(*this, *tasks[0]), tasks[0]);
}

void Scheduler::FailOnStuckWait(const TaskState& task, std::string_view why) {
  TaskList tasks = LiveTasks(*this, /*clients_only=*/false);
  std::erase(tasks, &task);
  tasks.insert(tasks.begin(), &task);
  Fail("stuck-wait", Concat(why, WaitLines(*this, tasks)), PlaceOfWait(*this, task), &task);
}

void Scheduler::FailOnStepLimit(const TaskState& next) {
  std::string message =
      Concat("the run has not ended after ", steps_, " steps and ", Duration(now_), "; ",
             FullNameOf(next), " was next, at ", PlaceOf(next.where),
             ". If the run is meant to be this long, call Sim::SetStepLimit, or "
             "give exec --set max_steps=N");
  const TaskList clients = LiveTasks(*this, /*clients_only=*/true);
  if (!clients.empty()) message += ". Unfinished clients:" + WaitLines(*this, clients);
  // Which task happens to be next says little about the bug, so the place is left out.
  Fail("step-limit", message, "", &next);
}

}  // namespace detsim::internal
