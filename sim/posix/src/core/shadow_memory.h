// For each byte, the accesses that a later one could race with. As in FastTrack (Flanagan and
// Freund, PLDI 2009), an access is kept as one thread's time, and is dropped once a later one that
// is ordered after it can stand for it. So a byte has one write, and a read for each concurrent
// reader. Unlike there, bytes share a list, since most accesses cover several.

#ifndef DETSIM_POSIX_CORE_SHADOW_MEMORY_H_
#define DETSIM_POSIX_CORE_SHADOW_MEMORY_H_

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "core/call_stacks.h"
#include "core/vector_clock.h"

namespace detsim::internal::posix {

struct MemoryAccess {
  bool operator==(const MemoryAccess&) const = default;

  const void* caller;
  const CallStack* stack;  // Null unless the run is recorded.
  std::uint32_t thread;    // Counts the process's threads.
  std::uint32_t slot;
  std::uint32_t time;
  bool writes;
  bool is_atomic;
};

class ShadowMemory {
 public:
  struct Conflict {
    MemoryAccess earlier;
    std::uintptr_t address;
  };

  // Adds an access by a thread whose clock is `now`, or stops at one that it races with.
  std::optional<Conflict> Add(std::uintptr_t address, std::size_t size, const MemoryAccess& access,
                              const VectorClock& now);

  // Gives one of the forgotten accesses that did not happen before `now`, if there is any.
  std::optional<Conflict> Forget(std::uintptr_t address, std::size_t size, const VectorClock& now);

  void Clear() { lines_.clear(); }

 private:
  struct Entry {
    std::uint64_t bytes;  // A bit for each byte of the line.
    MemoryAccess access;
  };

  std::map<std::uintptr_t, std::vector<Entry>> lines_;  // By the address of the first byte.
};

}  // namespace detsim::internal::posix

#endif  // DETSIM_POSIX_CORE_SHADOW_MEMORY_H_
