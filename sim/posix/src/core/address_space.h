// Where the layer puts a program's memory. Linux places nothing at these addresses by itself, with
// or without address randomization, so they are the same in every process.

#ifndef DETSIM_POSIX_CORE_ADDRESS_SPACE_H_
#define DETSIM_POSIX_CORE_ADDRESS_SPACE_H_

#include <sys/types.h>

#include <cstddef>
#include <cstdint>

namespace detsim::internal::posix {

inline constexpr std::size_t kTebibyte = std::size_t{1} << 40;

inline constexpr std::uintptr_t kMappingsAddress = 0x1800'0000'0000;
inline constexpr std::size_t kMappingsBytes = 16 * kTebibyte;
inline constexpr std::uintptr_t kStacksAheadAddress = 0x3f00'0000'0000;
inline constexpr std::uintptr_t kThreadStorageAddress = 0x4000'0000'0000;
inline constexpr std::uintptr_t kArenasAddress = 0x4100'0000'0000;
inline constexpr std::size_t kArenasBytes = 17 * kTebibyte;

inline char* AtAddress(std::uintptr_t address) {
  return reinterpret_cast<char*>(address);  // NOLINT(performance-no-int-to-ptr)
}

// `unit` is a power of two.
constexpr std::size_t RoundUp(std::size_t size, std::size_t unit) {
  return (size + unit - 1) & ~(unit - 1);
}

// What nodes allocate outlives their run. So a search has addresses apart from those of stories,
// which the process that it was forked from may have run.
enum class RunKind { kSearch, kStory };

// Places the mappings of one run, each after the last. Only on the harness's side.
class AddressSpace {
 public:
  explicit AddressSpace(RunKind kind);

  // Whether nothing but this run's mappings can lie there.
  bool Covers(const void* address, std::size_t size) const;

  // As mmap.
  void* Map(void* address, std::size_t size, int protection, int flags, int descriptor = -1,
            off_t offset = 0);
  // As mremap.
  void* Remap(void* address, std::size_t size, std::size_t new_size, int flags, void* new_address);

 private:
  const std::uintptr_t begin_;
  std::size_t next_ = 0;  // From begin_.
};

}  // namespace detsim::internal::posix

#endif  // DETSIM_POSIX_CORE_ADDRESS_SPACE_H_
