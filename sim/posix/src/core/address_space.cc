#include "core/address_space.h"

#include <sys/mman.h>

#include <algorithm>
#include <cerrno>

#include "core/modules.h"

namespace detsim::internal::posix {
namespace {

constexpr std::size_t kMappingsOfARun = kMappingsBytes / 2;

}  // namespace

AddressSpace::AddressSpace(RunKind kind)
    : begin_(kMappingsAddress + (kind == RunKind::kStory ? kMappingsOfARun : 0)) {}

bool AddressSpace::Covers(const void* address, std::size_t size) const {
  return size <= kMappingsOfARun && NumberOf(address) - begin_ <= kMappingsOfARun - size;
}

void* AddressSpace::Map(void* address, std::size_t size, int protection, int flags, int descriptor,
                        off_t offset) {
  if ((flags & (MAP_FIXED | MAP_FIXED_NOREPLACE | MAP_32BIT)) != 0) {
    return mmap(address, size, protection, flags, descriptor, offset);
  }
  const auto map_at = [&](void* place) {
    return mmap(place, size, protection, flags | MAP_FIXED_NOREPLACE, descriptor, offset);
  };
  if (address != nullptr) {
    if (void* const hinted = map_at(address); hinted != MAP_FAILED) return hinted;
  }
  // The kernel knows what is taken. Something is only after a story, or after coming full circle.
  std::size_t stride = RoundUp(size, kPageBytes);
  for (std::size_t searched = 0; size <= kMappingsOfARun && searched <= kMappingsOfARun;) {
    if (next_ + size > kMappingsOfARun) next_ = 0;
    void* const mapping = map_at(AtAddress(begin_ + next_));
    if (mapping != MAP_FAILED) next_ += RoundUp(size, kPageBytes);
    if (mapping != MAP_FAILED || errno != EEXIST) return mapping;
    next_ += stride;
    searched += stride;
    stride = std::max(stride, std::min(2 * stride, std::size_t{1} << 30));
  }
  errno = ENOMEM;
  return MAP_FAILED;
}

void* AddressSpace::Remap(void* address, std::size_t size, std::size_t new_size, int flags,
                          void* new_address) {
  if ((flags & (MREMAP_MAYMOVE | MREMAP_FIXED)) != MREMAP_MAYMOVE || new_size <= size) {
    return mremap(address, size, new_size, flags, new_address);
  }
  void* const place = Map(nullptr, new_size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS);
  if (place == MAP_FAILED) return place;
  void* const moved = mremap(address, size, new_size, flags | MREMAP_FIXED, place);
  if (moved == MAP_FAILED) munmap(place, new_size);
  return moved;
}

}  // namespace detsim::internal::posix
