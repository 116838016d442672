// The keyed data of threads, in its POSIX and C11 forms.

#include <pthread.h>
#include <threads.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <climits>

#include "calls/c11.h"
#include "core/thread.h"

namespace detsim::internal::posix {
namespace {

using KeyDestructor = void (*)(void*);

// Keys belong to the C library, and so to all nodes and the harness.
std::array<std::atomic<KeyDestructor>, PTHREAD_KEYS_MAX> key_destructors;

int SetSpecific(Thread& thread, pthread_key_t key, const void* value) {
  if (key >= PTHREAD_KEYS_MAX) return EINVAL;
  if (key >= thread.specific.size()) RunAsHarness([&] { thread.specific.resize(key + 1); });
  thread.specific[key] = const_cast<void*>(value);
  return 0;
}

// The key's number may be handed out again.
int ForgetKey(Thread& thread, pthread_key_t key) {
  for (const auto& [pointer, other] : thread.layer.threads) {
    if (key < other->specific.size()) other->specific[key] = nullptr;
  }
  return pthread_key_delete(key);
}

}  // namespace

void DestroySpecificData(Thread& thread) {
  for (int round = 0; round < PTHREAD_DESTRUCTOR_ITERATIONS; ++round) {
    for (std::size_t key = 0; key < thread.specific.size(); ++key) {
      const KeyDestructor destroy = key_destructors[key];
      if (destroy == nullptr || thread.specific[key] == nullptr) continue;
      destroy(std::exchange(thread.specific[key], nullptr));
    }
  }
}

extern "C" {

int pthread_key_create(pthread_key_t* key, KeyDestructor destroy) noexcept {
  const int error = DETSIM_REAL(pthread_key_create)(key, destroy);
  if (error == 0) key_destructors[*key] = destroy;
  return error;
}

int pthread_key_delete(pthread_key_t key) noexcept {
  return DETSIM_INTERPOSE(pthread_key_delete, (key), ForgetKey(thread, key));
}

void* pthread_getspecific(pthread_key_t key) noexcept {
  if (current_thread == nullptr) return DETSIM_REAL(pthread_getspecific)(key);
  return key < current_thread->specific.size() ? current_thread->specific[key] : nullptr;
}

int pthread_setspecific(pthread_key_t key, const void* value) noexcept {
  if (current_thread != nullptr) return SetSpecific(*current_thread, key, value);
  using Function = int (*)(pthread_key_t, const void*);
  return reinterpret_cast<Function>(Next<"pthread_setspecific">::Get())(key, value);
}

int tss_create(tss_t* key, tss_dtor_t destroy) {
  return AsC11Result(pthread_key_create(key, destroy));
}
void tss_delete(tss_t key) { pthread_key_delete(key); }
void* tss_get(tss_t key) { return pthread_getspecific(key); }
int tss_set(tss_t key, void* value) { return AsC11Result(pthread_setspecific(key, value)); }

}  // extern "C"

}  // namespace detsim::internal::posix
