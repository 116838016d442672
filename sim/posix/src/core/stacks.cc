#include "core/stacks.h"

#include <sys/mman.h>

namespace detsim::internal::posix {
namespace {

// Wider than a page, because prebuilt libraries make large frames without probing them.
constexpr std::size_t kStackGuardBytes = std::size_t{64} << 10;

}  // namespace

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
  void* const mapping = space_.Map(nullptr, kStackGuardBytes + bytes, PROT_READ | PROT_WRITE,
                                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK | MAP_NORESERVE);
  if (mapping == MAP_FAILED) return {};
  all_.emplace_back(static_cast<char*>(mapping) + kStackGuardBytes, bytes);
  return mprotect(mapping, kStackGuardBytes, PROT_NONE) == 0 ? all_.back() : std::span<char>();
}

std::span<char> ProgramStacks::GuardOf(std::span<char> stack) {
  return {stack.data() - kStackGuardBytes, kStackGuardBytes};
}

}  // namespace detsim::internal::posix
