#include "detsim/task.h"

#include <algorithm>

#include "detsim/env.h"
#include "detsim/status_macros.h"

namespace detsim {

Task& Task::operator=(Task&& other) noexcept {
  if (this == &other) return *this;
  Stop();
  env_ = other.env_;
  id_ = std::exchange(other.id_, 0);
  return *this;
}

absl::Status Task::Join(Location where) {
  return id_ == 0 ? absl::OkStatus() : env_->JoinTask(id_, /*interruptible=*/true, where);
}

void Task::Cancel() {
  if (id_ != 0) env_->CancelTask(id_);
}

void Task::Stop(Location where) {
  if (finished()) return;
  Cancel();
  env_->JoinTask(id_, /*interruptible=*/false, where).IgnoreError();
}

bool Task::finished() const { return id_ == 0 || env_->TaskFinished(id_); }

TaskGroup::~TaskGroup() {
  {
    const std::lock_guard lock(mutex_);
    closing_ = true;
  }
  Cancel();
  JoinAll(/*interruptible=*/false, Location::current()).IgnoreError();
}

void TaskGroup::Spawn(std::string_view name, TaskBody body, Location where) {
  Task spawned = env_.Spawn(name, std::move(body), where);
  const std::lock_guard lock(mutex_);
  if (closing_) spawned.Cancel();
  if (tasks_.size() >= prune_at_) {
    std::erase_if(tasks_, [](const Task& task) { return task.finished(); });
    finished_ = 0;
    prune_at_ = std::max(prune_at_, 2 * tasks_.size());
  }
  tasks_.push_back(std::move(spawned));
}

absl::Status TaskGroup::Join(Location where) { return JoinAll(/*interruptible=*/true, where); }

void TaskGroup::Cancel() {
  const std::lock_guard lock(mutex_);
  for (Task& task : tasks_) task.Cancel();
}

absl::Status TaskGroup::JoinAll(bool interruptible, Location where) {
  while (const internal::TaskId task = OldestUnfinished()) {
    DETSIM_RETURN_IF_ERROR(env_.JoinTask(task, interruptible, where));
  }
  return absl::OkStatus();
}

internal::TaskId TaskGroup::OldestUnfinished() {
  const std::lock_guard lock(mutex_);
  while (finished_ < tasks_.size() && tasks_[finished_].finished()) ++finished_;
  return finished_ < tasks_.size() ? tasks_[finished_].id_ : 0;
}

}  // namespace detsim
