#ifndef DETSIM_TASK_H_
#define DETSIM_TASK_H_

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/functional/any_invocable.h"
#include "absl/status/status.h"
#include "detsim/label.h"

namespace detsim {

class Env;

using TaskBody = absl::AnyInvocable<void()>;

namespace internal {
using TaskId = std::uint64_t;  // Never reused by an Env. 0 is no task.
}  // namespace internal

// Owns a task started by Env::Spawn. Like std::jthread, it cancels and joins the task when it is
// destroyed or assigned to.
class [[nodiscard]] Task {
 public:
  Task() = default;
  Task(Task&& other) noexcept : env_(other.env_), id_(std::exchange(other.id_, 0)) {}
  Task& operator=(Task&& other) noexcept;
  ~Task() { Stop(); }

  // Blocks until the task has returned. Fails only if the caller is interrupted first.
  absl::Status Join(Location where = Location::current());

  // Makes the task's current and later interruptible calls return CANCELLED. Does not block.
  void Cancel();

  // Cancels the task and blocks until it has returned, whatever happens to the caller.
  void Stop(Location where = Location::current());

  // Lets the task run on without an owner, until it returns or its process ends.
  void Detach() { id_ = 0; }

  // True once the task has returned, and for an empty handle.
  bool finished() const;

 private:
  friend class Env;
  friend class TaskGroup;
  Task(Env* env, internal::TaskId id) : env_(env), id_(id) {}

  Env* env_ = nullptr;
  internal::TaskId id_ = 0;
};

// Owns any number of tasks, and forgets those that have returned. Its destructor cancels them all
// and then joins them. Any task may use a group, and its own tasks may add to it.
class TaskGroup {
 public:
  explicit TaskGroup(Env& env) : env_(env) {}
  TaskGroup(const TaskGroup&) = delete;
  TaskGroup& operator=(const TaskGroup&) = delete;
  ~TaskGroup();

  // As Env::Spawn.
  void Spawn(std::string_view name, TaskBody body, Location where = Location::current());

  // Blocks until every task has returned, even those spawned meanwhile. Fails only if the caller is
  // interrupted first.
  absl::Status Join(Location where = Location::current());

  // Cancels the tasks spawned so far. Does not block.
  void Cancel();

 private:
  absl::Status JoinAll(bool interruptible, Location where);
  // 0 if all have returned.
  internal::TaskId OldestUnfinished();

  Env& env_;
  std::mutex mutex_;  // Guards the rest. Never held across a blocking call.
  std::vector<Task> tasks_;
  std::size_t finished_ = 0;  // So many at the front are known to have returned.
  std::size_t prune_at_ = 8;
  bool closing_ = false;
};

}  // namespace detsim

#endif  // DETSIM_TASK_H_
