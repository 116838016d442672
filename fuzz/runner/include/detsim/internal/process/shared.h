#ifndef DETSIM_INTERNAL_PROCESS_SHARED_H_
#define DETSIM_INTERNAL_PROCESS_SHARED_H_

#include <sys/mman.h>

#include <new>
#include <type_traits>

namespace detsim::runner {

// A `T` of all zero bytes, which processes forked from now on share with this one.
template <class T>
class Shared {
 public:
  Shared()
      : memory_(
            mmap(nullptr, sizeof(T), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0)) {
    static_assert(std::is_trivially_destructible_v<T>);
    if (memory_ == MAP_FAILED) throw std::bad_alloc();
  }
  Shared(const Shared&) = delete;
  Shared& operator=(const Shared&) = delete;
  ~Shared() { munmap(memory_, sizeof(T)); }

  T& operator*() const { return *static_cast<T*>(memory_); }
  T* operator->() const { return static_cast<T*>(memory_); }

 private:
  void* memory_;
};

}  // namespace detsim::runner

#endif  // DETSIM_INTERNAL_PROCESS_SHARED_H_
