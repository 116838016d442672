// The back ends' side of streams and disks. The calls have the shape of Linux's system calls, so
// that the real back end passes them on, and an emulation of libc can call the simulator's.

#ifndef DETSIM_INTERNAL_IO_H_
#define DETSIM_INTERNAL_IO_H_

#include <cerrno>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "detsim/disk.h"
#include "detsim/internal/descriptor.h"
#include "detsim/socket.h"

namespace detsim::internal {

// A count, an IoId or 0; or else a negated errno. A wait that runs out gives -EAGAIN, and one that
// is cancelled -ECANCELED.
using IoResult = std::int64_t;

// The status for a negative result. `what` is such as "open 'wal'".
absl::Status IoError(IoResult result, std::string_view what);

struct IoCall {
  const Label& label;
  Location where;
  Instant deadline = kNever;  // For streams. One that has passed makes the call non-blocking.
};

enum class ReadMode {
  kSome,
  kAllThatArrived,  // The caller loops, so a simulated short read would show nothing new.
  kPeek,            // Leaves the bytes to be read again.
};

// Datagram sockets. Each call has the contract of Socket's.
class SocketBackend : public IoBackend {
 public:
  virtual absl::Status Send(IoId socket, Address to, std::string_view payload,
                            const SendOptions& options, Location where) = 0;
  virtual absl::Status Reply(IoId socket, Datagram& request, std::string_view payload,
                             Meaning meaning, Location where) = 0;
  virtual absl::Status Receive(IoId socket, Datagram& out, Duration timeout, const Label& label,
                               Location where) = 0;
  virtual absl::Status Serve(IoId socket, absl::FunctionRef<void(Datagram&)> handler,
                             Location where) = 0;
};

// Streams and listeners.
class StreamBackend : public IoBackend {
 public:
  virtual IoResult Listen(std::uint16_t port, Address& bound) = 0;  // Gives an id.
  // Gives an id, and does not block: connecting ends in AwaitConnected.
  virtual IoResult StartConnect(Address to, Address& bound, const IoCall& call) = 0;
  virtual IoResult AwaitConnected(IoId stream, const IoCall& call) = 0;
  virtual IoResult Accept(IoId listener, Address& bound, Address& peer, const IoCall& call) = 0;

  virtual IoResult Read(IoId stream, std::span<char> buffer, ReadMode mode, const IoCall& call) = 0;
  virtual IoResult Write(IoId stream, std::string_view bytes, const SendOptions& options,
                         const IoCall& call) = 0;
  virtual IoResult CloseWrite(IoId stream) = 0;

  // As Stream::Adopt.
  virtual Cause Adopt(IoId stream) = 0;
};

// The offset of a write that appends.
inline constexpr std::uint64_t kAtEnd = ~std::uint64_t{0};

// Files and directories.
class DiskBackend : public IoBackend {
 public:
  // Gives an id. `flags` are open's: the access mode, O_CREAT, O_EXCL, O_TRUNC and O_DIRECTORY.
  virtual IoResult Open(std::string_view path, int flags, const IoCall& call) = 0;

  virtual IoResult Read(IoId file, std::uint64_t offset, std::span<char> buffer,
                        const IoCall& call) = 0;
  virtual IoResult Write(IoId file, std::uint64_t offset, std::string_view bytes,
                         const IoCall& call) = 0;
  virtual IoResult Truncate(IoId file, std::uint64_t size, const IoCall& call) = 0;
  virtual IoResult Sync(IoId file_or_directory, const IoCall& call) = 0;
  virtual IoResult Stat(IoId file_or_directory, FileInfo& info, const IoCall& call) = 0;
  // `operation` is flock's LOCK_SH, LOCK_EX or LOCK_UN. Gives -EAGAIN in place of blocking.
  virtual IoResult Lock(IoId file, int operation, const IoCall& call) = 0;

  virtual IoResult StatPath(std::string_view path, FileInfo& info, const IoCall& call) = 0;
  virtual IoResult List(std::string_view path, std::vector<std::string>& sorted_names,
                        const IoCall& call) = 0;
  virtual IoResult CreateDirectory(std::string_view path, const IoCall& call) = 0;
  // As rmdir if `directory`, else as unlink.
  virtual IoResult Remove(std::string_view path, bool directory, const IoCall& call) = 0;
  virtual IoResult Rename(std::string_view from, std::string_view to, const IoCall& call) = 0;
};

// Calls `method` of the descriptor's back end, with its id ahead of `args`.
template <class Backend, class... Parameters, class... Args>
IoResult CallOn(const Descriptor& descriptor, IoResult (Backend::*method)(IoId, Parameters...),
                Args&&... args) {
  if (descriptor.backend() == nullptr) return -EBADF;
  return (static_cast<Backend*>(descriptor.backend())->*method)(descriptor.id(),
                                                                std::forward<Args>(args)...);
}

}  // namespace detsim::internal

#endif  // DETSIM_INTERNAL_IO_H_
