// What goes into an executable that links the layer, and not into the library that `exec` preloads.

#include <sys/auxv.h>
#include <sys/personality.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <new>
#include <string_view>
#include <vector>

#include "core/address_space.h"
#include "detsim/internal/posix_program.h"

namespace detsim::internal::posix {
namespace {

// Any value has the loader bind all symbols at once. Later, each binding would leave bytes on a
// thread's stack, or not, depending on whether the harness had made that call before.
constexpr std::string_view kBindNow = "LD_BIND_NOW=detsim";

// Executes this program anew, with its code and globals at the same addresses each time. A
// container may forbid that, and the addresses then stay random.
void StartAgain(char** arguments, std::vector<char*> environment) {
  const int usual = personality(0xffffffff);
  personality(usual | ADDR_NO_RANDOMIZE);
  environment.push_back(const_cast<char*>(kBindNow.data()));
  environment.push_back(nullptr);
  execve(AtAddress(getauxval(AT_EXECFN)), arguments, environment.data());
  personality(usual);
}

// The C library has not set `environ` yet.
void BeforeConstructors(int /*count*/, char** arguments, char** environment) {
  char** end = environment;
  while (*end != nullptr) ++end;
  if (std::find(environment, end, kBindNow) == end && getauxval(AT_SECURE) == 0) {
    StartAgain(arguments, {environment, end});
  }
  BeginLoading(/*is_whole_program=*/false);
}

[[gnu::constructor(101)]] void HideRestart() {
  const char* const value = std::getenv("LD_BIND_NOW");
  if (value != nullptr && std::string_view(value) == "detsim") unsetenv("LD_BIND_NOW");
}

void* AllocateOrThrow(std::size_t size, std::align_val_t alignment) {
  for (;;) {
    const auto bytes = static_cast<std::size_t>(alignment);
    void* const block = bytes <= alignof(std::max_align_t)
                            ? std::malloc(std::max<std::size_t>(size, 1))
                            : std::aligned_alloc(bytes, size);
    if (block != nullptr) return block;
    const std::new_handler handler = std::get_new_handler();
    if (handler == nullptr) throw std::bad_alloc();
    handler();
  }
}

template <class Allocate>
void* NullIfItThrows(Allocate allocate) noexcept {
  try {
    return allocate();
  } catch (...) {
    return nullptr;
  }
}

}  // namespace

// The linker is told to want this symbol.
extern "C" {
[[gnu::section(".preinit_array"), gnu::used]] auto* detsim_posix_preinit = &BeforeConstructors;
}

}  // namespace detsim::internal::posix

// As the standard defines them. jemalloc's and tcmalloc's would not go through the layer's malloc.
[[gnu::weak]] void* operator new(std::size_t size) {
  return detsim::internal::posix::AllocateOrThrow(size, {});
}
[[gnu::weak]] void* operator new(std::size_t size, std::align_val_t alignment) {
  return detsim::internal::posix::AllocateOrThrow(size, alignment);
}
[[gnu::weak]] void* operator new[](std::size_t size) { return operator new(size); }
[[gnu::weak]] void* operator new[](std::size_t size, std::align_val_t alignment) {
  return operator new(size, alignment);
}
[[gnu::weak]] void* operator new(std::size_t size, const std::nothrow_t& /*tag*/) noexcept {
  return detsim::internal::posix::NullIfItThrows([=] { return operator new(size); });
}
[[gnu::weak]] void* operator new[](std::size_t size, const std::nothrow_t& /*tag*/) noexcept {
  return detsim::internal::posix::NullIfItThrows([=] { return operator new[](size); });
}

[[gnu::weak]] void operator delete(void* block) noexcept { std::free(block); }
[[gnu::weak]] void operator delete(void* block, std::align_val_t /*alignment*/) noexcept {
  std::free(block);
}
[[gnu::weak]] void operator delete(void* block, std::size_t /*size*/) noexcept {
  operator delete(block);
}
[[gnu::weak]] void operator delete(void* block, std::size_t /*size*/,
                                   std::align_val_t alignment) noexcept {
  operator delete(block, alignment);
}
[[gnu::weak]] void operator delete[](void* block) noexcept { operator delete(block); }
[[gnu::weak]] void operator delete[](void* block, std::align_val_t alignment) noexcept {
  operator delete(block, alignment);
}
[[gnu::weak]] void operator delete[](void* block, std::size_t /*size*/) noexcept {
  operator delete[](block);
}
[[gnu::weak]] void operator delete[](void* block, std::size_t /*size*/,
                                     std::align_val_t alignment) noexcept {
  operator delete[](block, alignment);
}
[[gnu::weak]] void operator delete(void* block, const std::nothrow_t& /*tag*/) noexcept {
  operator delete(block);
}
[[gnu::weak]] void operator delete[](void* block, const std::nothrow_t& /*tag*/) noexcept {
  operator delete[](block);
}
