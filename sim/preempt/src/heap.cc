// Whether malloc hands out an address again differs from process to process. The layer is told
// where each block's life ends, so that this cannot show in the identities of objects.

#include <dlfcn.h>
#include <malloc.h>

#include <atomic>
#include <cstdlib>

#include "layer.h"

namespace detsim::internal::preempt {
namespace {

// These are needed before any constructor has run.
constinit std::atomic<void*> next_free = nullptr;
constinit std::atomic<void*> next_realloc = nullptr;
constinit std::atomic<bool> finding_free = false;

void ForgetBlock(void* block) {
  if (hooks.forget != nullptr && block != nullptr) hooks.forget(block, malloc_usable_size(block));
}

}  // namespace

// Weak, so that a program may have an allocator of its own.
extern "C" {

[[gnu::weak]] void free(void* block) noexcept {
  if (next_free == nullptr) {
    if (finding_free.exchange(true)) return;  // dlsym may call free. That one block is lost.
    next_free = dlsym(RTLD_NEXT, "free");
  }
  ForgetBlock(block);
  reinterpret_cast<void (*)(void*)>(next_free.load())(block);
}

[[gnu::weak]] void* realloc(void* block, std::size_t size) noexcept {
  if (next_realloc == nullptr) next_realloc = dlsym(RTLD_NEXT, "realloc");
  ForgetBlock(block);
  return reinterpret_cast<void* (*)(void*, std::size_t)>(next_realloc.load())(block, size);
}

}  // extern "C"
}  // namespace detsim::internal::preempt
