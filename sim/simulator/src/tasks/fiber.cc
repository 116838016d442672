#include "detsim/internal/tasks/fiber.h"

#include <cxxabi.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <functional>

namespace detsim::internal {
namespace {

// Wider than a page, because prebuilt libraries make large frames without probing them.
// An odd number of pages, or the tops of all stacks would fall into a few sets of the TLB.
std::size_t GuardBytes() {
  static const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  return (std::max<std::size_t>((64 << 10) / page, 1) | 1) * page;
}

// MADV_GUARD_INSTALL, from Linux 6.13. Unlike mprotect it does not split the mapping, of which a
// process may have only 65,530 by default.
constexpr int kInstallGuard = 102;

void* MapStackMemory(std::size_t bytes) {
  return mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
              MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK | MAP_NORESERVE, -1, 0);
}

bool HasLightGuards() {
  static const bool has = [] {
    void* const probe = MapStackMemory(GuardBytes());
    if (probe == MAP_FAILED) return false;
    const bool works = madvise(probe, GuardBytes(), kInstallGuard) == 0;
    munmap(probe, GuardBytes());
    return works;
  }();
  return has;
}

}  // namespace

ThreadState ThreadState::OfThisThread() { return {abi::__cxa_get_globals(), &errno}; }

std::size_t Fiber::Limit() { return HasLightGuards() ? 250'000 : 30'000; }

bool Fiber::Map(std::size_t stack_bytes) {
  Unmap();
  void* const mapping = MapStackMemory(GuardBytes() + stack_bytes);
  if (mapping == MAP_FAILED) return false;
  mapping_ = static_cast<char*>(mapping);
  bottom_ = mapping_ + GuardBytes();
  size_ = stack_bytes;
  if (HasLightGuards() ? madvise(mapping, GuardBytes(), kInstallGuard) == 0
                       : mprotect(mapping, GuardBytes(), PROT_NONE) == 0) {
    return true;
  }
  Unmap();
  return false;
}

void Fiber::Unmap() {
  if (mapping_ != nullptr) munmap(mapping_, GuardBytes() + size_);
  mapping_ = nullptr;
  size_ = 0;
}

bool Fiber::Prepare(std::size_t stack_bytes, Entry entry, void* argument) {
  if (size_ != stack_bytes && !Map(stack_bytes)) return false;
  entry_ = entry;
  argument_ = argument;
  exceptions_[0] = exceptions_[1] = nullptr;
  error_number_ = 0;
  added_guard_ = {};
  // Staggers the tops of the stacks, which would otherwise compete for the same cache sets.
  const std::size_t stagger = reinterpret_cast<std::uintptr_t>(mapping_) / 4096 % 16 * 192;
  context_ = MakeContext(mapping_ + GuardBytes() + size_ - stagger, size_ - stagger);
  return true;
}

void Fiber::Start(void* left_at) {
  Arrive(left_at);
  entry_(argument_);
  __builtin_trap();
}

bool Fiber::GuardContains(const void* address) const {
  const auto contains = [&](const char* begin, std::size_t size) {
    return begin != nullptr && std::less_equal<const void*>()(begin, address) &&
           std::less<const void*>()(address, begin + size);
  };
  return contains(mapping_, GuardBytes()) || contains(added_guard_.data(), added_guard_.size());
}

void Fiber::DiscardSanitizerState() {
  if (mapping_ == nullptr) return;
  // The red zones of frames that never returned would trip the stack's next user.
  const char* const lowest = static_cast<const char*>(context_);
  __asan_unpoison_memory_region(lowest, mapping_ + GuardBytes() + size_ - lowest);
  if (fake_stack_ == nullptr) return;
  // A fake stack is freed only as its fiber leaves for good, so act that out.
  void* own_fake_stack = nullptr;
  const void* own_bottom = nullptr;
  std::size_t own_size = 0;
  __sanitizer_start_switch_fiber(&own_fake_stack, bottom_, size_);
  __sanitizer_finish_switch_fiber(fake_stack_, &own_bottom, &own_size);
  __sanitizer_start_switch_fiber(nullptr, own_bottom, own_size);
  __sanitizer_finish_switch_fiber(own_fake_stack, nullptr, nullptr);
  fake_stack_ = nullptr;
}

}  // namespace detsim::internal
