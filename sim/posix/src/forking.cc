// Keeps forked runs cheap. Most of what a short one costs is in the kernel: copying and freeing
// mappings, and the first touch of each page. Without either of the two measures here, a run of
// `plain_program synchronize` takes a tenth more processor time.

#include <malloc.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>

#include "calls/allocator.h"
#include "calls/system_calls.h"
#include "core/modules.h"
#include "detsim/internal/posix_program.h"

namespace detsim::internal::posix {
namespace {

// Joins the five mappings of each of Abseil's thirty libraries into two.
void JoinHarnessMappings() {
  const auto protect = [](std::uintptr_t begin, std::uintptr_t end, int protection) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    mprotect(reinterpret_cast<void*>(begin), end - begin, protection);
  };
  constexpr std::uintptr_t kPageMask = ~(kPageBytes - 1);
  for (const Module& module : Modules()) {
    if (!module.name.starts_with("libabsl_") || module.data == 0) continue;
    protect(module.begin & kPageMask, module.data & kPageMask, PROT_READ | PROT_EXEC);
    protect(module.data & kPageMask, module.end, PROT_READ | PROT_WRITE);
  }
}

// Takes for good the free blocks that starting up has left all over the heap. Later blocks then
// lie together, on a few pages.
void FillHeapHoles() {
  constexpr std::size_t kLargestCachedBlock = 1032;
  constexpr std::size_t kSmallestBlock = 24;
  static bool filled = false;
  if (filled) return;
  filled = true;
  const struct mallinfo2 heap = mallinfo2();
  const std::uintptr_t top = NumberOf(sbrk(0)) - heap.keepcost;
  std::size_t left = heap.uordblks + heap.fordblks;
  for (std::size_t size = kLargestCachedBlock; size >= kSmallestBlock; size -= 16) {
    for (; left >= size; left -= size) {
      const void* const volatile block = std::malloc(size);  // Or the call is optimized away.
      if (NumberOf(block) >= top) break;
    }
  }
}

}  // namespace

void PrepareToFork() {
  LeaveAllocatorToProgram();
  ThreadStorage::Prepare();
  JoinHarnessMappings();
  pthread_atfork(FillHeapHoles, nullptr, nullptr);
  SystemCalls();
}

}  // namespace detsim::internal::posix
