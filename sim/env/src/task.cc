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

void TaskGroup::Spawn(std::string_view name, TaskBody body, Location where) {
  if (tasks_.size() >= prune_at_) {
    std::erase_if(tasks_, [](const Task& task) { return task.finished(); });
    prune_at_ = std::max(prune_at_, 2 * tasks_.size());
  }
  tasks_.push_back(env_.Spawn(name, std::move(body), where));
}

absl::Status TaskGroup::Join(Location where) {
  for (Task& task : tasks_) DETSIM_RETURN_IF_ERROR(task.Join(where));
  tasks_.clear();
  return absl::OkStatus();
}

void TaskGroup::Cancel() {
  for (Task& task : tasks_) task.Cancel();
}

}  // namespace detsim
