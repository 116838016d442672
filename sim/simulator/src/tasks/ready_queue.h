#ifndef DETSIM_TASKS_READY_QUEUE_H_
#define DETSIM_TASKS_READY_QUEUE_H_

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <span>
#include <vector>

#include "tasks/task_state.h"

namespace detsim::internal {

// The tasks that can run, in line. Contiguous, so that a Decider can be shown them as they are.
class ReadyQueue {
 public:
  bool empty() const { return first_ == end_; }
  std::size_t size() const { return end_ - first_; }
  TaskState& operator[](std::size_t index) const { return TaskOf(slots_[first_ + index]); }

  std::span<const Action* const> Front(std::size_t most) const {
    return {&slots_[first_], std::min(size(), most)};
  }

  void PushBack(TaskState& task) {
    if (end_ == slots_.size()) MakeRoom();
    slots_[end_++] = &task;
  }

  // Only for the task that was taken last, whose slot is still free.
  void PushFront(TaskState& task) { slots_[--first_] = &task; }

  TaskState& Take(std::size_t index) {
    TaskState& task = (*this)[index];
    const Action** const line = &slots_[first_++];
    if (index > kSlack) {
      std::copy_backward(line, line + index, line + index + 1);
    } else if (index > 0) {
      // A move of fixed size has no branch to mispredict. The excess lands in free slots.
      const Action* moved[kSlack];
      std::memcpy(static_cast<void*>(moved), static_cast<const void*>(line + index - kSlack),
                  sizeof moved);
      std::memcpy(static_cast<void*>(line + index + 1 - kSlack), static_cast<const void*>(moved),
                  sizeof moved);
    }
    return task;
  }

  // Calls `remove` once for each task, in order.
  template <class Predicate>
  void RemoveIf(Predicate remove) {
    const Action** const line = slots_.data();
    const auto removes = [&](const Action* action) { return remove(TaskOf(action)); };
    end_ = std::remove_if(line + first_, line + end_, removes) - line;
  }

 private:
  // Free slots ahead of the line.
  static constexpr std::size_t kSlack = 16;

  static TaskState& TaskOf(const Action* action) {
    return *static_cast<TaskState*>(const_cast<Action*>(action));
  }

  [[gnu::noinline]] void MakeRoom() {
    const std::size_t count = size();
    if (first_ > kSlack + 1)
      std::copy(slots_.data() + first_, slots_.data() + end_, slots_.data() + kSlack + 1);
    first_ = std::min(first_, kSlack + 1);
    end_ = first_ + count;
    if (4 * end_ > slots_.size()) slots_.resize(4 * end_);
  }

  std::vector<const Action*> slots_ = std::vector<const Action*>(120);
  std::size_t first_ = kSlack;
  std::size_t end_ = kSlack;
};

}  // namespace detsim::internal

#endif  // DETSIM_TASKS_READY_QUEUE_H_
