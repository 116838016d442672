// An allocator whose addresses and contents depend only on the calls that were made on it.

#ifndef DETSIM_POSIX_CORE_ARENA_H_
#define DETSIM_POSIX_CORE_ARENA_H_

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>

#include "core/address_space.h"

namespace detsim::internal::posix {

// Blocks come in size classes, are never split or joined, and the one freed last is reused first.
// Their records lie apart from them, where a stray write cannot reach. Memory is never unmapped.
// An arena makes system calls, so all but its const methods are for the harness's side.
class Arena {
 public:
  static constexpr std::size_t kLeastAlignment = alignof(std::max_align_t);

  struct Block {
    std::span<char> bytes() const { return {begin, size}; }
    // Whether the bytes just past its end are as they were made.
    bool HasIntactRedZone() const;

    char* begin;
    std::size_t size;
    std::uint32_t next_free;  // One more than its index, or 0.
    std::uint8_t size_class;
    bool is_freed;
  };

  // For the harness, where the process's allocator is the program's own.
  static Arena& OfHarness();
  // For the layer's objects, whose addresses its calls leave on the program's stacks.
  static Arena& OfLayer();
  // For the constructors of the libraries whose globals each process has a copy of.
  static Arena& OfConstructors();
  // The C library has its own, since what it allocates depends on what the harness has had it set
  // up. Nodes whose indexes differ by a multiple of 32 share theirs.
  static Arena& OfNode(RunKind kind, std::uint32_t index, bool for_c_library);
  // Null if the address is in none.
  static Arena* At(const void* address);

  bool is_a_nodes() const;

  // Null if there is no memory. `alignment` is a power of two. Unless it is `zeroed`, a block
  // starts with a pattern that is no valid pointer.
  void* Allocate(std::size_t size, std::size_t alignment = kLeastAlignment, bool zeroed = false);
  // False if the block would have to move.
  bool Resize(Block& block, std::size_t size);
  void Free(Block& block);

  // Maps its first pages now, and not at the first allocation.
  void MapAhead();

  // Later blocks lie beyond all earlier ones, at addresses that hardly depend on them.
  void StartAfresh();

  // The last block that begins at or before `address`, or null.
  Block* Find(const void* address) const;
  // All that has been handed out so far.
  std::span<char> used() const { return {data(), used_}; }

 private:
  class Locked;

  Block* records() const;
  char* data() const;
  Block* Append(std::uint8_t size_class, std::size_t alignment);

  std::atomic<bool> locked_ = false;  // Against the real threads of a test.
  std::uint32_t blocks_ = 0;
  std::size_t used_ = 0;
  std::size_t mapped_for_records_ = 0;
  std::size_t mapped_for_data_ = 0;
  std::array<std::uint32_t, 192> first_free_ = {};  // By size class, as Block::next_free.
};

// While this is set, the harness's malloc uses Arena::OfLayer.
inline constinit bool mallocs_for_layer = false;

// On Arena::OfLayer.
void* AllocateForLayer(std::size_t size, std::size_t alignment = Arena::kLeastAlignment);
void FreeForLayer(void* block);

template <class T>
struct LayerAllocator {
  using value_type = T;

  LayerAllocator() = default;
  template <class Other>
  explicit LayerAllocator(const LayerAllocator<Other>& /*other*/) {}

  T* allocate(std::size_t count) {
    return static_cast<T*>(AllocateForLayer(count * sizeof(T), alignof(T)));
  }
  void deallocate(T* block, std::size_t /*count*/) { FreeForLayer(block); }
  bool operator==(const LayerAllocator&) const = default;
};

}  // namespace detsim::internal::posix

#endif  // DETSIM_POSIX_CORE_ARENA_H_
