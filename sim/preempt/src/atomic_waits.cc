// From g++ 16 on, the last load of std::atomic's wait is made inside the C++ library, where the
// race detector would not see it acquire. No public name reaches it. If these private ones change,
// the case Latch of detector_program.cc gives a false alarm.

#include <dlfcn.h>

#include <cstdint>

#define DETSIM_WAIT "_ZNSt8__detail11__wait_implEPKvRNS_16__wait_args_baseE"
#define DETSIM_WAIT_UNTIL                                                                  \
  "_ZNSt8__detail17__wait_until_implEPKvRNS_16__wait_args_baseERKNSt6chrono8durationIlSt5" \
  "ratioILl1ELl1000000000EEEE"

namespace detsim::internal::preempt {

extern "C" std::uint8_t __tsan_atomic8_load(const volatile std::uint8_t* address, int order);

struct WaitResult {
  std::uint64_t value;
  unsigned char flags;
};

using LibraryWait = WaitResult(const void* address, void* arguments, const void* deadline);

[[gnu::weak]] LibraryWait WaitOnAtomic asm(DETSIM_WAIT);
[[gnu::weak]] LibraryWait WaitOnAtomicUntil asm(DETSIM_WAIT_UNTIL);

WaitResult WaitOnAtomic(const void* address, void* arguments, const void* /*deadline*/) {
  static auto* const wait = reinterpret_cast<LibraryWait*>(dlsym(RTLD_NEXT, DETSIM_WAIT));
  const WaitResult result = wait(address, arguments, nullptr);
  __tsan_atomic8_load(static_cast<const std::uint8_t*>(address), __ATOMIC_ACQUIRE);
  return result;
}

WaitResult WaitOnAtomicUntil(const void* address, void* arguments, const void* deadline) {
  static auto* const wait = reinterpret_cast<LibraryWait*>(dlsym(RTLD_NEXT, DETSIM_WAIT_UNTIL));
  const WaitResult result = wait(address, arguments, deadline);
  __tsan_atomic8_load(static_cast<const std::uint8_t*>(address), __ATOMIC_ACQUIRE);
  return result;
}

}  // namespace detsim::internal::preempt
