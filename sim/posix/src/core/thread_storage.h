// The only file that knows glibc's private interface to threads, the one that debuggers use. No
// public call gives a thread its own thread-local variables without a real thread.

#ifndef DETSIM_POSIX_CORE_THREAD_STORAGE_H_
#define DETSIM_POSIX_CORE_THREAD_STORAGE_H_

#include <cstddef>
#include <span>
#include <vector>

#include "absl/functional/function_ref.h"

namespace detsim::internal::posix {

// Thread descriptors with their thread-local variables, as glibc would make for real threads. They
// lie at fixed addresses, since those are the thread ids that programs print, hash and sort by.
class ThreadStorage {
 public:
  // Puts the C and C++ libraries into their multithreaded mode, in which they take their locks.
  static void Prepare();

  // Maps the storage for the first run of this process, and of each that is forked from it.
  static void MapAhead();

  ThreadStorage();
  ThreadStorage(const ThreadStorage&) = delete;
  ThreadStorage& operator=(const ThreadStorage&) = delete;
  ~ThreadStorage();

  // A thread pointer, which is also the thread's pthread_t. Null if there are too many. This
  // takes a lock of the loader, which it does on the side of the thread `creator`, unless that is
  // null.
  void* Take(int thread_id, void* creator);
  void Give(void* thread_pointer);

  // Where the thread-local variables of the modules that were loaded at the start lie.
  static std::span<const char> VariablesOf(const void* thread_pointer);

  // Both run on the program's side, in the thread itself.
  static void BeginThread();
  static void DestroyThreadLocals();

 private:
  static constexpr std::size_t kMaxThreads = 16'384;

  static char* MapSlots();

  char* const mapped_ahead_;
  char* const slots_;
  std::size_t used_ = 0;
  std::vector<void*> free_;
};

// On the program's side. False if `body` called pthread_exit, which unwinds to here.
bool RunUnlessItExits(absl::FunctionRef<void()> body);

}  // namespace detsim::internal::posix

#endif  // DETSIM_POSIX_CORE_THREAD_STORAGE_H_
