// Keeps the runs of a whole program cheap, whether each is forked or follows a restored snapshot.
// Most of what a short one costs is in the kernel: making, copying and freeing mappings, and the
// first touch of each page. Without either of the first two measures here, a forked run of
// `plain_program synchronize` takes a tenth more processor time.

#include <malloc.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>

#include "calls/allocator.h"
#include "calls/system_calls.h"
#include "core/arena.h"
#include "core/modules.h"
#include "core/stacks.h"
#include "core/thread_storage.h"
#include "detsim/internal/posix_program.h"
#include "detsim/sim.h"
#include "detsim/text.h"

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

// What a snapshot has mapped stays mapped from run to run, with its pages.
void MapAheadForRuns(std::size_t stack_bytes) {
  constexpr std::size_t kThreads = 8;
  ThreadStorage::MapAhead();
  ProgramStacks::MapAhead(kThreads, stack_bytes);
  Arena::OfLayer().MapAhead();
  for (const bool for_c_library : {false, true}) {
    Arena::OfNode(RunKind::kSearch, 0, for_c_library).MapAhead();
  }
  constexpr int kSpareHeapBytes = 2 << 20;
  mallopt(M_TOP_PAD, kSpareHeapBytes);
  mallopt(M_MMAP_THRESHOLD, kSpareHeapBytes);
  void* volatile grows_heap = std::malloc(kSpareHeapBytes / 2);
  std::free(grows_heap);
  // Tasks' stacks pass from one simulation to the next.
  Sim sim;
  sim.SetStackSize(stack_bytes);
  for (std::size_t i = 0; i < kThreads; ++i) sim.AddClient(Concat("client-", i), [](Env&) {});
  sim.Run();
}

}  // namespace

void PrepareToFork(std::size_t stack_bytes) {
  LeaveAllocatorToProgram();
  MapAheadForRuns(stack_bytes);
  JoinHarnessMappings();
  pthread_atfork(FillHeapHoles, nullptr, nullptr);
  SystemCalls();
}

}  // namespace detsim::internal::posix
