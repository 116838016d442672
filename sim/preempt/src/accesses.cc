// What -fsanitize=thread calls before a plain load or store, which the program then makes itself.

#include <cstddef>
#include <cstring>

#include "layer.h"

namespace detsim::internal::preempt {

#define DETSIM_ACCESS(name, bytes, writes) \
  void __tsan_##name(const void* address) { Announce(address, bytes, writes); }

#define DETSIM_ACCESSES(prefix, bytes)                      \
  DETSIM_ACCESS(prefix##read##bytes, bytes, false)          \
  DETSIM_ACCESS(prefix##write##bytes, bytes, true)          \
  DETSIM_ACCESS(prefix##read_write##bytes, bytes, true)     \
  DETSIM_ACCESS(prefix##volatile_read##bytes, bytes, false) \
  DETSIM_ACCESS(prefix##volatile_write##bytes, bytes, true)

#define DETSIM_ACCESSES_OF_SIZE(bytes) DETSIM_ACCESSES(, bytes) DETSIM_ACCESSES(unaligned_, bytes)

extern "C" {

DETSIM_ACCESSES_OF_SIZE(1)
DETSIM_ACCESSES_OF_SIZE(2)
DETSIM_ACCESSES_OF_SIZE(4)
DETSIM_ACCESSES_OF_SIZE(8)
DETSIM_ACCESSES_OF_SIZE(16)
DETSIM_ACCESS(vptr_read, sizeof(void*), false)

// The first destructor of an object stores the table that it has already, which races with nothing.
void __tsan_vptr_update(void* const* address, void* table) {
  Announce(static_cast<const void*>(address), *address == table ? 0 : sizeof table, true);
}

void __tsan_read_range(const void* address, std::size_t size) {
  if (size > 0) Announce(address, size, false);
}

void __tsan_write_range(const void* address, std::size_t size) {
  if (size > 0) Announce(address, size, true);
}

// clang calls these instead of the C library's.
void* __tsan_memmove(void* to, const void* from, std::size_t size) {
  if (size == 0) return to;
  Announce(from, size, false);
  Announce(to, size, true);
  return std::memmove(to, from, size);
}

[[gnu::alias("__tsan_memmove")]] void* __tsan_memcpy(void* to, const void* from, std::size_t size);

void* __tsan_memset(void* to, int byte, std::size_t size) {
  if (size == 0) return to;
  Announce(to, size, true);
  return std::memset(to, byte, size);
}

}  // extern "C"
}  // namespace detsim::internal::preempt
