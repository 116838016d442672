#include "core/shadow_memory.h"

#include <algorithm>
#include <bit>

namespace detsim::internal::posix {
namespace {

constexpr std::uintptr_t kLineBytes = 64;

std::uintptr_t LineOf(std::uintptr_t address) { return address - address % kLineBytes; }

// The part of the line that lies from `begin` to `end`, which is not empty.
std::uint64_t BytesOfLine(std::uintptr_t line, std::uintptr_t begin, std::uintptr_t end) {
  const std::uintptr_t first = std::max(begin, line) - line;
  const std::uintptr_t count = std::min(end - line, kLineBytes) - first;
  return ~std::uint64_t{0} >> (kLineBytes - count) << first;
}

bool HappenedBefore(const MemoryAccess& access, const VectorClock& now) {
  return access.time <= now[access.slot];
}

bool MayRace(const MemoryAccess& a, const MemoryAccess& b) {
  return (a.writes || b.writes) && !(a.is_atomic && b.is_atomic);
}

// Whether all that may race with `earlier` may race with `later` too.
bool StandsFor(const MemoryAccess& later, const MemoryAccess& earlier) {
  return (later.writes || !earlier.writes) && (!later.is_atomic || earlier.is_atomic);
}

}  // namespace

std::optional<ShadowMemory::Conflict> ShadowMemory::Add(std::uintptr_t address, std::size_t size,
                                                        const MemoryAccess& access,
                                                        const VectorClock& now) {
  for (std::uintptr_t line = LineOf(address); line < address + size; line += kLineBytes) {
    const std::uint64_t bytes = BytesOfLine(line, address, address + size);
    std::vector<Entry>& entries = lines_[line];
    bool is_added = false;
    bool has_empty = false;
    for (Entry& entry : entries) {
      if (entry.access == access) {
        entry.bytes |= bytes;
        is_added = true;
      } else if ((entry.bytes & bytes) == 0) {
        continue;
      } else if (!HappenedBefore(entry.access, now)) {
        if (!MayRace(entry.access, access)) continue;
        return Conflict{entry.access, line + std::countr_zero(entry.bytes & bytes)};
      } else if (StandsFor(access, entry.access)) {
        entry.bytes &= ~bytes;
        has_empty = has_empty || entry.bytes == 0;
      }
    }
    if (has_empty) std::erase_if(entries, [](const Entry& entry) { return entry.bytes == 0; });
    if (!is_added) entries.push_back({bytes, access});
  }
  return std::nullopt;
}

std::optional<ShadowMemory::Conflict> ShadowMemory::Forget(std::uintptr_t address, std::size_t size,
                                                           const VectorClock& now) {
  std::optional<Conflict> conflict;
  auto next = lines_.lower_bound(LineOf(address));
  while (size != 0 && next != lines_.end() && next->first < address + size) {
    auto& [line, entries] = *next;
    const std::uint64_t bytes = BytesOfLine(line, address, address + size);
    for (Entry& entry : entries) {
      if (!conflict && (entry.bytes & bytes) != 0 && !HappenedBefore(entry.access, now)) {
        conflict = Conflict{entry.access, line + std::countr_zero(entry.bytes & bytes)};
      }
      entry.bytes &= ~bytes;
    }
    std::erase_if(entries, [](const Entry& entry) { return entry.bytes == 0; });
    next = entries.empty() ? lines_.erase(next) : std::next(next);
  }
  return conflict;
}

}  // namespace detsim::internal::posix
