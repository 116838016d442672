#ifndef DETSIM_POSIX_CALLS_ONCE_H_
#define DETSIM_POSIX_CALLS_ONCE_H_

namespace detsim::internal::posix {

// On the program's side: the initialization that `control` guards has ended.
void NoteInitialized(const void* control);

}  // namespace detsim::internal::posix

#endif  // DETSIM_POSIX_CALLS_ONCE_H_
