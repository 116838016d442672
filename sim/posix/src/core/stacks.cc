#include "core/stacks.h"

#include <sys/mman.h>

#include <cstdint>
#include <utility>

namespace detsim::internal::posix {
namespace {

// Wider than a page, because prebuilt libraries make large frames without probing them.
constexpr std::size_t kStackGuardBytes = std::size_t{64} << 10;

std::vector<std::span<char>> stacks_mapped_ahead;

// Empty if there is no memory.
std::span<char> MapStack(AddressSpace& space, std::uintptr_t hint, std::size_t bytes) {
  void* const mapping = space.Map(AtAddress(hint), kStackGuardBytes + bytes, PROT_READ | PROT_WRITE,
                                  MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK | MAP_NORESERVE);
  if (mapping == MAP_FAILED) return {};
  if (mprotect(mapping, kStackGuardBytes, PROT_NONE) == 0) {
    return {static_cast<char*>(mapping) + kStackGuardBytes, bytes};
  }
  munmap(mapping, kStackGuardBytes + bytes);
  return {};
}

}  // namespace

void ProgramStacks::MapAhead(std::size_t count, std::size_t bytes) {
  AddressSpace space(RunKind::kStory);
  for (std::size_t i = 0; i < count; ++i) {
    const auto stack = MapStack(space, kStacksAheadAddress + i * (kStackGuardBytes + bytes), bytes);
    if (!stack.empty()) stacks_mapped_ahead.push_back(stack);
  }
}

ProgramStacks::ProgramStacks(AddressSpace& space) : space_(space) {
  for (const std::span<char> stack : std::exchange(stacks_mapped_ahead, {})) Give(stack);
}

ProgramStacks::~ProgramStacks() {
  for (const std::span<char> stack : all_) {
    munmap(GuardOf(stack).data(), kStackGuardBytes + stack.size());
  }
}

std::span<char> ProgramStacks::Take(std::size_t bytes) {
  bytes = RoundUp(bytes, kStackGuardBytes);
  if (std::vector<std::span<char>>& spare = free_[bytes]; !spare.empty()) {
    const std::span<char> stack = spare.back();
    spare.pop_back();
    return stack;
  }
  const std::span<char> stack = MapStack(space_, /*hint=*/0, bytes);
  if (!stack.empty()) all_.push_back(stack);
  return stack;
}

std::span<char> ProgramStacks::GuardOf(std::span<char> stack) {
  return {stack.data() - kStackGuardBytes, kStackGuardBytes};
}

}  // namespace detsim::internal::posix
