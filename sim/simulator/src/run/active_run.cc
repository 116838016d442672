#include <atomic>
#include <cstdlib>
#include <exception>
#include <stdexcept>

#include "absl/cleanup/cleanup.h"
#include "run/world.h"

namespace detsim::internal {
namespace {

thread_local Scheduler* active_scheduler = nullptr;
std::atomic<std::terminate_handler> other_terminate_handler = nullptr;

[[noreturn]] void OnTerminate() {
  if (active_scheduler != nullptr && active_scheduler->current() != nullptr) {
    active_scheduler->FailOnException();
    active_scheduler->LeaveForGood();
  }
  if (const std::terminate_handler handler = other_terminate_handler) handler();
  std::abort();
}

}  // namespace

void RunAsActive(Scheduler& scheduler, absl::FunctionRef<void()> work) {
  if (active_scheduler == &scheduler) {
    throw std::logic_error("a Sim cannot be run from its own task or callback");
  }
  if (std::get_terminate() != &OnTerminate) {
    const std::terminate_handler replaced = std::set_terminate(&OnTerminate);
    if (replaced != &OnTerminate) other_terminate_handler = replaced;
  }
  const absl::Cleanup restore = [outer = active_scheduler] { active_scheduler = outer; };
  std::atomic_signal_fence(std::memory_order_release);
  active_scheduler = &scheduler;
  work();
}

std::optional<Position> CurrentPosition(const void* fault_address) {
  if (active_scheduler == nullptr) return std::nullopt;
  const Scheduler& scheduler = *active_scheduler;
  Position position{.steps = scheduler.steps(),
                    .time_ns = scheduler.now(),
                    .trace_hash = scheduler.tracer().hash(),
                    .deviations = &scheduler.tracer().deviations(),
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

std::uint64_t CurrentStep() { return active_scheduler != nullptr ? active_scheduler->steps() : 0; }

}  // namespace detsim::internal
