#ifndef DETSIM_POSIX_CALLS_DESCRIPTORS_H_
#define DETSIM_POSIX_CALLS_DESCRIPTORS_H_

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include <cerrno>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "core/thread.h"

namespace detsim::internal::posix {

// What every simulated machine is like.
inline constexpr int kProcessors = 4;
inline constexpr int kUserId = 1000;

struct Polled {
  std::uint32_t events = 0;  // POLLIN and the like.
  std::size_t bytes = 0;     // Ready to be read.
  Time next = kEndOfTime;    // When the events will change with no wake-up of the node's pollers.
  // For edge triggering, these count the events that concern readers, writers, and both.
  std::uint64_t arrivals = 0;
  std::uint64_t openings = 0;
  std::uint64_t changes = 0;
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
  virtual IoResult Seek(Thread& /*thread*/, std::int64_t /*offset*/, int /*whence*/) {
    return -ESPIPE;
  }
  // The commands of fcntl that only some descriptions have.
  virtual IoResult Control(int /*command*/, std::int64_t /*argument*/) { return -EBADF; }
  // Takes no step.
  virtual Polled Poll() { return {.events = POLLIN | POLLOUT}; }
  virtual bool IsListening() const { return false; }
  virtual bool SupportsEpoll() const { return true; }
  virtual struct stat Stat() const { return StatOfType(0, serial); }

  bool blocks() const { return (flags & O_NONBLOCK) == 0; }
  bool reads() const { return (flags & O_ACCMODE) != O_WRONLY && (flags & O_PATH) == 0; }
  bool writes() const { return (flags & O_ACCMODE) != O_RDONLY; }

  static struct stat StatOfType(mode_t type, std::uint64_t number = 0);

  int flags = O_RDWR;        // As F_GETFL gives them.
  std::uint64_t serial = 0;  // Tells it from the process's others, once it has had a descriptor.

 protected:
  // Waits for one of `events`, an error or a hang-up. Results are as for AwaitCondition.
  IoResult Await(Thread& thread, std::uint32_t events, Time deadline);
};

// Waits until `holds`, which is asked again whenever the node's pollers wake. Gives 0, -EAGAIN at
// the deadline, or an Interruption. `kind` completes "waits for".
IoResult AwaitCondition(Thread& thread, const char* kind, Time deadline,
                        absl::FunctionRef<bool()> holds);

inline ObjectId NewObject(Thread& thread) {
  return Mix(thread.node.name_hash, ++thread.process.objects);
}

// Call when the readiness of a descriptor may have changed.
inline void WakePollers(Machine& node) { node.engine.scheduler.WakeAll(node.pollers); }

bool HasRoomForDescriptor(Process& process);
// Gives the new descriptor. Of `flags`, it heeds O_NONBLOCK and O_CLOEXEC.
IoResult Install(Process& process, std::shared_ptr<Description> description, int flags);
// Installs both or neither.
IoResult InstallPair(Process& process, std::shared_ptr<Description> first,
                     std::shared_ptr<Description> second, int flags, int* descriptors);

// Null if the descriptor is closed, or of another type.
template <class T = Description>
std::shared_ptr<T> Find(Thread& thread, int descriptor) {
  const auto found = thread.process.descriptors.find(descriptor);
  if (found == thread.process.descriptors.end()) return nullptr;
  return std::dynamic_pointer_cast<T>(found->second.description);
}

// False for O_PATH too, which gives a descriptor that only names a file.
inline bool IsOpen(Thread& thread, int descriptor) {
  const std::shared_ptr<Description> found = Find(thread, descriptor);
  return found != nullptr && (found->flags & O_PATH) == 0;
}

// Calls `work` with the description, which stays alive even if another thread closes it.
template <class T = Description, class Work>
IoResult With(Thread& thread, int descriptor, int error_for_other_types, Work work) {
  if (const std::shared_ptr<T> found = Find<T>(thread, descriptor)) return work(*found);
  return Find(thread, descriptor) != nullptr ? -error_for_other_types : -EBADF;
}

// 0, or the error that Linux gives for this list of buffers.
IoResult CheckParts(const iovec* parts, std::size_t count);
std::size_t SizeOf(std::span<const iovec> parts);
std::string Gather(std::span<const iovec> parts);
void CopyInto(std::span<const iovec> parts, std::string_view bytes);
// Calls `read` with a buffer as large as `parts`, and copies what it gives into them.
IoResult Scatter(Thread& thread, std::span<const iovec> parts,
                 absl::FunctionRef<IoResult(std::span<char>)> read);

// As readv and writev.
IoResult ReadParts(Thread& thread, int descriptor, const iovec* parts, std::size_t count);
IoResult WriteParts(Thread& thread, int descriptor, const iovec* parts, std::size_t count);

// Null unless `path` is one of the simulated devices.
std::shared_ptr<Description> OpenDevice(std::string_view path);
bool IsZeroDevice(const Description& description);
void OpenStandardStreams(Process& process);

}  // namespace detsim::internal::posix

#endif  // DETSIM_POSIX_CALLS_DESCRIPTORS_H_
