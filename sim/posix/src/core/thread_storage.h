// The only file that knows glibc's private interface to threads, the one that debuggers use.

#ifndef DETSIM_POSIX_CORE_THREAD_STORAGE_H_
#define DETSIM_POSIX_CORE_THREAD_STORAGE_H_

#include <cstddef>
#include <vector>

namespace detsim::internal::posix {

// Thread descriptors with their thread-local variables, as glibc would make for real threads. They
// come from one mapping, so that the order of pthread_t values does not depend on the heap.
class ThreadStorage {
 public:
  // Puts the C and C++ libraries into their multithreaded mode, in which they take their locks.
  static void Prepare();

  ThreadStorage();
  ThreadStorage(const ThreadStorage&) = delete;
  ThreadStorage& operator=(const ThreadStorage&) = delete;
  ~ThreadStorage();

  // A thread pointer, which is also the thread's pthread_t. Null if there are too many.
  void* Take(int thread_id);
  void Give(void* thread_pointer);

  // Both run on the program's side, in the thread itself.
  static void BeginThread();
  static void DestroyThreadLocals();

 private:
  static constexpr std::size_t kMostThreads = 16'384;

  char* slots_;
  std::size_t used_ = 0;
  std::vector<void*> free_;
};

}  // namespace detsim::internal::posix

#endif  // DETSIM_POSIX_CORE_THREAD_STORAGE_H_
