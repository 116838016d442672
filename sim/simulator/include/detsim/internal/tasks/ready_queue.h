#ifndef DETSIM_INTERNAL_TASKS_READY_QUEUE_H_
#define DETSIM_INTERNAL_TASKS_READY_QUEUE_H_

#include <algorithm>
#include <cassert>
#include <cstddef>
#include <span>
#include <vector>

#include "detsim/internal/tasks/task_state.h"

namespace detsim::internal {

// The tasks that can run, in line. Contiguous, so that a Decider can be shown them as they are.
class ReadyQueue {
 public:
  bool empty() const { return first_ == end_; }
  std::size_t size() const { return end_ - first_; }
  TaskState& operator[](std::size_t index) const {
    return TaskOf(first_[static_cast<std::ptrdiff_t>(index)]);
  }

  std::span<const Action* const> Front(std::size_t most) const {
    return {first_, std::min(size(), most)};
  }

  void PushBack(TaskState& task) {
    if (end_ == slots_.end()) MakeRoom();
    *end_++ = &task;
  }

  void PushFront(TaskState& task) {
    if (first_ == slots_.begin() + kBlock) MakeRoom();
    *--first_ = &task;
  }

  // Closes the gap from the front, by moving whole blocks: a length that seldom varies spares the
  // processor mispredictions, which would take a fifth of a step. The excess is of free slots.
  TaskState& Take(std::size_t index) {
    assert(index < size());
    const auto gap = first_++ + static_cast<std::ptrdiff_t>(index);
    TaskState& task = TaskOf(*gap);
    if (index != 0)
      std::copy_backward(gap - static_cast<std::ptrdiff_t>(index | (kBlock - 1)), gap, gap + 1);
    return task;
  }

  // Calls `remove` once for each task, in order.
  template <class Predicate>
  void RemoveIf(Predicate remove) {
    end_ = std::remove_if(first_, end_, [&](const Action* it) { return remove(TaskOf(it)); });
  }

 private:
  using Slots = std::vector<const Action*>;

  // The line always has this many free slots before it.
  static constexpr std::ptrdiff_t kBlock = 16;
  // The fewest free slots that MakeRoom leaves at each end of the line.
  static constexpr std::ptrdiff_t kMinMargin = 64;

  static TaskState& TaskOf(const Action* action) {
    return *static_cast<TaskState*>(const_cast<Action*>(action));
  }

  // Leaves space at both ends in proportion to the line, so that the cost is amortized.
  [[gnu::noinline]] void MakeRoom() {
    const std::ptrdiff_t count = end_ - first_;
    const std::ptrdiff_t margin = count + kMinMargin;
    std::shift_left(slots_.begin(), end_, first_ - slots_.begin());
    slots_.resize(std::max<std::size_t>(slots_.size(), count + 2 * margin));
    first_ = slots_.begin() + margin;
    end_ = std::copy_n(slots_.begin(), count, first_);
  }

  Slots slots_ = Slots(2 * kMinMargin);
  Slots::iterator first_ = slots_.begin() + kMinMargin;
  Slots::iterator end_ = first_;
};

}  // namespace detsim::internal

#endif  // DETSIM_INTERNAL_TASKS_READY_QUEUE_H_
