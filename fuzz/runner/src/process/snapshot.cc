#include "detsim/internal/process/snapshot.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <span>
#include <string>

#include "absl/functional/function_ref.h"
#include "detsim/internal/process/code_coverage.h"

namespace detsim::runner {
namespace {

constexpr std::size_t kSnapshotPageBytes = 4096;
constexpr std::size_t kMaxSavedPages = 4096;
constexpr std::size_t kMaxMappings = 4096;
constexpr std::size_t kMaxWritableBytes = std::size_t{1} << 30;  // All of it has to be scanned.
constexpr std::size_t kRoomForCalls = std::size_t{64} << 10;     // Below the caller's frame.

// Bits of an entry in /proc/self/pagemap.
constexpr std::uint64_t kPresentOrSwapped = std::uint64_t{3} << 62;

char* PointerTo(std::uintptr_t address) {
  return reinterpret_cast<char*>(address);  // NOLINT(performance-no-int-to-ptr)
}

std::int64_t PageFaults() {
  rusage usage = {};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_minflt + usage.ru_majflt;
}

int LowestFreeDescriptor() {
  const int descriptor = dup(STDIN_FILENO);
  close(descriptor);
  return descriptor;
}

// False for a guard page, which the kernel lists as swapped.
bool CopyIfReadable(std::span<char> from, char* to) {
  const iovec source = {from.data(), from.size()};
  const iovec target = {to, from.size()};
  return process_vm_readv(getpid(), &target, 1, &source, 1, 0) > 0;
}

}  // namespace

// It has a copy of each private, writable page that is in memory. Any other page still has its
// first contents, and cannot be written to without a page fault.
class Snapshot::State {
 public:
  void Take(std::uintptr_t frame) {
    frame_ = frame;
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);  // Or pages would come into memory without a fault.
    pagemap_ = open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC);
    statm_ = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
    is_usable_ = pagemap_ >= 0 && statm_ >= 0 && ReadMappings();
    heap_end_ = syscall(SYS_brk, 0);
    mapped_pages_ = MappedPages();
    free_descriptor_ = LowestFreeDescriptor();
    // A guard page must be all that cannot be copied.
    is_usable_ = is_usable_ && CopyIfReadable({PointerTo(frame), 1}, copies_.front().data()) &&
                 SaveNewPages(/*are_changed=*/false);
  }

  bool Restore() {
    if (!is_usable_ || LowestFreeDescriptor() != free_descriptor_) return false;
    if (MappedPages() != mapped_pages_) RemoveAddedMappings();
    if (MappedPages() != mapped_pages_) return false;
    if (PageFaults() != page_faults_ && !SaveNewPages(/*are_changed=*/true)) return false;
    for (const SavedPage& page : std::span(pages_).first(page_count_)) {
      // Most are unchanged, and still shared with the parent.
      if (std::memcmp(PointerTo(page.begin), page.copy, page.size) != 0) {
        std::memcpy(PointerTo(page.begin), page.copy, page.size);
      }
    }
    page_faults_ = PageFaults();
    return true;
  }

  void Close() const {
    close(pagemap_);
    close(statm_);
  }

 private:
  struct Mapping {
    bool Contains(std::uintptr_t address) const { return begin <= address && address < end; }

    std::uintptr_t begin;
    std::uintptr_t end;
    bool is_restored;
  };
  struct SavedPage {
    std::uintptr_t begin;  // Within the page, if that has the caller's frame.
    std::size_t size;
    const char* copy;
  };

  std::span<const Mapping> mappings() const { return std::span(mappings_).first(mapping_count_); }

  bool ReadMappings() {
    std::ifstream maps("/proc/self/maps");
    std::size_t writable_bytes = 0;
    for (std::string line; std::getline(maps, line);) {
      if (mapping_count_ == kMaxMappings) return false;
      Mapping& mapping = mappings_[mapping_count_++];
      char* rest = nullptr;  // As in "7f00-7f80 rw-p ...".
      mapping.begin = std::strtoull(line.c_str(), &rest, 16);
      mapping.end = std::strtoull(rest + 1, &rest, 16);
      mapping.is_restored = rest[2] == 'w' && rest[4] == 'p';
      if (mapping.is_restored) writable_bytes += mapping.end - mapping.begin;
    }
    return mapping_count_ != 0 && writable_bytes <= kMaxWritableBytes;
  }

  std::uint64_t MappedPages() const {
    std::array<char, 128> text = {};
    return pread(statm_, text.data(), text.size() - 1, 0) > 0
               ? std::strtoull(text.data(), nullptr, 10)
               : 0;
  }

  void RemoveAddedMappings() const {
    syscall(SYS_brk, heap_end_);
    std::uintptr_t gap = 0;
    for (const Mapping& mapping : mappings()) {
      const std::uintptr_t gap_end = mapping.Contains(frame_)
                                         ? std::min(mapping.begin, frame_ - kRoomForCalls)
                                         : mapping.begin;
      if (gap < gap_end) munmap(PointerTo(gap), (gap_end - gap) & ~(kSnapshotPageBytes - 1));
      gap = mapping.end;
    }
  }

  bool SaveNewPages(bool are_changed) {
    const std::span<const SavedPage> known = std::span(pages_).first(page_count_);
    for (const Mapping& mapping : mappings()) {
      if (!mapping.is_restored) continue;
      const std::uintptr_t lowest = mapping.Contains(frame_) ? frame_ : mapping.begin;
      const bool saved = ForEachPageInMemory(lowest, mapping.end, [&](std::uintptr_t page) {
        const std::uintptr_t begin = std::max(page, lowest);
        return std::ranges::binary_search(known, begin, {}, &SavedPage::begin) ||
               Save({PointerTo(begin), page + kSnapshotPageBytes - begin}, are_changed);
      });
      if (!saved) return false;
    }
    std::ranges::sort(std::span(pages_).first(page_count_), {}, &SavedPage::begin);
    return true;
  }

  // False if `visit` gives false, or the kernel does not tell.
  bool ForEachPageInMemory(std::uintptr_t begin, std::uintptr_t end,
                           absl::FunctionRef<bool(std::uintptr_t page)> visit) {
    for (std::uintptr_t first = begin & ~(kSnapshotPageBytes - 1); first < end;) {
      const std::span<const std::uint64_t> entries = ReadPagemap(first, end);
      if (entries.empty()) return false;
      for (std::size_t i = 0; i < entries.size(); ++i) {
        if ((entries[i] & kPresentOrSwapped) == 0) [[likely]]
          continue;
        if (!visit(first + i * kSnapshotPageBytes)) return false;
      }
      first += entries.size() * kSnapshotPageBytes;
    }
    return true;
  }

  // The entries of the first pages from `begin` on.
  std::span<const std::uint64_t> ReadPagemap(std::uintptr_t begin, std::uintptr_t end) {
    constexpr std::size_t kEntryBytes = sizeof(std::uint64_t);
    const std::size_t wanted = std::min((end - begin) / kSnapshotPageBytes, entries_.size());
    const ssize_t got = pread(pagemap_, entries_.data(), wanted * kEntryBytes,
                              static_cast<off_t>(begin / kSnapshotPageBytes * kEntryBytes));
    return std::span(entries_).first(std::max<ssize_t>(got, 0) / kEntryBytes);
  }

  bool Save(std::span<char> page, bool is_changed) {
    if (page_count_ == kMaxSavedPages) return false;
    // That brings back its first contents: zeros, or its file's.
    if (is_changed && madvise(page.data(), page.size(), MADV_DONTNEED) != 0) return false;
    char* const copy = copies_[page_count_].data();
    pages_[page_count_++] = {reinterpret_cast<std::uintptr_t>(page.data()),
                             CopyIfReadable(page, copy) ? page.size() : 0, copy};
    return true;
  }

  // All of it starts as zeros.
  alignas(
      kSnapshotPageBytes) std::array<std::array<char, kSnapshotPageBytes>, kMaxSavedPages> copies_;
  std::array<SavedPage, kMaxSavedPages> pages_;  // In the order of their addresses.
  std::array<Mapping, kMaxMappings> mappings_;
  std::array<std::uint64_t, 4096> entries_;
  std::size_t page_count_;
  std::size_t mapping_count_;
  std::uintptr_t frame_;
  std::int64_t heap_end_;
  std::uint64_t mapped_pages_;
  std::int64_t page_faults_;
  int pagemap_;
  int statm_;
  int free_descriptor_;
  bool is_usable_;
};

bool Snapshot::IsAllowed() { return !MeasuresCodeCoverage(); }

Snapshot::Snapshot(const void* frame) { state_->Take(reinterpret_cast<std::uintptr_t>(frame)); }

Snapshot::~Snapshot() { state_->Close(); }

bool Snapshot::Restore() { return state_->Restore(); }

}  // namespace detsim::runner
