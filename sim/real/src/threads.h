#ifndef DETSIM_THREADS_H_
#define DETSIM_THREADS_H_

#include <array>
#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string_view>
#include <thread>
#include <unordered_map>
#include <utility>
#include <vector>

#include "waiter.h"

namespace detsim::internal {

// An Env's tasks, one thread each. The methods have the contracts of the Env's that call them.
class Threads {
 public:
  // Throws std::system_error if the system has no thread to give.
  TaskId Start(std::string_view name, TaskBody body);
  IoResult Join(TaskId id, bool interruptible);
  void Cancel(TaskId id);
  bool Finished(TaskId id) { return Find(id) == nullptr; }

  // Cancels all tasks, and any that they start, and waits for them.
  void StopAll();

  // Unlike the kernel's futex, this can be cancelled.
  IoResult WaitOnWord(const std::atomic<std::uint32_t>& word, std::uint32_t value, Instant deadline,
                      bool interruptible);
  void WakeWord(const void* word, bool all);
  // Between these, the next WakeWord wakes the calling thread's Waiter.
  void Watch(const void* word);
  void Unwatch(const void* word);

 private:
  struct Running {
    Waiter waiter;
    std::atomic<std::uint32_t> done = 0;
    std::thread thread;
  };

  struct WordQueue {
    std::mutex mutex;
    std::vector<std::pair<const void*, Waiter*>> waiting;  // Oldest first.
  };

  std::shared_ptr<Running> Find(TaskId id);
  void Finish(Running& task);
  WordQueue& QueueOf(const void* word);

  std::mutex mutex_;
  std::condition_variable emptied_;
  std::unordered_map<TaskId, std::shared_ptr<Running>> running_;
  std::thread last_finished_;  // Each thread joins the one that finished before it.
  bool stopping_ = false;
  std::array<WordQueue, 64> word_queues_;
};

}  // namespace detsim::internal

#endif  // DETSIM_THREADS_H_
