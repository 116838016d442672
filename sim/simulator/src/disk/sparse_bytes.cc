#include "detsim/internal/disk/sparse_bytes.h"

#include <algorithm>
#include <iterator>

namespace detsim::internal {

void SparseBytes::Resize(std::uint64_t size) {
  if (size < size_) {
    blocks_.erase(blocks_.lower_bound((size + kBlockBytes - 1) / kBlockBytes), blocks_.end());
    if (const auto last = blocks_.find(size / kBlockBytes); last != blocks_.end()) {
      last->second.resize(std::min(last->second.size(), size % kBlockBytes));
    }
  }
  size_ = size;
}

void SparseBytes::Write(std::uint64_t offset, std::string_view bytes) {
  while (!bytes.empty()) {
    std::string& block = blocks_[offset / kBlockBytes];
    const std::uint64_t start = offset % kBlockBytes;
    const std::uint64_t count = std::min(bytes.size(), kBlockBytes - start);
    if (block.size() < start + count) block.resize(start + count);
    bytes.remove_prefix(bytes.copy(&block[start], count));
    offset += count;
    size_ = std::max(size_, offset);
  }
}

std::uint64_t SparseBytes::Read(std::uint64_t offset, std::span<char> buffer) const {
  if (offset >= size_) return 0;
  buffer = buffer.first(std::min(buffer.size(), size_ - offset));
  std::ranges::fill(buffer, '\0');
  for (auto next = blocks_.lower_bound(offset / kBlockBytes); next != blocks_.end(); ++next) {
    const std::uint64_t from = std::max(offset, next->first * kBlockBytes);
    if (from - offset >= buffer.size()) break;
    const std::span<char> rest = buffer.subspan(from - offset);
    const std::string& block = next->second;
    block.copy(rest.data(), rest.size(), std::min(from % kBlockBytes, block.size()));
  }
  return buffer.size();
}

std::string SparseBytes::Copy(std::uint64_t offset, std::uint64_t length) const {
  std::string bytes(std::min(length, size_ - std::min(offset, size_)), '\0');
  Read(offset, bytes);
  return bytes;
}

std::uint64_t SparseBytes::MissingBlocks(std::uint64_t offset, std::uint64_t length) const {
  if (length == 0) return 0;
  const std::uint64_t first = offset / kBlockBytes;
  const std::uint64_t last = (offset + length - 1) / kBlockBytes;
  return last - first + 1 - std::distance(blocks_.lower_bound(first), blocks_.upper_bound(last));
}

std::uint64_t SparseBytes::NextData(std::uint64_t offset) const {
  const auto next = blocks_.lower_bound(offset / kBlockBytes);
  if (next == blocks_.end()) return size_;
  return std::min(std::max(offset, next->first * kBlockBytes), size_);
}

std::uint64_t SparseBytes::NextHole(std::uint64_t offset) const {
  while (blocks_.contains(offset / kBlockBytes)) offset += kBlockBytes - offset % kBlockBytes;
  return std::min(offset, size_);
}

}  // namespace detsim::internal
