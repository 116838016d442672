#ifndef DETSIM_POSIX_CALLS_DESCRIPTORS_H_
#define DETSIM_POSIX_CALLS_DESCRIPTORS_H_

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include <cerrno>
#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "core/thread.h"

namespace detsim::internal::posix {

// What every simulated machine is like.
inline constexpr int kMaxDescriptors = 16'384;
inline constexpr int kProcessors = 4;
inline constexpr int kUserId = 1000;

struct Polled {
  std::uint32_t events = 0;   // POLLIN and the like.
  std::uint64_t changes = 0;  // Grows with each event, for edge triggering.
  std::size_t bytes = 0;      // Ready to be read.
  Time next = kEndOfTime;     // When the events will change with no wake-up of the node's pollers.
};

// What descriptors refer to. Buffers are the harness's, since the program's may be swapped out
// while a call waits.
class Description {
 public:
  Description() = default;
  Description(const Description&) = delete;
  Description& operator=(const Description&) = delete;
  virtual ~Description() = default;

  virtual IoResult Read(Thread& /*thread*/, std::span<char> /*buffer*/) { return -EINVAL; }
  virtual IoResult Write(Thread& /*thread*/, std::string_view /*bytes*/) { return -EINVAL; }
  virtual IoResult Seek(std::int64_t /*offset*/, int /*whence*/) { return -ESPIPE; }
  // Takes no step.
  virtual Polled Poll() { return {.events = POLLIN | POLLOUT}; }
  virtual struct stat Stat() const { return StatOfType(S_IFIFO); }

  bool blocks() const { return (flags & O_NONBLOCK) == 0; }

  static struct stat StatOfType(mode_t type);

  int flags = O_RDWR;  // As F_GETFL gives them.

 protected:
  // Waits for one of `events`, an error or a hang-up. False at the deadline.
  bool Await(Thread& thread, std::uint32_t events, Time deadline);
};

// A socket, or a pipe, which has no options.
class Endpoint : public Description {
 public:
  // By level and name. Only the two timeouts have an effect.
  std::map<std::pair<int, int>, std::string> options;

 protected:
  // How long a call may wait, given its MSG_ flags and the timeout `option`.
  Duration Patience(int how, int option) const;
};

inline ObjectId NewObject(Thread& thread) {
  return Mix(thread.node.name_hash, ++thread.process.objects);
}

// Call when the readiness of a descriptor may have changed.
inline void WakePollers(Machine& node) { node.engine.scheduler.WakeAll(node.pollers); }

// Gives the new descriptor. Of `flags`, it heeds O_NONBLOCK and O_CLOEXEC.
IoResult Install(Process& process, std::shared_ptr<Description> description, int flags);

// Null if the descriptor is closed, or of another type.
template <class T = Description>
std::shared_ptr<T> Find(Thread& thread, int descriptor) {
  const auto found = thread.process.descriptors.find(descriptor);
  if (found == thread.process.descriptors.end()) return nullptr;
  return std::dynamic_pointer_cast<T>(found->second.description);
}

// Calls `work` with the description, which stays alive even if another thread closes it.
template <class T = Description, class Work>
IoResult With(Thread& thread, int descriptor, int error_for_other_types, Work work) {
  if (const std::shared_ptr<T> found = Find<T>(thread, descriptor)) return work(*found);
  return Find(thread, descriptor) != nullptr ? -error_for_other_types : -EBADF;
}

std::string Gather(std::span<const iovec> parts);
// Calls `read` with a buffer as large as `parts`, and copies what it gives into them.
IoResult Scatter(Thread& thread, std::span<const iovec> parts,
                 absl::FunctionRef<IoResult(std::span<char>)> read);

// Null unless `path` is one of the simulated devices.
std::shared_ptr<Description> OpenDevice(std::string_view path);
void OpenStandardStreams(Process& process);

}  // namespace detsim::internal::posix

#endif  // DETSIM_POSIX_CALLS_DESCRIPTORS_H_
