// Mappings of the files on a node's disk.

#ifndef DETSIM_POSIX_CALLS_MAPPINGS_H_
#define DETSIM_POSIX_CALLS_MAPPINGS_H_

#include <cstdint>
#include <map>
#include <memory>
#include <span>

#include "calls/files.h"

namespace detsim::internal::posix {

// Those of one process. Sizes are rounded up to whole pages.
class FileMappings {
 public:
  // Puts the file in place of `memory`, which is mapped already.
  IoResult Attach(Thread& thread, std::span<char> memory, int protection, bool shared,
                  std::shared_ptr<DiskFile> file, std::uint64_t offset);

  // Call once the memory has been unmapped.
  void Forget(std::span<char> memory);
  // Call once mremap has succeeded.
  void Move(std::span<char> from, std::span<char> to);
  // Call before the memory is made writable. Gives -EACCES if a file forbids that.
  IoResult AllowStores(std::span<char> memory);
  // As msync with MS_SYNC.
  IoResult Sync(Thread& thread, std::span<char> memory);

  bool Overlaps(std::span<char> memory) const { return !PartsIn(memory).empty(); }

 private:
  struct Mapping {
    std::size_t size;
    std::shared_ptr<DiskFile> file;
    std::uint64_t offset;
    bool shared;
  };
  using ByAddress = std::map<char*, Mapping>;

  // The mappings, cut to `memory`.
  ByAddress PartsIn(std::span<char> memory) const;

  ByAddress mappings_;
};

}  // namespace detsim::internal::posix

#endif  // DETSIM_POSIX_CALLS_MAPPINGS_H_
