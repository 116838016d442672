// Futexes. pthread_once, the locks of streams and the C++ library's waits need nothing more.

#include <linux/futex.h>
#include <sched.h>

#include <cerrno>
#include <climits>

#include "calls/system_calls.h"
#include "core/modules.h"

namespace detsim::internal::posix {
namespace {

ObjectId FutexObject(const Thread& thread, const void* word) {
  if (thread.delegated != nullptr) return thread.delegated->object;
  return Mix(thread.node.name_hash, StaticIdentity(word));
}

IoResult FutexWait(Thread& thread, const std::uint32_t* word, std::uint32_t value, Time deadline) {
  const ObjectId object = FutexObject(thread, word);
  if (thread.delegated == nullptr) thread.Step(object);
  if (*word != value) return -EAGAIN;
  const char* const kind = thread.delegated != nullptr ? thread.delegated->kind : "a wake-up in";
  const auto wait = [&] {
    return thread.WaitOnWord(kind, word, object, deadline) ? 0 : -ETIMEDOUT;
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
  if (!waiters.empty()) thread.Step(FutexObject(thread, word));
  return static_cast<IoResult>(waiters.size());
}

// Where the kernel would wake only some waiters or move them, all wake, which every user allows
// for.
IoResult Futex(Thread& thread, const std::uint32_t* word, int operation, std::uint32_t value,
               const timespec* time, const std::uint32_t* /*other*/, std::uint32_t third) {
  if (thread.delegated != nullptr) thread.call = thread.delegated->call;
  const clockid_t clock =
      (operation & FUTEX_CLOCK_REALTIME) != 0 ? CLOCK_REALTIME : CLOCK_MONOTONIC;
  switch (operation & FUTEX_CMD_MASK) {
    case FUTEX_WAIT:
      return FutexWait(thread, word, value, thread.DeadlineIn(time));
    case FUTEX_WAIT_BITSET:
      return FutexWait(thread, word, value, thread.DeadlineAt(clock, time));
    case FUTEX_WAKE:
      return FutexWake(thread, word, value);
    case FUTEX_WAKE_BITSET:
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
