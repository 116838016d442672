// Loads and stores of instrumented code, as steps. The object of a step is its aligned word.

#include <algorithm>
#include <array>
#include <cerrno>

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

void StepAtAccess(const char* address, bool writes, const void* pc) {
  const Thread* const self = current_thread;
  if (self == nullptr) return;
  if (self->process.live_threads == 1 && !self->layer.heap.IsFreed(address)) return;
  if (address == reinterpret_cast<const char*>(&errno)) return;
  if (!writes && IsConstant(address)) return;
  const bool in_a_row = self->call == kRead || self->call == kWrite;
  SpinWatch* const watch = &spin_watch;
  Enter(writes ? kWrite : kRead, pc, [&](Thread& thread) {
    const ObjectId object = WordAt(thread.layer, address);
    watch->Pace(thread, object, writes, in_a_row);
    const Site& site = thread.site();
    thread.engine.scheduler.Pass(Verb::kPass, site.label, object, site.where, writes);
    thread.layer.heap.CheckUse(thread, address);
  });
}

}  // namespace

extern "C" {

void detsim_posix_access(const volatile void* address, bool writes, const void* pc) {
  StepAtAccess(static_cast<const char*>(const_cast<const void*>(address)), writes, pc);
}

void detsim_posix_unchanged() { spin_watch.NoteUnchanged(); }

}  // extern "C"
}  // namespace detsim::internal::posix
