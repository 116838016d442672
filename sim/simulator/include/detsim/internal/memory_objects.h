// Lets a strategy tell a load or a store from an operation on a lock, a row or a file.

#ifndef DETSIM_INTERNAL_MEMORY_OBJECTS_H_
#define DETSIM_INTERNAL_MEMORY_OBJECTS_H_

#include <cstdint>

#include "detsim/label.h"

namespace detsim::internal {

// The high bits of a word's id. Another object that has them by chance only sways the search.
inline constexpr std::uint64_t kMemoryTag = 0x6d656d;
inline constexpr int kMemoryTagShift = 40;

constexpr ObjectId MemoryObject(std::uint64_t hash) {
  return kMemoryTag << kMemoryTagShift | Scramble(hash) >> (64 - kMemoryTagShift);
}

constexpr bool IsMemory(ObjectId object) { return object >> kMemoryTagShift == kMemoryTag; }

}  // namespace detsim::internal

#endif  // DETSIM_INTERNAL_MEMORY_OBJECTS_H_
