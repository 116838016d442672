// A library that asks the loader for "the next" pthread_create, as jemalloc does, would get the C
// library's and go around this layer. It gets the layer's.

#include <dlfcn.h>

#include <algorithm>
#include <string_view>

namespace detsim::internal::posix {
namespace {

// Of the functions that the layer replaces, those that do not come to it as system calls.
constexpr std::string_view kReplacedPrefixes[] = {
    "pthread_",   "thrd_",        "mtx_",   "cnd_",         "tss_",
    "sem_",       "clock_get",    "time",   "gettimeofday", "getaddrinfo",
    "getifaddrs", "if_nameindex", "getcpu", "sched_getcpu"};

const void* ModuleBaseOf(const void* address) {
  Dl_info info = {};
  return address != nullptr && dladdr(address, &info) != 0 ? info.dli_fbase : nullptr;
}

}  // namespace

extern "C" {

struct DetsimLookup {
  void* answer;  // Null if the real function must give it.
  void* (*real)(void*, const char*);
};

[[gnu::visibility("hidden"), gnu::used]] DetsimLookup DetsimLookUp(void* handle, const char* name,
                                                                   const void* caller) {
  // A plain variable, since a guard would take a lock.
  static void* (*real)(void*, const char*) = nullptr;
  if (real == nullptr) {
    real = reinterpret_cast<decltype(real)>(dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.34"));
  }
  const auto starts = [&](std::string_view it) { return std::string_view(name).starts_with(it); };
  if (handle == RTLD_DEFAULT || std::ranges::none_of(kReplacedPrefixes, starts)) {
    return {nullptr, real};
  }
  const void* const layer = ModuleBaseOf(kReplacedPrefixes);
  if (ModuleBaseOf(caller) == layer) return {nullptr, real};
  // A wrapper that lies between the layer and the C library is called by the layer, and so must not
  // call it back. Then the next definition from here is not the C library's.
  void* const next = real(handle, name);
  if (ModuleBaseOf(next) != ModuleBaseOf(reinterpret_cast<void*>(real)) ||
      next != real(RTLD_NEXT, name)) {
    return {nullptr, real};
  }
  void* const first = real(RTLD_DEFAULT, name);
  return {ModuleBaseOf(first) == layer ? first : nullptr, real};
}

// The real one finds what is "next" by its return address, so it must be reached by a jump.
[[gnu::naked]] void* dlsym(void* /*handle*/, const char* /*name*/) noexcept {
  asm(R"(
    mov (%rsp), %rdx
    push %rdi
    push %rsi
    push %rdx
    call DetsimLookUp
    pop %rcx
    pop %rsi
    pop %rdi
    test %rax, %rax
    jz 1f
    ret
1:  jmp *%rdx
  )");
}

}  // extern "C"

}  // namespace detsim::internal::posix
