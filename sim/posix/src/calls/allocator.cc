// The ends of the lives of heap blocks. Allocation itself is the real process's.

#include <malloc.h>

#include <atomic>
#include <cstdlib>

#include "core/thread.h"

namespace detsim::internal::posix {
namespace {

// These are needed before any constructor has run.
constinit std::atomic<void*> next_free = nullptr;
constinit std::atomic<void*> next_realloc = nullptr;
constinit std::atomic<bool> finding_free = false;

// True if the layer keeps the block. It takes no step, and leaves the thread's last call in place:
// how often the C library frees depends on what it has had to set up.
bool EndBlock(const Label& name, const void* pc, void* block, bool may_hold) {
  if (current_thread == nullptr || block == nullptr) return false;
  Heap& heap = current_thread->layer.heap;
  RaceDetector* const races = current_thread->process.races.get();
  if (!heap.has_words() && !heap.holds_freed_blocks() && races == nullptr) return false;
  const Label last_call = current_thread->call;
  return Enter(name, pc, [&](Thread& thread) {
    heap.CheckUse(thread, block);
    if (races != nullptr) races->OnFree(thread, block, malloc_usable_size(block));
    if (heap.has_words()) heap.ForgetWords(block, malloc_usable_size(block));
    const bool held = may_hold && heap.Hold(thread, block);
    thread.call = last_call;
    return held;
  });
}

}  // namespace

// Weak, so that a program may have an allocator of its own.
extern "C" {

[[gnu::weak]] void free(void* block) noexcept {
  if (next_free == nullptr) {
    if (finding_free.exchange(true)) return;  // dlsym may call free. That one block is lost.
    next_free = NextDefinition("free");
  }
  if (EndBlock("free", __builtin_return_address(0), block, /*may_hold=*/true)) return;
  reinterpret_cast<void (*)(void*)>(next_free.load())(block);
}

[[gnu::weak]] void* realloc(void* block, std::size_t size) noexcept {
  if (next_realloc == nullptr) next_realloc = NextDefinition("realloc");
  EndBlock("realloc", __builtin_return_address(0), block, /*may_hold=*/false);
  return reinterpret_cast<void* (*)(void*, std::size_t)>(next_realloc.load())(block, size);
}

}  // extern "C"

}  // namespace detsim::internal::posix
