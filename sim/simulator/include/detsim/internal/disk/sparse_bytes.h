#ifndef DETSIM_INTERNAL_DISK_SPARSE_BYTES_H_
#define DETSIM_INTERNAL_DISK_SPARSE_BYTES_H_

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>

namespace detsim::internal {

inline constexpr std::uint64_t kBlockBytes = 4096;

// The contents of a file. Blocks that were never written read as zeros, and take no memory.
class SparseBytes {
 public:
  std::uint64_t size() const { return size_; }
  // By their numbers. Zeros follow one that is short.
  const std::map<std::uint64_t, std::string>& blocks() const { return blocks_; }

  void Resize(std::uint64_t size);
  // Grows if it must.
  void Write(std::uint64_t offset, std::string_view bytes);

  // Both stop at the end.
  std::uint64_t Read(std::uint64_t offset, std::span<char> buffer) const;
  std::string Copy(std::uint64_t offset, std::uint64_t length) const;

  // How many blocks a write of this range would add.
  std::uint64_t MissingBlocks(std::uint64_t offset, std::uint64_t length) const;
  // The first offset from this one on that is in a block, or in none. Both give size() at most.
  std::uint64_t NextData(std::uint64_t offset) const;
  std::uint64_t NextHole(std::uint64_t offset) const;

 private:
  std::map<std::uint64_t, std::string> blocks_;
  std::uint64_t size_ = 0;
};

}  // namespace detsim::internal

#endif  // DETSIM_INTERNAL_DISK_SPARSE_BYTES_H_
