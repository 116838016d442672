// Futexes. pthread_once, the locks of streams and the C++ library's waits all block here.

#include <linux/futex.h>
#include <sched.h>

#include <array>
#include <cerrno>
#include <climits>

#include "calls/signals.h"
#include "calls/system_calls.h"
#include "core/modules.h"

namespace detsim::internal::posix {
namespace {

ObjectId FutexObject(const Thread& thread, const void* word) {
  if (thread.delegated != nullptr) return thread.delegated->object;
  return Mix(thread.node.name_hash, StaticIdentity(word));
}

// The locks that leave their waits to the C library have exact rules of their own.
bool OrdersThreads(const Thread& thread) {
  return thread.process.races != nullptr && thread.delegated == nullptr;
}

IoResult FutexWait(Thread& thread, const std::uint32_t* word, std::uint32_t value, Time deadline) {
  const ObjectId object = FutexObject(thread, word);
  if (thread.delegated == nullptr) thread.Step(object);
  if (*word != value) return -EAGAIN;
  const char* const kind = thread.delegated != nullptr ? thread.delegated->kind : "a wake-up in";
  const auto wait = [&]() -> IoResult {
    const IoResult for_signal = deadline < kEndOfTime ? -EINTR : kRestart;
    if (const IoResult ended = Interruption(thread, for_signal)) return ended;
    if (!thread.WaitOnWord(kind, word, object, deadline)) return -ETIMEDOUT;
    if (OrdersThreads(thread)) thread.process.races->Acquire(thread, NumberOf(word));
    return thread.was_interrupted() && thread.process.signals.DueFor(thread) != 0 ? for_signal : 0;
  };
  return thread.delegated != nullptr && thread.delegated->is_cancellable ? thread.Cancellable(wait)
                                                                         : wait();
}

// With nobody to wake it takes no step: the end of every lazy initialization comes here, and which
// of them the harness has done already must not matter.
IoResult FutexWake(Thread& thread, const std::uint32_t* word, std::size_t most) {
  std::vector<TaskState*> waiters = thread.WaitersOn(word);
  waiters.resize(std::min(waiters.size(), most));
  for (TaskState* waiter : waiters) thread.engine.scheduler.Wake(*waiter);
  if (waiters.empty()) return 0;
  if (OrdersThreads(thread)) thread.process.races->Release(thread, NumberOf(word));
  thread.Step(FutexObject(thread, word));
  return static_cast<IoResult>(waiters.size());
}

// Changes `other` as `encoded` says, and wakes its waiters too if its old value passes a test.
IoResult WakeAndChange(Thread& thread, const std::uint32_t* word, std::size_t most,
                       std::uint32_t* other, std::size_t most_on_other, std::uint32_t encoded) {
  const std::uint32_t change = encoded >> 28 & 7;
  const std::uint32_t test = encoded >> 24 & 15;
  if (change > FUTEX_OP_XOR || test > FUTEX_OP_CMP_GE) return -ENOSYS;
  auto operand = static_cast<std::uint32_t>(static_cast<std::int32_t>(encoded << 8) >> 20);
  if (encoded >> 31 != 0) operand = 1U << operand % 32;
  const std::int32_t bound = static_cast<std::int32_t>(encoded << 20) >> 20;
  thread.Step(FutexObject(thread, other));
  const auto old = static_cast<std::int32_t>(*other);
  *other = std::array{operand, *other + operand, *other | operand, *other & ~operand,
                      *other ^ operand}[change];
  const bool passes = std::array{old == bound, old != bound, old<bound, old <= bound, old> bound,
                                 old >= bound}[test];
  const IoResult woken = FutexWake(thread, word, most);
  return woken + (passes ? FutexWake(thread, other, most_on_other) : 0);
}

// Where the kernel would wake only some waiters or move them, all wake, which every user allows
// for.
IoResult Futex(Thread& thread, const std::uint32_t* word, int operation, std::uint32_t value,
               const timespec* time, std::uint32_t* other, std::uint32_t third) {
  if (const Thread::Delegated* const outer = thread.delegated) {
    thread.BeginCall(outer->call, outer->pc, outer->frame);
  }
  if (NumberOf(word) % sizeof *word != 0) return -EINVAL;
  const clockid_t clock =
      (operation & FUTEX_CLOCK_REALTIME) != 0 ? CLOCK_REALTIME : CLOCK_MONOTONIC;
  switch (operation & FUTEX_CMD_MASK) {
    case FUTEX_WAIT:
      return IsValidTimeout(time) ? FutexWait(thread, word, value, thread.DeadlineIn(time))
                                  : -EINVAL;
    case FUTEX_WAIT_BITSET:
      if (third == 0 || !IsValidTimeout(time)) return -EINVAL;
      return FutexWait(thread, word, value, thread.DeadlineAt(clock, time));
    case FUTEX_WAKE:
      return FutexWake(thread, word, value);
    case FUTEX_WAKE_OP:
      return WakeAndChange(thread, word, value, other, static_cast<std::uint32_t>(NumberOf(time)),
                           third);
    case FUTEX_WAKE_BITSET:
      if (third == 0) return -EINVAL;
      return FutexWake(thread, word, third == FUTEX_BITSET_MATCH_ANY ? value : INT_MAX);
    case FUTEX_CMP_REQUEUE:
      return *word == third ? FutexWake(thread, word, INT_MAX) : -EAGAIN;
    case FUTEX_REQUEUE:
      return FutexWake(thread, word, INT_MAX);
    case FUTEX_UNLOCK_PI:  // How the C library asks whether mutexes can inherit priorities.
      return -EPERM;
    default:
      thread.Refuse(Concat(" with operation ", operation & FUTEX_CMD_MASK));
  }
}

}  // namespace

void AddFutexCalls(CallTable& table) {
  table.Add(SYS_futex, Futex);
  table.Add(SYS_sched_yield, [](Thread& thread) -> IoResult { return thread.Yield(), 0; });
}

// Loops call it so often that the trap is worth avoiding.
extern "C" int sched_yield() noexcept {
  return DETSIM_INTERPOSE(sched_yield, (), (thread.Yield(), 0));
}

}  // namespace detsim::internal::posix
