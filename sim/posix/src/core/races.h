// The race detector of one process: happens-before by vector clocks, with atomics and fences by
// the rules of C++. It takes no step, so a run goes the same way with it and without it, up to the
// race. All of this is the harness's side, unless it says otherwise.

#ifndef DETSIM_POSIX_CORE_RACES_H_
#define DETSIM_POSIX_CORE_RACES_H_

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "core/shadow_memory.h"
#include "core/vector_clock.h"
#include "detsim/internal/preempt_hooks.h"

namespace detsim::internal::posix {

class Thread;

// What the detector keeps for a thread.
struct ThreadClocks {
  std::uint32_t number = 0;
  std::uint32_t slot = 0;
  VectorClock now;
  VectorClock at_release_fence;   // What its relaxed stores publish.
  VectorClock for_acquire_fence;  // What its relaxed loads have seen published.
  int ignoring = 0;               // By annotations, which nest.
};

// Names what threads synchronize through: the address of a lock, or a number that is no address.
using SyncKey = std::uintptr_t;

class RaceDetector {
 public:
  static constexpr SyncKey kEndedThreads = SyncKey{1} << 63;
  static constexpr SyncKey kExitHandlers = kEndedThreads + 1;
  SyncKey NewKey() { return ++last_key_; }

  // While one thread is left, after all that others did, nothing can race, and calls do nothing.
  // This may be asked on the program's side.
  bool idle() const { return idle_; }

  // ---- Threads

  // `parent` is null for the first.
  void Start(Thread* parent, Thread& thread);
  void Finish(Thread& thread);
  void Join(Thread& joiner, const Thread& finished);

  // ---- Locks and their like

  // An acquisition follows all releases of the key, but a shared one only those that are not
  // shared.
  void Acquire(Thread& thread, SyncKey key, bool is_shared = false);
  void Release(Thread& thread, SyncKey key, bool is_shared = false);

  void ArriveAtBarrier(Thread& thread, SyncKey key);
  void LeaveBarrier(Thread& thread, SyncKey key);

  // ---- Memory. The first three are for the thread's present call, and fail the run at a race.

  void OnAccess(Thread& thread, const void* address, std::size_t size, bool writes);
  void OnAtomic(Thread& thread, const void* address, std::size_t size,
                preempt::AtomicOperation operation, int order);
  void OnFree(Thread& thread, const void* address, std::size_t size);
  void OnFence(Thread& thread, int order);

  // The memory has a new owner.
  void Forget(const void* address, std::size_t size);
  // Races on it are intended, until it is forgotten.
  void Tolerate(const void* address, std::size_t size);

 private:
  struct Slot {
    std::uint32_t last_access = 0;
    std::uint32_t ended_at = 0;  // 0 while a thread has it.
  };
  struct LockClocks {
    VectorClock exclusive;
    VectorClock shared;
  };
  struct AtomicClock {
    std::size_t size = 0;
    VectorClock published;
    std::uint32_t head = 0;  // The thread that began the release sequence.
  };

  static void Tick(ThreadClocks& clocks);
  MemoryAccess NewAccess(Thread& thread, bool writes, bool is_atomic);
  void Check(Thread& thread, const void* address, std::size_t size, const MemoryAccess& access);
  void IdleIfAlone(const Thread& thread);
  void ForgetClocks(std::uintptr_t address, std::size_t size);
  bool IsTolerated(std::uintptr_t address) const;
  [[noreturn]] void FailOnRace(Thread& thread, const char* action,
                               const ShadowMemory::Conflict& conflict) const;

  bool idle_ = true;
  bool has_seen_access_ = false;
  SyncKey last_key_ = kExitHandlers;
  std::vector<std::string> names_;  // By ThreadClocks::number.
  std::vector<Slot> slots_;
  ShadowMemory shadow_;
  std::map<SyncKey, LockClocks> locks_;
  std::map<std::uintptr_t, AtomicClock> atomics_;
  std::map<SyncKey, std::vector<ThreadClocks*>> at_barriers_;
  std::map<std::uintptr_t, std::size_t> tolerated_;  // Sizes, by address.
};

// Calls `work` with the calling thread and its detector, from the program's side, unless there is
// nothing for one to do. It is no call of the thread's.
void TellRaceDetector(absl::FunctionRef<void(RaceDetector&, Thread&)> work);

}  // namespace detsim::internal::posix

#endif  // DETSIM_POSIX_CORE_RACES_H_
