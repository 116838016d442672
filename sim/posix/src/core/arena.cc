#include "core/arena.h"

#include <sched.h>
#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <new>
#include <string_view>

#include "core/modules.h"

namespace detsim::internal::posix {
namespace {

constexpr std::size_t kArenaBytes = std::size_t{128} << 30;
constexpr std::size_t kRecordsBytes = std::size_t{16} << 30;  // They come first.
constexpr std::size_t kDataBytes = kArenaBytes - kRecordsBytes;

enum : std::size_t { kHarnessArena, kLayerArena, kConstructorsArena, kFirstNodeArena };
constexpr std::size_t kNodesWithOwnArenas = 32;
constexpr std::size_t kArenas = kFirstNodeArena + 4 * kNodesWithOwnArenas;
static_assert(kArenas * kArenaBytes <= kArenasBytes);

constinit std::array<Arena, kArenas> arenas;

constexpr char kNewByte = '\xbe';
constexpr std::size_t kMaxFilledBytes = 4096;  // Filling more would touch pages that stay unused.
constexpr std::size_t kRedZoneBytes = 16;
// From this capacity on, a block has whole pages, which go back to the kernel when it is freed.
constexpr std::size_t kLargeBlockBytes = std::size_t{256} << 10;

// Four classes lie between two powers of two. Those for stricter alignments follow, each a power of
// two that its blocks are aligned to.
constexpr int kFirstAlignedClass = 144;

constexpr std::size_t CapacityOf(int size_class) {
  if (size_class >= kFirstAlignedClass) return std::size_t{1} << (size_class - kFirstAlignedClass);
  if (size_class < 4) return Arena::kLeastAlignment * size_class;
  return Arena::kLeastAlignment * (4 + size_class % 4) << (size_class / 4 - 1);
}

constexpr std::uint8_t SizeClassOf(std::size_t size, std::size_t alignment) {
  const std::size_t bytes = size + kRedZoneBytes;
  if (alignment > Arena::kLeastAlignment) {
    return kFirstAlignedClass + std::bit_width(std::max(bytes, alignment) - 1);
  }
  const std::size_t units = (bytes - 1) / Arena::kLeastAlignment;
  const int shift = std::max(static_cast<int>(std::bit_width(units)) - 3, 0);
  return 4 * shift + static_cast<int>(units >> shift) + 1;
}
static_assert(CapacityOf(SizeClassOf(0, 1)) == 16 && CapacityOf(SizeClassOf(113, 1)) == 160);
static_assert(SizeClassOf(kDataBytes, 1) < kFirstAlignedClass);

bool MapAtLeast(char* begin, std::size_t& mapped, std::size_t needed, std::size_t limit) {
  if (needed <= mapped) return true;
  if (needed > limit) return false;
  const std::size_t wanted = std::min(RoundUp(needed + needed / 4, std::size_t{1} << 20), limit);
  if (mmap(begin + mapped, wanted - mapped, PROT_READ | PROT_WRITE,
           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE, -1,
           0) == MAP_FAILED) {
    return false;
  }
  mapped = wanted;
  return true;
}

void SetSize(Arena::Block& block, std::size_t size) {
  block.size = size;
  std::memset(block.begin + size, kNewByte, kRedZoneBytes);
}

}  // namespace

class Arena::Locked {
 public:
  explicit Locked(Arena& arena) : locked_(arena.locked_) {
    while (locked_.exchange(true, std::memory_order_acquire)) sched_yield();
  }
  Locked(const Locked&) = delete;
  Locked& operator=(const Locked&) = delete;
  ~Locked() { locked_.store(false, std::memory_order_release); }

