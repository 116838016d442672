// Loads and stores of instrumented code, as steps. The object of a step is its aligned word.
// The race detector hears of them here, and of fences and annotations.

#include <algorithm>
#include <array>
#include <cerrno>

#include "calls/once.h"
#include "core/modules.h"
#include "core/thread.h"
#include "detsim/internal/preempt_hooks.h"

namespace detsim::internal::posix {
namespace {

constexpr std::uintptr_t kWordBytes = 8;
constexpr Label kRead = "read";
constexpr Label kWrite = "write";

// Tells a thread that waits in a loop from one that works. A nap lets all other threads run until
// they block, which hides races, so one that works must take few.
class SpinWatch {
 public:
  void NoteUnchanged() { changed_ = false; }

  // Before each access. `in_a_row` is false if the thread has made another call since the last.
  void Pace(Thread& thread, ObjectId object, bool writes, bool in_a_row) {
    const bool is_recent = std::ranges::find(recent_, object) != recent_.end();
    if (!is_recent) recent_[next_++ % recent_.size()] = object;
    repeats_ = is_recent && in_a_row ? repeats_ + 1 : 0;
    idle_ = repeats_ > 0 && !changed_ ? idle_ + 1 : 0;
    changed_ = writes;
    if (idle_ == kIdleAccessesPerYield) {
      idle_ = 0;
      thread.Yield();
    } else if (++accesses_ % kAccessesPerSpin == 0 || (idle_ == 0 && repeats_ > kFreeRepeats)) {
      thread.Spin(/*is_waiting=*/false);
    }
  }

 private:
  static constexpr std::uint64_t kIdleAccessesPerYield = 16;
  static constexpr std::uint64_t kAccessesPerSpin = 64;
  static constexpr std::uint64_t kFreeRepeats = 1024;

  std::array<ObjectId, 8> recent_ = {};
  std::size_t next_ = 0;
  std::uint64_t accesses_ = 0;
  std::uint64_t repeats_ = 0;  // Accesses in a row to recent words.
  std::uint64_t idle_ = 0;     // Those of them since it last changed one.
  bool changed_ = false;
};

// On the program's side, where each simulated thread has its own.
[[gnu::tls_model("initial-exec")]] constinit thread_local SpinWatch spin_watch;

// Such as a literal or a virtual table.
bool IsConstant(const char* address) {
  const Module* const module = ModuleAt(address);
  return module != nullptr && std::ranges::none_of(module->globals, [&](std::span<char> range) {
           return Contains(range, address);
         });
}

ObjectId WordAt(Layer& layer, const char* address) {
  const std::uintptr_t offset = NumberOf(address) % kWordBytes;
  const char* const word = address - offset;
  if (const std::uint64_t identity = StaticIdentity(word)) return MemoryObject(identity);
  return MemoryObject(layer.heap.NumberWord(word));
}

const char* BytesAt(const volatile void* address) {
  return static_cast<const char*>(const_cast<const void*>(address));
}

bool WatchesForRaces(const Thread* thread) {
  return thread != nullptr && thread->process.races != nullptr && !thread->process.races->idle();
}

// With a size of 0 it is only a step.
void StepAtAccess(const char* address, std::size_t size, bool writes, const void* pc,
                  const void* frame) {
  const Thread* const self = current_thread;
  if (self == nullptr) return;
  const bool steps = self->process.live_threads > 1 || self->layer.heap.IsFreed(address);
  const bool checks = size != 0 && WatchesForRaces(self);
  if (!steps && !checks) return;
  if (address == reinterpret_cast<const char*>(&errno)) return;
  if (!writes && IsConstant(address)) return;
  const bool in_a_row = self->call == kRead || self->call == kWrite;
  SpinWatch* const watch = &spin_watch;
  Enter(writes ? kWrite : kRead, pc, frame, [&](Thread& thread) {
    if (steps) {
      const ObjectId object = WordAt(thread.layer, address);
      watch->Pace(thread, object, writes, in_a_row);
      const Site& site = thread.site();
      thread.engine.scheduler.Pass(Verb::kPass, site.label, object, site.where, writes);
      thread.layer.heap.CheckUse(thread, address);
    }
    if (checks) thread.process.races->OnAccess(thread, address, size, writes);
  });
}

bool DecideOnSpuriousFailure(Thread& thread) {
  return thread.DecideInCall(Kind::kSpuriousFailure, "weak compare-exchange", "failed spuriously");
}

void Annotate(RaceDetector& races, Thread& thread, preempt::Annotation annotation,
              const void* address, std::size_t size) {
  using enum preempt::Annotation;
  if (annotation == kAcquire) races.Acquire(thread, NumberOf(address));
  if (annotation == kRelease) races.Release(thread, NumberOf(address));
  if (annotation == kBeginIgnoring) ++thread.clocks.ignoring;
  if (annotation == kEndIgnoring) --thread.clocks.ignoring;
  if (annotation == kBenignRace) races.Tolerate(address, size);
  if (annotation == kNewMemory) races.Forget(address, size);
}

}  // namespace

extern "C" {

void detsim_posix_access(const volatile void* address, bool writes, const void* pc) {
  if (WatchesForRaces(current_thread)) {
    Enter(kRead, pc, [](Thread& thread) {
      thread.Fail("unsupported-call",
                  "check_races needs more than the libdetsim_preempt of detsim 1.0.0 tells it. "
                  "Link the program again, with this version's",
                  "libdetsim_preempt");
    });
  }
  StepAtAccess(BytesAt(address), 0, writes, pc, __builtin_frame_address(0));
}

void detsim_posix_sized_access(const volatile void* address, std::size_t size, bool writes,
                               const void* pc) {
  StepAtAccess(BytesAt(address), size, writes, pc, __builtin_frame_address(0));
}

void detsim_posix_unchanged() { spin_watch.NoteUnchanged(); }

void detsim_posix_atomic_done(const volatile void* address, std::size_t size,
                              preempt::AtomicOperation operation, int order, const void* pc) {
  if (!WatchesForRaces(current_thread)) return;
  Enter("atomic", pc, __builtin_frame_address(0), [&, last = current_thread->call](Thread& thread) {
    thread.process.races->OnAtomic(thread, BytesAt(address), size, operation, order);
    thread.call = last;
  });
}

bool detsim_posix_fails_spuriously(const void* pc) {
  if (current_thread == nullptr) return false;
  return Enter(current_thread->call, pc, __builtin_frame_address(0), DecideOnSpuriousFailure);
}

void detsim_posix_fence(int order) {
  if (!WatchesForRaces(current_thread)) return;
  TellRaceDetector([&](RaceDetector& races, Thread& thread) { races.OnFence(thread, order); });
}

void detsim_posix_annotate(preempt::Annotation annotation, const volatile void* address,
                           std::size_t size) {
  if (annotation == preempt::Annotation::kInitialized) return NoteInitialized(BytesAt(address));
  TellRaceDetector([&](RaceDetector& races, Thread& thread) {
    Annotate(races, thread, annotation, BytesAt(address), size);
  });
}

}  // extern "C"
}  // namespace detsim::internal::posix
