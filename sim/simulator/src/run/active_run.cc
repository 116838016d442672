#include "run/active_run.h"

#include <atomic>
#include <cstdlib>
#include <exception>
#include <stdexcept>

#include "run/world.h"

namespace detsim::internal {
namespace {

thread_local World* active_world = nullptr;
std::atomic<std::terminate_handler> other_terminate_handler = nullptr;

[[noreturn]] void OnTerminate() {
  if (active_world != nullptr && active_world->scheduler.current() != nullptr) {
    active_world->checks.FailOnException();
    active_world->scheduler.LeaveForGood();
  }
  if (const std::terminate_handler handler = other_terminate_handler) handler();
  std::abort();
}

}  // namespace

ActiveRun::ActiveRun(World& world) : outer_(active_world) {
  if (outer_ == &world) throw std::logic_error("a Sim cannot be run from its own task or callback");
  if (std::get_terminate() != &OnTerminate) {
    const std::terminate_handler replaced = std::set_terminate(&OnTerminate);
    if (replaced != &OnTerminate) other_terminate_handler = replaced;
  }
  std::atomic_signal_fence(std::memory_order_release);
  active_world = &world;
}

ActiveRun::~ActiveRun() { active_world = outer_; }

std::optional<Position> CurrentPosition(const void* fault_address) {
  if (active_world == nullptr) return std::nullopt;
  const Scheduler& scheduler = active_world->scheduler;
  Position position{.steps = scheduler.steps(),
                    .time_ns = scheduler.now(),
                    .trace_hash = active_world->tracer.hash(),
                    .deviations = &active_world->injector.counts(),
                    .stack_bytes = scheduler.stack_bytes()};
  const TaskState* task = scheduler.OwnerOfGuard(fault_address);
  position.stack_overflow = task != nullptr;
  if (task == nullptr) task = scheduler.current();
  if (task != nullptr) {
    position.node = task->node->name;
    position.task = task->name;
  }
  return position;
}

std::uint64_t CurrentStep() {
  return active_world != nullptr ? active_world->scheduler.steps() : 0;
}

}  // namespace detsim::internal
