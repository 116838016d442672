#include "core/deadlocks.h"

#include <algorithm>
#include <optional>
#include <set>
#include <span>
#include <vector>

#include "core/thread.h"

namespace detsim::internal::posix {
namespace {

using Frames = std::vector<const void*>;

constexpr std::size_t kNearestCallers = 5;
constexpr std::size_t kMaxQualifyingPlaces = 4;
constexpr std::size_t kMaxDescribedLocks = 8;

std::optional<HeldLock> TakeFrom(std::vector<HeldLock>& held, const void* address) {
  const auto found = std::ranges::find(held.rbegin(), held.rend(), address, &HeldLock::address);
  if (found == held.rend()) return std::nullopt;
  const HeldLock lock = *found;
  held.erase(std::next(found).base());
  return lock;
}

// Oldest first.
std::vector<const Thread*> ThreadsOf(const Process& process) {
  std::vector<const Thread*> threads;
  for (const auto& [pointer, thread] : process.layer.threads) {
    if (&thread->process == &process) threads.push_back(thread.get());
  }
  std::ranges::sort(threads, {}, &Thread::id);
  return threads;
}

// Null unless the thread is blocked.
const Wait* WaitOf(const Thread& thread) {
  const TaskState* const task = thread.engine.scheduler.Find(thread.task_id);
  return task != nullptr && task->phase == TaskState::Phase::kWaiting ? task->wait : nullptr;
}

const void* AwaitedLock(const Thread& thread) {
  const Wait* const wait = WaitOf(thread);
  if (wait == nullptr) return nullptr;
  return thread.delegated != nullptr ? thread.delegated->lock : wait->word;
}

bool WaitsForGood(const Thread& thread) {
  const Wait* const wait = WaitOf(thread);
  return wait != nullptr && wait->deadline >= kEndOfTime;
}

// What keeps a thread waiting: another thread, a lock of that one's, or a lock of one that ended.
struct Obstacle {
  const Thread* thread = nullptr;
  const HeldLock* lock = nullptr;
};

Obstacle ObstacleOf(const Thread& waiter) {
  const void* const address = AwaitedLock(waiter);
  Obstacle obstacle;
  for (const Thread* const other : ThreadsOf(waiter.process)) {
    const auto held = std::ranges::find(other->held_locks, address, &HeldLock::address);
    if (held == other->held_locks.end()) continue;
    obstacle = {other, &*held};
    if (WaitsForGood(*other)) break;  // Of several readers, one that is itself stuck.
  }
  if (obstacle.thread != nullptr) return obstacle;
  for (const HeldLock& lock : waiter.process.abandoned_locks) {
    if (lock.address == address) return {nullptr, &lock};
  }
  const Wait* const wait = WaitOf(waiter);
  if (wait == nullptr || wait->holder == nullptr) return {};
  return {ThreadOfTask(waiter.layer, *wait->holder)};
}

Frames NearestCallers(const CallStack* stack) {
  Frames frames = ProgramFramesOf(stack);
  frames.resize(std::min(frames.size(), kNearestCallers));
  return frames;
}

// `holding.thread`'s wait, without the outer frames that it shares with the taking of the lock.
Frames PathFromLockToWait(const Obstacle& holding) {
  if (holding.lock == nullptr) return NearestCallers(holding.thread->waiting_in);
  Frames waiting = ProgramFramesOf(holding.thread->waiting_in);
  Frames taking = ProgramFramesOf(holding.lock->taken_at);
  while (waiting.size() > 1 && !taking.empty() && waiting.back() == taking.back()) {
    waiting.pop_back();
    taking.pop_back();
  }
  return waiting;
}

Frames FramesOfCycle(std::span<const Obstacle> cycle) {
  std::vector<Frames> paths;
  for (const Obstacle& member : cycle) paths.push_back(PathFromLockToWait(member));
  if (std::ranges::count(paths, paths[0]) == std::ssize(paths)) {
    const Frames first = ProgramFramesOf(cycle[0].thread->waiting_in);
    for (const Obstacle& member : cycle) {
      const Frames other = ProgramFramesOf(member.thread->waiting_in);
      const auto [one, another] = std::ranges::mismatch(first, other);
      if (one != first.end() && another != other.end()) paths.push_back({*one, *another});
    }
  }
  if (std::ranges::all_of(paths, [](const Frames& path) { return path.size() <= 1; })) return {};
  Frames frames;
  for (const Frames& path : paths) frames.insert(frames.end(), path.begin(), path.end());
  return frames;
}

Frames FramesOfDeadlock(const Thread& first) {
  std::vector<Obstacle> chain = {{&first}};
  for (;;) {
    const Thread& last = *chain.back().thread;
    const Obstacle next = ObstacleOf(last);
    if (next.thread == nullptr || !WaitsForGood(*next.thread)) {
      return NearestCallers(next.lock != nullptr ? next.lock->taken_at : last.waiting_in);
    }
    const auto again = std::ranges::find(chain, next.thread, &Obstacle::thread);
    if (again != chain.end()) {
      *again = next;
      return FramesOfCycle({again, chain.end()});
    }
    chain.push_back(next);
  }
}

std::string DescribeHeldLock(const Thread& holder, const HeldLock& lock) {
  std::string wanted;
  for (const Thread* const other : ThreadsOf(holder.process)) {
    if (!wanted.empty() || AwaitedLock(*other) != lock.address) continue;
    wanted =
        Concat(" that ", FullNameOf(*other->engine.scheduler.Find(other->task_id)), " waits for");
  }
  return Concat("\n    and holds a lock", wanted,
                lock.is_shared ? ", taken for reading" : ", taken", DescribeStack(lock.taken_at));
}

}  // namespace

HeldLock ForgetHeldLock(Thread& thread, const void* address) {
  if (const auto own = TakeFrom(thread.held_locks, address)) return *own;
  for (const auto& [pointer, other] : thread.layer.threads) {
    if (&other->process != &thread.process) continue;
    if (const auto theirs = TakeFrom(other->held_locks, address)) return *theirs;
  }
  return TakeFrom(thread.process.abandoned_locks, address).value_or(HeldLock());
}

Thread* ThreadOfTask(const Layer& layer, TaskId task) {
  for (const auto& [pointer, thread] : layer.threads) {
    if (thread->task_id == task) return thread.get();
  }
  return nullptr;
}

std::string DescribeWaitingThread(const Layer& layer, const TaskState& task) {
  const Thread* const thread = ThreadOfTask(layer, task.id);
  if (thread == nullptr) return "";
  std::string text = WaitOf(*thread) != nullptr ? DescribeStack(thread->waiting_in) : "";
  const std::span held(thread->held_locks);
  for (const HeldLock& lock : held.last(std::min(held.size(), kMaxDescribedLocks))) {
    text += DescribeHeldLock(*thread, lock);
  }
  const Obstacle obstacle = ObstacleOf(*thread);
  if (obstacle.thread != nullptr || obstacle.lock == nullptr) return text;
  return Concat(text, "\n    and the thread that ended without releasing it had taken it",
                DescribeStack(obstacle.lock->taken_at));
}

std::string QualifyPlaceOfWait(const Layer& layer, const TaskState& task) {
  const Thread* const thread = ThreadOfTask(layer, task.id);
  if (thread == nullptr) return "";
  std::set<std::string> places;
  for (const void* const pc : FramesOfDeadlock(*thread)) places.insert(PlaceOfCall(pc));
  places.erase(PlaceOf(task.where));
  std::string text;
  std::size_t count = 0;
  std::uint64_t rest = 0;
  for (const std::string& place : places) {
    if (++count > kMaxQualifyingPlaces) {
      rest = Mix(rest, HashName(place));
    } else {
      text += Concat(count == 1 ? " via " : ", ", place);
    }
  }
  if (count <= kMaxQualifyingPlaces) return text;
  return Concat(text, " and others ", absl::Hex(rest >> 40, absl::kZeroPad6));
}

}  // namespace detsim::internal::posix
