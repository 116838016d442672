#ifndef DETSIM_TASKS_READY_QUEUE_H_
#define DETSIM_TASKS_READY_QUEUE_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <utility>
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
    if (end_ + kSlack == slots_.size()) MakeRoom();
    slots_[end_++] = &task;
  }

  void PushFront(TaskState& task) {
    if (first_ == kSlack) MakeRoom();
    slots_[--first_] = &task;
  }

  // Closes the gap from the nearer end of the line.
  TaskState& Take(std::size_t index) {
    TaskState& task = (*this)[index];
    if (index == 0) {
      ++first_;
      return task;
    }
    const std::size_t behind = size() - 1 - index;
    const auto from_front = static_cast<std::ptrdiff_t>(index <= behind);
    const std::ptrdiff_t shift = 2 * from_front - 1;
    // Moves of fixed size, in arithmetic that has no branch to mispredict. Their excess lands in
    // free slots.
    const Action** from = &slots_[first_ + index + 1] - from_front * (kSlack + 1);
    for (auto left = static_cast<std::ptrdiff_t>(std::min(index, behind));;) {
      MoveBlock(from, from + shift, std::make_index_sequence<kSlack / 2>());
      left -= kSlack;
      if (left <= 0) break;
      from -= shift * kSlack;
    }
    first_ += from_front;
    end_ -= 1 - from_front;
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
  // Free slots at each end of the line.
  static constexpr std::ptrdiff_t kSlack = 16;

  static TaskState& TaskOf(const Action* action) {
    return *static_cast<TaskState*>(const_cast<Action*>(action));
  }

  // A memmove of kSlack slots, through registers.
  template <std::size_t... kPairs>
  static void MoveBlock(const Action* const* from, const Action** to,
                        std::index_sequence<kPairs...>) {
    using Pair = std::uintptr_t __attribute__((vector_size(2 * sizeof(void*))));
    Pair pairs[sizeof...(kPairs)];
    (std::memcpy(&pairs[kPairs], static_cast<const void*>(from + 2 * kPairs), sizeof(Pair)), ...);
    (std::memcpy(static_cast<void*>(to + 2 * kPairs), &pairs[kPairs], sizeof(Pair)), ...);
  }

  // Leaves space at both ends in proportion to the line, so that the cost is amortized.
  [[gnu::noinline]] void MakeRoom() {
    const std::size_t count = size();
    const std::size_t margin = count + 2 * kSlack;
    if (slots_.size() < count + 3 * margin) slots_.resize(count + 4 * margin);
    std::memmove(static_cast<void*>(&slots_[margin]), static_cast<const void*>(&slots_[first_]),
                 count * sizeof(const Action*));
    first_ = margin;
    end_ = margin + count;
  }

  std::vector<const Action*> slots_ = std::vector<const Action*>(8 * kSlack);
  std::size_t first_ = 2 * kSlack;
  std::size_t end_ = 2 * kSlack;
};

}  // namespace detsim::internal

#endif  // DETSIM_TASKS_READY_QUEUE_H_
