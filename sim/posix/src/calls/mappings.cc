#include "calls/mappings.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <iterator>
#include <system_error>
#include <utility>

#include "core/modules.h"

namespace detsim::internal::posix {
namespace {

std::size_t WholePages(std::size_t size) {
  return (size + kPageBytes - 1) / kPageBytes * kPageBytes;
}

// A file in the real kernel's memory, with the simulated one's size and contents. So all mappings
// of a file see each other's stores, and an access beyond its end gives SIGBUS.
class MemoryFile final : public PageCache {
 public:
  explicit MemoryFile(int descriptor) : descriptor_(descriptor) {}
  MemoryFile(const MemoryFile&) = delete;
  MemoryFile& operator=(const MemoryFile&) = delete;
  ~MemoryFile() override { close(descriptor_); }

  int descriptor() const { return descriptor_; }

  void Update(std::uint64_t offset, std::string_view bytes) override {
    Require(pwrite(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(offset)) ==
            std::ssize(bytes));
  }

  void Resize(std::uint64_t size) override {
    Require(ftruncate(descriptor_, static_cast<off_t>(size)) == 0);
  }

  // Pages that were never touched are holes, and are skipped.
  void ForEachPage(std::uint64_t begin, std::uint64_t end, Visitor visit) override {
    if (!takes_stores) return;
    std::array<char, kPageBytes> page;
    for (auto at = static_cast<off_t>(begin / kPageBytes * kPageBytes);; at += kPageBytes) {
      at = lseek(descriptor_, at, SEEK_DATA);
      if (at < 0 || static_cast<std::uint64_t>(at) >= end) return;
      const ssize_t size = pread(descriptor_, page.data(), page.size(), at);
      Require(size > 0);
      visit(at, {page.data(), static_cast<std::size_t>(size)});
    }
  }

  bool takes_stores = false;

 private:
  static void Require(bool succeeded) {
    if (succeeded) return;
    throw std::system_error(errno, std::generic_category(),
                            "the real machine cannot hold a mapped file in memory");
  }

  const int descriptor_;
};

// Null if the real machine refuses.
std::shared_ptr<PageCache> CacheOf(Thread& thread, const DiskFile& file) {
  if (auto cache = file.inode()->cache.lock()) return cache;
  // Each mapped file takes a real descriptor, and a database may map thousands.
  rlimit limit = {};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
  const int descriptor = memfd_create("detsim", MFD_CLOEXEC);
  if (descriptor < 0) return nullptr;
  auto cache = std::make_shared<MemoryFile>(descriptor);
  const SparseBytes& data = file.inode()->data;
  cache->Resize(data.size());
  for (const auto& [number, block] : data.blocks()) cache->Update(number * kBlockBytes, block);
  thread.node.disk().process.Attach(file.id(), cache, file.CallBy(thread));
  return cache;
}

MemoryFile& MemoryOf(const DiskFile& file) { return static_cast<MemoryFile&>(*file.cache); }

}  // namespace

IoResult FileMappings::Attach(Thread& thread, std::span<char> memory, int protection, bool shared,
                              std::shared_ptr<DiskFile> file, std::uint64_t offset) {
  file->cache = CacheOf(thread, *file);
  if (file->cache == nullptr) return -ENOMEM;
  const int flags = MAP_FIXED | MAP_NORESERVE | (shared ? MAP_SHARED : MAP_PRIVATE);
  if (mmap(memory.data(), memory.size(), protection, flags, MemoryOf(*file).descriptor(),
           static_cast<off_t>(offset)) == MAP_FAILED) {
    return -errno;
  }
  mappings_[memory.data()] = {WholePages(memory.size()), std::move(file), offset, shared};
  return (protection & PROT_WRITE) != 0 ? AllowStores(memory) : 0;
}

FileMappings::ByAddress FileMappings::PartsIn(std::span<char> memory) const {
  ByAddress parts;
  char* const end = memory.data() + WholePages(memory.size());
  auto next = mappings_.upper_bound(memory.data());
  if (next != mappings_.begin()) --next;
  for (; next != mappings_.end() && next->first < end; ++next) {
    const auto& [address, mapping] = *next;
    char* const from = std::max(address, memory.data());
    char* const to = std::min(address + mapping.size, end);
    if (from >= to) continue;
    parts[from] = {static_cast<std::size_t>(to - from), mapping.file,
                   mapping.offset + (from - address), mapping.shared};
  }
  return parts;
}

void FileMappings::Forget(std::span<char> memory) {
  for (const auto& [address, part] : PartsIn(memory)) {
    const auto whole = std::prev(mappings_.upper_bound(address));
    const std::size_t before = address - whole->first;
    const std::size_t after = whole->second.size - before - part.size;
    if (after > 0) {
      mappings_[address + part.size] = {after, part.file, part.offset + part.size, part.shared};
    }
    whole->second.size = before;
    if (before == 0) mappings_.erase(whole);
  }
}

void FileMappings::Move(std::span<char> from, std::span<char> to) {
  ByAddress moved = PartsIn({from.data(), 1});
  Forget(from);
  Forget(to);
  if (moved.empty()) return;
  (mappings_[to.data()] = std::move(moved.begin()->second)).size = WholePages(to.size());
}

IoResult FileMappings::AllowStores(std::span<char> memory) {
  for (const auto& [address, part] : PartsIn(memory)) {
    if (!part.shared) continue;
    if (!part.file->writes()) return -EACCES;
    MemoryOf(*part.file).takes_stores = true;
  }
  return 0;
}

IoResult FileMappings::Sync(Thread& thread, std::span<char> memory) {
  for (const auto& [address, part] : PartsIn(memory)) {
    if (!part.shared || !part.file->writes()) continue;
    const IoResult error = thread.node.disk().process.SyncStores(
        part.file->id(), part.offset, part.offset + part.size, part.file->CallBy(thread));
    if (error < 0) return error;
  }
  return 0;
}

}  // namespace detsim::internal::posix
