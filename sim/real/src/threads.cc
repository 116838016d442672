#include "threads.h"

#include <pthread.h>

#include <algorithm>
#include <string>

namespace detsim::internal {

TaskId Threads::Start(std::string_view name, TaskBody body) {
  constexpr std::size_t kLongestThreadName = 15;
  const auto task = std::make_shared<Running>();
  auto run = [this, task, body = std::move(body),
              name = std::string(name.substr(0, kLongestThreadName))]() mutable {
    pthread_setname_np(pthread_self(), name.c_str());
    task->waiter.BecomeCurrent();
    body();
    body = nullptr;
    Finish(*task);
  };
  // `run` outlives the lock, since the body's captures may call back here as they are destroyed.
  const auto shared_run = std::make_shared<decltype(run)>(std::move(run));
  const std::lock_guard lock(mutex_);
  if (stopping_) task->waiter.Cancel();
  task->thread = std::thread([shared_run] { (*shared_run)(); });
  running_.emplace(task->waiter.id(), task);
  return task->waiter.id();
}

void Threads::Finish(Running& task) {
  std::thread previous;
  {
    const std::lock_guard lock(mutex_);
    previous = std::exchange(last_finished_, std::move(task.thread));
    running_.erase(task.waiter.id());
    if (running_.empty()) emptied_.notify_all();
  }
  task.done = 1;
  WakeWord(&task.done, /*all=*/true);
  if (previous.joinable()) previous.join();
}

std::shared_ptr<Threads::Running> Threads::Find(TaskId id) {
  const std::lock_guard lock(mutex_);
  const auto found = running_.find(id);
  return found != running_.end() ? found->second : nullptr;
}

IoResult Threads::Join(TaskId id, bool interruptible) {
  const std::shared_ptr<Running> task = Find(id);
  while (task != nullptr && task->done == 0) {
    if (const IoResult error = WaitOnWord(task->done, 0, kNever, interruptible)) return error;
  }
  return 0;
}

void Threads::Cancel(TaskId id) {
  if (const std::shared_ptr<Running> task = Find(id)) task->waiter.Cancel();
}

void Threads::StopAll() {
  std::unique_lock lock(mutex_);
  stopping_ = true;
  for (const auto& [id, task] : running_) task->waiter.Cancel();
  emptied_.wait(lock, [this] { return running_.empty(); });
  if (last_finished_.joinable()) last_finished_.join();
}

Threads::WordQueue& Threads::QueueOf(const void* word) {
  return word_queues_[Scramble(reinterpret_cast<std::uintptr_t>(word)) % word_queues_.size()];
}

IoResult Threads::WaitOnWord(const std::atomic<std::uint32_t>& word, std::uint32_t value,
                             Instant deadline, bool interruptible) {
  Waiter& waiter = Waiter::Current();
  WordQueue& queue = QueueOf(&word);
  std::unique_lock lock(queue.mutex);
  if (word != value) return 0;
  const auto entry = queue.waiting.emplace_back(&word, &waiter);
  for (;;) {
    lock.unlock();
    const IoResult error = waiter.Wait(deadline, interruptible);
    lock.lock();
    // A wake-up that this thread was given must not be lost to an interruption.
    const auto found = std::ranges::find(queue.waiting, entry);
    if (found == queue.waiting.end()) return 0;
    if (error == 0) continue;
    queue.waiting.erase(found);
    return error;
  }
}

void Threads::Watch(const void* word) {
  WordQueue& queue = QueueOf(word);
  const std::lock_guard lock(queue.mutex);
  queue.waiting.emplace_back(word, &Waiter::Current());
}

void Threads::Unwatch(const void* word) {
  WordQueue& queue = QueueOf(word);
  const std::lock_guard lock(queue.mutex);
  std::erase(queue.waiting, std::pair(word, &Waiter::Current()));
}

void Threads::WakeWord(const void* word, bool all) {
  WordQueue& queue = QueueOf(word);
  const std::lock_guard lock(queue.mutex);
  for (auto entry = queue.waiting.begin(); entry != queue.waiting.end();) {
    if (entry->first != word) {
      ++entry;
      continue;
    }
    entry->second->Wake();
    entry = queue.waiting.erase(entry);
    if (!all) return;
  }
}

}  // namespace detsim::internal
