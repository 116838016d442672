// glibc's list of open streams and their locks, which have no public interface.

#ifndef DETSIM_POSIX_ABI_STREAMS_H_
#define DETSIM_POSIX_ABI_STREAMS_H_

#include <stdio_ext.h>

#include <cstdio>

// Not the variable _IO_list_all, of which a linker may give the executable a stale copy.
extern "C" std::FILE* _IO_iter_begin();
extern "C" void _IO_list_resetlock();

namespace detsim::internal::posix {

template <class Visit>
void ForEachStream(Visit visit) {
  for (std::FILE* file = _IO_iter_begin(); file != nullptr; file = file->_chain) visit(file);
}

// A later fflush(nullptr) neither waits for the stream's lock nor writes its buffer to whatever has
// its descriptor by then.
inline void AbandonStream(std::FILE* file) {
  __fsetlocking(file, FSETLOCKING_BYCALLER);
  __fpurge(file);
  file->_fileno = -1;
}

struct StreamLock {
  int word;
  int depth;
  void* holder;  // Its thread pointer.
};

inline void* HolderOfStream(const std::FILE* file) {
  return file->_lock != nullptr ? static_cast<const StreamLock*>(file->_lock)->holder : nullptr;
}

// These two are for a holder that will never run again.
inline void ReleaseStream(std::FILE* file) { *static_cast<StreamLock*>(file->_lock) = {}; }
inline void ReleaseStreamList() { _IO_list_resetlock(); }

}  // namespace detsim::internal::posix

#endif  // DETSIM_POSIX_ABI_STREAMS_H_
