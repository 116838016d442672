// malloc and its kin. A simulated thread allocates from its node's heap, unless `exec` runs a
// program with an allocator of its own. The harness allocates from the C library, or from an arena
// if the process has another allocator. Either side may free what the other allocated.

#include "calls/allocator.h"

#include <dlfcn.h>
#include <malloc.h>
#include <unwind.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "core/arena.h"
#include "core/modules.h"
#include "core/thread.h"

namespace detsim::internal::posix {
namespace {

// What the process would allocate with, were this layer not in it.
struct ProcessAllocator {
  decltype(&::malloc) malloc;
  decltype(&::calloc) calloc;
  decltype(&::realloc) realloc;
  decltype(&::posix_memalign) posix_memalign;
  decltype(&::malloc_usable_size) malloc_usable_size;
  decltype(&::free) free;
  bool is_c_librarys;
};

// These are needed before any constructor has run.
constinit ProcessAllocator process_allocator = {};
constinit OutsideCaller outside_caller = OutsideCaller::kHarness;
constinit bool threads_use_process_allocator = false;
constinit bool harness_uses_arena = false;

const ProcessAllocator& TheProcessAllocator() {
  if (process_allocator.free != nullptr) return process_allocator;
  Dl_info of_malloc = {};
  Dl_info of_c_library = {};
  dladdr(Next<"malloc">::Get(), &of_malloc);
  dladdr(Next<"gnu_get_libc_version">::Get(), &of_c_library);
  process_allocator = {DETSIM_REAL(malloc),
                       DETSIM_REAL(calloc),
                       DETSIM_REAL(realloc),
                       DETSIM_REAL(posix_memalign),
                       DETSIM_REAL(malloc_usable_size),
                       DETSIM_REAL(free),
                       of_malloc.dli_fbase == of_c_library.dli_fbase};
  return process_allocator;
}

bool UsesProcessAllocator() {
  if (current_thread != nullptr) return threads_use_process_allocator;
  return (TheProcessAllocator().is_c_librarys && !harness_uses_arena) ||
         outside_caller == OutsideCaller::kConstructorsForProgram;
}

// Whether the nearest library that led to the call is one that nodes do not share.
bool IsForLibraryOfNodes(const void* pc) {
  outside_caller = OutsideCaller::kHarness;  // Finding out allocates.
  const Module* library = nullptr;
  if (!IsInCLibrary(pc)) {
    _Unwind_Backtrace(
        [](_Unwind_Context* frame, void* found) {
          const Module* const module = ModuleAt(AtAddress(_Unwind_GetIP(frame)));
          if (module == nullptr || module->is_runtime || module->name == kProgramModule) {
            return _URC_NO_REASON;
          }
          *static_cast<const Module**>(found) = module;
          return _URC_NORMAL_STOP;
        },
        static_cast<void*>(&library));
  }
  const bool is_for_nodes = library != nullptr && !LibraryGlobals::IsShared(*library);
  outside_caller = OutsideCaller::kConstructorsForNodes;
  return is_for_nodes;
}

// The allocator's calls take no step, and leave the thread's last call in place: how often the C
// library makes them depends on what it has had to set up.
template <class Work>
void EnterHeap(const Label& name, const void* pc, Work work) {
  Thread& thread = *current_thread;
  const void* const frame = __builtin_frame_address(0);
  RunAsHarness([&] {
    const Label last_call = thread.call;
    thread.BeginCall(name, pc, frame);
    work(thread, thread.layer.heap);
    thread.call = last_call;
  });
}

void* AllocateBlock(const void* pc, std::size_t size,
                    std::size_t alignment = Arena::kLeastAlignment, bool zeroed = false) {
  void* block = nullptr;
  if (Thread* const thread = current_thread; thread != nullptr && !threads_use_process_allocator) {
    RunAsHarness(
        [&] { block = thread->layer.heap.Allocate(*thread, size, alignment, zeroed, pc); });
  } else if (mallocs_for_layer) {
    block = Arena::OfLayer().Allocate(size, alignment, zeroed);
  } else if (outside_caller == OutsideCaller::kConstructorsForNodes && IsForLibraryOfNodes(pc)) {
    block = Arena::OfConstructors().Allocate(size, alignment, zeroed);
  } else if (!UsesProcessAllocator()) {
    block = Arena::OfHarness().Allocate(size, alignment, zeroed);
  } else if (alignment > Arena::kLeastAlignment) {
    TheProcessAllocator().posix_memalign(&block, alignment, size);
  } else {
    block = zeroed ? TheProcessAllocator().calloc(1, size) : TheProcessAllocator().malloc(size);
  }
  if (block == nullptr) errno = ENOMEM;
  return block;
}

std::size_t UsableSize(void* block) {
  const Arena* const arena = Arena::At(block);
  if (arena == nullptr) return TheProcessAllocator().malloc_usable_size(block);
  const Arena::Block* const found = arena->Find(block);
  return found != nullptr && found->begin == block ? found->size : 0;
}

// Before the program's own allocator takes a block back.
void ForgetBlock(const Label& name, const void* pc, void* block) {
  if (current_thread == nullptr) return;
  if (!current_thread->layer.heap.has_words() && current_thread->process.races == nullptr) return;
  const std::size_t size = UsableSize(block);
  EnterHeap(name, pc, [&](Thread& thread, Heap& heap) { heap.ForgetBlock(thread, block, size); });
}

void FreeBlock(const Label& name, const void* pc, void* block) {
  if (block == nullptr) return;
  Arena* const arena = Arena::At(block);
  if (arena == nullptr && UsesProcessAllocator()) {
    ForgetBlock(name, pc, block);
    TheProcessAllocator().free(block);
  } else if (current_thread != nullptr) {
    EnterHeap(name, pc, [&](Thread& thread, Heap& heap) { heap.Free(thread, block); });
  } else if (arena != nullptr && (arena != &Arena::OfConstructors() ||
                                  outside_caller == OutsideCaller::kConstructorsForNodes)) {
    Arena::Block* const found = arena->Find(block);
    if (found == nullptr || found->begin != block || found->is_freed) std::abort();
    arena->Free(*found);
  }
}

void* ResizeBlock(const void* pc, void* block, std::size_t size) {
  if (block == nullptr) return AllocateBlock(pc, size);
  if (Arena::At(block) == nullptr && UsesProcessAllocator()) {
    ForgetBlock("realloc", pc, block);
    return TheProcessAllocator().realloc(block, size);
  }
  if (size == 0) return FreeBlock("realloc", pc, block), nullptr;
  if (current_thread != nullptr) {
    bool stays = false;
    EnterHeap("realloc", pc,
              [&](Thread& thread, Heap& heap) { stays = heap.ResizeInPlace(thread, block, size); });
    if (stays) return block;
  }
  void* const moved = AllocateBlock(pc, size);
  if (moved == nullptr) return nullptr;
  std::memcpy(moved, block, std::min(size, UsableSize(block)));
  FreeBlock("realloc", pc, block);
  return moved;
}

}  // namespace

void SetOutsideCaller(OutsideCaller caller) { outside_caller = caller; }

void LetThreadsKeepAllocator(bool harness_needs_arena) {
  threads_use_process_allocator = !TheProcessAllocator().is_c_librarys;
  harness_uses_arena = harness_needs_arena;
}

// Weak, so that an executable may have an allocator of its own.
extern "C" {

[[gnu::weak]] void* malloc(std::size_t size) noexcept {
  return AllocateBlock(__builtin_return_address(0), size);
}

[[gnu::weak]] void* calloc(std::size_t count, std::size_t size) noexcept {
  if (__builtin_mul_overflow(count, size, &size)) size = SIZE_MAX;
  return AllocateBlock(__builtin_return_address(0), size, Arena::kLeastAlignment, /*zeroed=*/true);
}

[[gnu::weak]] void* realloc(void* block, std::size_t size) noexcept {
  return ResizeBlock(__builtin_return_address(0), block, size);
}

[[gnu::weak]] void free(void* block) noexcept {
  FreeBlock("free", __builtin_return_address(0), block);
}

[[gnu::weak]] void* memalign(std::size_t alignment, std::size_t size) noexcept {
  if (alignment > SIZE_MAX / 2) return errno = EINVAL, nullptr;
  return AllocateBlock(__builtin_return_address(0), size, std::bit_ceil(alignment));
}

[[gnu::weak]] void* aligned_alloc(std::size_t alignment, std::size_t size) noexcept {
  if (!std::has_single_bit(alignment)) return errno = EINVAL, nullptr;
  return AllocateBlock(__builtin_return_address(0), size, alignment);
}

[[gnu::weak]] int posix_memalign(void** block, std::size_t alignment, std::size_t size) noexcept {
  if (!std::has_single_bit(alignment) || alignment < sizeof(void*)) return EINVAL;
  void* const allocated = AllocateBlock(__builtin_return_address(0), size, alignment);
  if (allocated == nullptr) return ENOMEM;
  *block = allocated;
  return 0;
}

[[gnu::weak]] std::size_t malloc_usable_size(void* block) noexcept {
  return block != nullptr ? UsableSize(block) : 0;
}

[[gnu::weak]] void* valloc(std::size_t size) noexcept { return memalign(kPageBytes, size); }
[[gnu::weak]] void* pvalloc(std::size_t size) noexcept {
  return memalign(kPageBytes, std::max(size, RoundUp(size, kPageBytes)));
}

}  // extern "C"

}  // namespace detsim::internal::posix
