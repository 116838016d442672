#ifndef DETSIM_POSIX_CORE_HEAP_H_
#define DETSIM_POSIX_CORE_HEAP_H_

#include <cstddef>
#include <cstdint>
#include <map>
#include <queue>
#include <span>
#include <string>

namespace detsim::internal::posix {

class Thread;

// What the layer knows of the memory outside modules.
class Heap {
 public:
  Heap() = default;
  Heap(const Heap&) = delete;
  Heap& operator=(const Heap&) = delete;

  // Addresses differ between processes, but the order of first use does not. So that is what
  // numbers a word, until its memory is given back.
  std::uint64_t NumberWord(const void* word);
  void ForgetWords(const void* address, std::size_t size);
  bool has_words() const { return !word_numbers_.empty(); }

  // From now on the latest freed blocks are overwritten, and kept from the allocator, so that a use
  // of one shows. It is for a process that ends with its run.
  void HoldFreedBlocks();
  bool holds_freed_blocks() const { return holdable_from_ != nullptr; }

  // For a thread's free. False if the block is left for the allocator.
  bool Hold(Thread& thread, void* block);

  // This one may be called on the program's side.
  bool IsFreed(const void* address) const { return FreedAt(address) != nullptr; }

  // Each fails the run: if the thread's present call is on freed memory, and if any freed memory
  // has changed.
  void CheckUse(Thread& thread, const void* address) const;
  void CheckForWrites(Thread& thread) const;

 private:
  struct Freed {
    std::span<char> bytes;
    std::string by;  // Empty unless the run is recorded.
  };

  const Freed* FreedAt(const void* address) const;
  static void CheckUnchanged(Thread& thread, const Freed& freed);

  std::map<const void*, std::uint64_t> word_numbers_;
  std::uint64_t words_ = 0;

  const char* holdable_from_ = nullptr;
  std::map<const void*, Freed> freed_;  // By their ends.
  std::queue<const void*> oldest_first_;
  std::size_t freed_bytes_ = 0;
};

}  // namespace detsim::internal::posix

#endif  // DETSIM_POSIX_CORE_HEAP_H_