 private:
  std::atomic<bool>& locked_;
};

bool Arena::Block::HasIntactRedZone() const {
  return std::string_view(begin + size, kRedZoneBytes).find_first_not_of(kNewByte) ==
         std::string_view::npos;
}

Arena& Arena::OfHarness() { return arenas[kHarnessArena]; }
Arena& Arena::OfLayer() { return arenas[kLayerArena]; }
Arena& Arena::OfConstructors() { return arenas[kConstructorsArena]; }

Arena& Arena::OfNode(RunKind kind, std::uint32_t index, bool for_c_library) {
  return arenas[kFirstNodeArena + 4 * (index % kNodesWithOwnArenas) +
                (kind == RunKind::kStory ? 2 : 0) + (for_c_library ? 1 : 0)];
}

Arena* Arena::At(const void* address) {
  const std::size_t number = (NumberOf(address) - kArenasAddress) / kArenaBytes;
  return number < kArenas ? &arenas[number] : nullptr;
}

bool Arena::is_a_nodes() const { return this >= &arenas[kFirstNodeArena]; }

Arena::Block* Arena::records() const { return reinterpret_cast<Block*>(data() - kRecordsBytes); }

char* Arena::data() const {
  return AtAddress(kArenasAddress + (this - arenas.data()) * kArenaBytes + kRecordsBytes);
}

Arena::Block* Arena::Append(std::uint8_t size_class, std::size_t alignment) {
  const std::size_t offset = RoundUp(NumberOf(data()) + used_, alignment) - NumberOf(data());
  const std::size_t end = offset + CapacityOf(size_class);
  if (!MapAtLeast(data(), mapped_for_data_, end, kDataBytes) ||
      !MapAtLeast(data() - kRecordsBytes, mapped_for_records_, (blocks_ + 1) * sizeof(Block),
                  kRecordsBytes)) {
    return nullptr;
  }
  used_ = end;
  records()[blocks_] = {.begin = data() + offset, .size_class = size_class};
  return &records()[blocks_++];
}

void* Arena::Allocate(std::size_t size, std::size_t alignment, bool zeroed) {
  if (size > kDataBytes || alignment > kDataBytes) return nullptr;
  const std::uint8_t size_class = SizeClassOf(size, alignment);
  const bool is_large = CapacityOf(size_class) >= kLargeBlockBytes;
  const Locked locked(*this);
  Block* block = nullptr;
  if (std::uint32_t& first = first_free_[size_class]; first != 0) {
    block = &records()[first - 1];
    first = block->next_free;
  } else if (size_class >= kFirstAlignedClass) {
    block = Append(size_class, CapacityOf(size_class));
  } else {
    block = Append(size_class, is_large ? kPageBytes : kLeastAlignment);
  }
  if (block == nullptr) return nullptr;
  block->is_freed = false;
  if (!zeroed) std::memset(block->begin, kNewByte, std::min(size, kMaxFilledBytes));
  if (zeroed && !is_large) std::memset(block->begin, 0, size);
  SetSize(*block, size);
  return block->begin;
}

bool Arena::Resize(Block& block, std::size_t size) {
  if (size > kDataBytes || SizeClassOf(size, kLeastAlignment) != block.size_class) return false;
  if (size > block.size) {
    std::memset(block.begin + block.size, kNewByte, std::min(size - block.size, kMaxFilledBytes));
  }
  SetSize(block, size);
  return true;
}

void Arena::Free(Block& block) {
  const std::size_t capacity = CapacityOf(block.size_class);
  if (capacity >= kLargeBlockBytes) madvise(block.begin, capacity, MADV_DONTNEED);
  const Locked locked(*this);
  block.is_freed = true;
  block.next_free = first_free_[block.size_class];
  first_free_[block.size_class] = static_cast<std::uint32_t>(&block - records()) + 1;
}

void Arena::MapAhead() {
  MapAtLeast(data(), mapped_for_data_, 1, kDataBytes);
  MapAtLeast(data() - kRecordsBytes, mapped_for_records_, 1, kRecordsBytes);
}

void Arena::StartAfresh() {
  const Locked locked(*this);
  used_ = RoundUp(used_, std::size_t{4} << 20);
  first_free_ = {};
}

Arena::Block* Arena::Find(const void* address) const {
  Block* const next =
      std::upper_bound(records(), records() + blocks_, address,
                       [](const void* sought, const Block& block) { return sought < block.begin; });
  return next != records() ? next - 1 : nullptr;
}

void* AllocateForLayer(std::size_t size, std::size_t alignment) {
  void* const block = Arena::OfLayer().Allocate(size, alignment);
  if (block == nullptr) throw std::bad_alloc();
  return block;
}

void FreeForLayer(void* block) { Arena::OfLayer().Free(*Arena::OfLayer().Find(block)); }

}  // namespace detsim::internal::posix
