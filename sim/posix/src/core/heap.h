#ifndef DETSIM_POSIX_CORE_HEAP_H_
#define DETSIM_POSIX_CORE_HEAP_H_

#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <string>

#include "core/arena.h"

namespace detsim::internal::posix {

class Thread;

// The heaps of a run's processes, and what the layer knows of the memory outside modules.
class Heap {
 public:
  explicit Heap(RunKind kind) : kind_(kind) {}
  Heap(const Heap&) = delete;
  Heap& operator=(const Heap&) = delete;

  // The order of first use numbers a word, until its memory is given back.
  std::uint64_t NumberWord(const void* word);
  void ForgetWords(const void* address, std::size_t size);
  // For a block that the thread frees, of any allocator.
  void ForgetBlock(Thread& thread, void* block, std::size_t size);
  bool has_words() const { return !word_numbers_.empty(); }

  // From now on a use of a freed block, or of the bytes beyond a block, fails the run. The latest
  // freed blocks are overwritten and not reused, unless the search decides otherwise for a process.
  void HoldFreedBlocks() { checks_ = true; }

  // Call in a process's first thread, before its code runs.
  void BeginProcess(Thread& thread);

  // For a thread's call that returns to `pc`. Null if there is no memory.
  void* Allocate(Thread& thread, std::size_t size, std::size_t alignment, bool zeroed,
                 const void* pc);
  // Each of these fails the run unless `block` is a live one. One that is no node's, such as the
  // harness's or a library constructor's, stays as it is: other processes have it too.
  void Free(Thread& thread, void* block);
  bool ResizeInPlace(Thread& thread, void* block, std::size_t size);

  // Whether CheckUse would fail. It may be called on the program's side.
  bool IsFreed(const void* address) const;

  // Each fails the run: if the thread's present call is on memory that is in no live block, and if
  // any freed memory has changed.
  void CheckUse(Thread& thread, const void* address) const;
  void CheckForWrites(Thread& thread) const;

 private:
  struct Quarantine {
    bool is_skipped = false;
    std::deque<Arena::Block*> blocks;  // Oldest first.
    std::size_t bytes = 0;
  };

  Arena::Block* LiveBlockAt(Thread& thread, void* block) const;
  void Hold(Thread& thread, Arena& arena, Arena::Block& block);
  void CheckUnchanged(Thread& thread, const Arena::Block& block) const;
  [[noreturn]] void FailOnUse(Thread& thread, const Arena::Block* block, const void* address) const;
  std::string FreedBy(const Arena::Block& block) const;

  const RunKind kind_;
  std::map<const void*, std::uint64_t> word_numbers_;
  std::uint64_t words_ = 0;

  bool checks_ = false;
  std::map<const Arena*, Quarantine> quarantines_;
  std::map<const Arena::Block*, std::string> freed_by_;  // Only if the run is recorded.
};

}  // namespace detsim::internal::posix

#endif  // DETSIM_POSIX_CORE_HEAP_H_
