// glibc's list of open streams, which has no public interface.

#ifndef DETSIM_POSIX_ABI_STREAMS_H_
#define DETSIM_POSIX_ABI_STREAMS_H_

#include <stdio_ext.h>

#include <cstdio>

extern "C" std::FILE* _IO_list_all;

namespace detsim::internal::posix {

template <class Visit>
void ForEachStream(Visit visit) {
  for (std::FILE* file = _IO_list_all; file != nullptr; file = file->_chain) visit(file);
}

// A later fflush(nullptr) neither waits for the stream's lock nor writes its buffer to whatever has
// its descriptor by then.
inline void AbandonStream(std::FILE* file) {
  __fsetlocking(file, FSETLOCKING_BYCALLER);
  __fpurge(file);
  file->_fileno = -1;
}

}  // namespace detsim::internal::posix

#endif  // DETSIM_POSIX_ABI_STREAMS_H_
