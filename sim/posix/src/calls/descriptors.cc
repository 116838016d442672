// The calls that work on any descriptor.

#include "calls/descriptors.h"

#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cstring>

#include "calls/signals.h"
#include "calls/system_calls.h"

namespace detsim::internal::posix {
namespace {

IoResult ReadParts(Thread& thread, int descriptor, const iovec* parts, std::size_t count) {
  if (count > IOV_MAX) return -EINVAL;
  return With(thread, descriptor, 0, [&](Description& from) -> IoResult {
    if ((from.flags & O_ACCMODE) == O_WRONLY) return -EBADF;
    return Scatter(thread, {parts, count}, [&](auto buffer) { return from.Read(thread, buffer); });
  });
}

IoResult WriteParts(Thread& thread, int descriptor, const iovec* parts, std::size_t count) {
  if (count > IOV_MAX) return -EINVAL;
  const IoResult result = With(thread, descriptor, 0, [&](Description& to) -> IoResult {
    if ((to.flags & O_ACCMODE) == O_RDONLY) return -EBADF;
    return thread.Resume(to.Write(thread, Gather({parts, count})));
  });
  if (result == -EPIPE) RaiseSignal(thread, SIGPIPE);
  return result;
}

IoResult DuplicateAs(Thread& thread, int descriptor, int copy, int flags) {
  std::shared_ptr<Description> description = Find(thread, descriptor);
  if (description == nullptr || copy < 0) return -EBADF;
  if (copy >= kMaxDescriptors) return -EMFILE;
  thread.process.descriptors[copy] = {std::move(description), (flags & O_CLOEXEC) != 0};
  return copy;
}

IoResult ControlFile(Thread& thread, int descriptor, int command, std::int64_t argument) {
  constexpr int kChangeable = O_NONBLOCK | O_APPEND;
  const auto found = thread.process.descriptors.find(descriptor);
  if (found == thread.process.descriptors.end()) return -EBADF;
  Process::Slot& slot = found->second;
  const int number = static_cast<int>(argument);
  switch (command) {
    case F_DUPFD:
    case F_DUPFD_CLOEXEC:
      return DuplicateAs(thread, descriptor, thread.layer.FreeDescriptor(number),
                         command == F_DUPFD ? 0 : O_CLOEXEC);
    case F_GETFD:
      return slot.close_on_exec ? FD_CLOEXEC : 0;
    case F_SETFD:
      slot.close_on_exec = (number & FD_CLOEXEC) != 0;
      return 0;
    case F_GETFL:
      return slot.description->flags;
    case F_SETFL:
      slot.description->flags = (slot.description->flags & ~kChangeable) | (number & kChangeable);
      return 0;
    // These locks keep out only other processes, and a node has none.
    case F_GETLK:
      reinterpret_cast<flock*>(argument)->l_type = F_UNLCK;  // NOLINT(performance-no-int-to-ptr)
      return 0;
    case F_SETLK:
    case F_SETLKW:
      return 0;
    default:
      thread.Refuse(Concat(" with command ", command));
  }
}

IoResult ControlDevice(Thread& thread, int descriptor, unsigned request, int* argument) {
  return With(thread, descriptor, 0, [&](Description& description) -> IoResult {
    switch (request) {
      case FIONBIO:
        description.flags = (description.flags & ~O_NONBLOCK) | (*argument != 0 ? O_NONBLOCK : 0);
        return 0;
      case FIONREAD:
        thread.Spin(/*is_waiting=*/true);
        *argument = static_cast<int>(description.Poll().bytes);
        return 0;
      case FIOCLEX:
      case FIONCLEX:
        return ControlFile(thread, descriptor, F_SETFD, request == FIOCLEX ? FD_CLOEXEC : 0);
      default:
        return -ENOTTY;
    }
  });
}

}  // namespace

struct stat Description::StatOfType(mode_t type) {
  struct stat info = {};
  info.st_mode = type | (type == S_IFDIR ? 0755 : 0644);
  info.st_nlink = 1;
  info.st_uid = info.st_gid = kUserId;
  info.st_blksize = 4096;
  return info;
}

bool Description::Await(Thread& thread, std::uint32_t events, Time deadline) {
  for (;;) {
    const Polled polled = Poll();
    if ((polled.events & (events | POLLERR | POLLHUP)) != 0) return true;
    if (thread.engine.scheduler.now() >= deadline) return false;
    thread.WaitForEvents(events == POLLIN ? "something to read in" : "room to write in",
                         std::min(deadline, polled.next));
  }
}

Duration Endpoint::Patience(int how, int option) const {
  if (!blocks() || (how & MSG_DONTWAIT) != 0) return {};
  const auto found = options.find({SOL_SOCKET, option});
  timeval timeout = {};
  if (found != options.end()) found->second.copy(reinterpret_cast<char*>(&timeout), sizeof timeout);
  const Duration patience = ToDuration({timeout.tv_sec, timeout.tv_usec * 1000});
  return patience > Duration() ? patience : kForever;
}

IoResult Install(Process& process, std::shared_ptr<Description> description, int flags) {
  // A program that closes a standard stream expects its number back.
  int descriptor = 0;
  while (descriptor <= STDERR_FILENO && process.descriptors.contains(descriptor)) ++descriptor;
  if (descriptor > STDERR_FILENO) descriptor = process.layer.FreeDescriptor(descriptor);
  if (descriptor >= kMaxDescriptors) return -EMFILE;
  description->flags |= flags & O_NONBLOCK;
  process.descriptors[descriptor] = {std::move(description), (flags & O_CLOEXEC) != 0};
  return descriptor;
}

std::string Gather(std::span<const iovec> parts) {
  std::string bytes;
  for (const iovec& part : parts) {
    if (part.iov_len > 0) bytes.append(static_cast<const char*>(part.iov_base), part.iov_len);
  }
  return bytes;
}

IoResult Scatter(Thread& thread, std::span<const iovec> parts,
                 absl::FunctionRef<IoResult(std::span<char>)> read) {
  constexpr std::size_t kLongestRead = 0x7ffff000;  // As in Linux.
  std::size_t size = 0;
  for (const iovec& part : parts) size += std::min(part.iov_len, kLongestRead - size);
  const auto buffer = std::make_unique_for_overwrite<char[]>(size);
  const IoResult result = thread.Resume(read({buffer.get(), size}));
  std::string_view rest(buffer.get(), std::clamp<IoResult>(result, 0, static_cast<IoResult>(size)));
  for (const iovec& part : parts) {
    rest.remove_prefix(rest.copy(static_cast<char*>(part.iov_base), part.iov_len));
  }
  return result;
}

void AddDescriptorCalls(CallTable& table) {
  table.Add(SYS_readv, ReadParts);
  table.Add(SYS_writev, WriteParts);
  table.Add(SYS_read, [](Thread& thread, int descriptor, void* bytes, std::size_t size) {
    const iovec part = {bytes, size};
    return ReadParts(thread, descriptor, &part, 1);
  });
  table.Add(SYS_write, [](Thread& thread, int descriptor, void* bytes, std::size_t size) {
    const iovec part = {bytes, size};
    return WriteParts(thread, descriptor, &part, 1);
  });
  table.Add(SYS_lseek, [](Thread& thread, int descriptor, off_t offset, int whence) {
    return With(thread, descriptor, 0, [&](Description& it) { return it.Seek(offset, whence); });
  });
  table.Add(SYS_fstat, [](Thread& thread, int descriptor, struct stat* info) {
    return With(thread, descriptor, 0, [&](Description& it) { return *info = it.Stat(), 0; });
  });
  table.Add(SYS_close, [](Thread& thread, int descriptor) -> IoResult {
    return thread.process.descriptors.extract(descriptor).empty() ? -EBADF : 0;
  });
  table.Add(SYS_dup, [](Thread& thread, int descriptor) {
    return With(thread, descriptor, 0, [&](Description& /*description*/) {
      return Install(thread.process, Find(thread, descriptor), 0);
    });
  });
  table.Add(SYS_dup2, [](Thread& thread, int descriptor, int copy) {
    return DuplicateAs(thread, descriptor, copy, 0);
  });
  table.Add(SYS_dup3, DuplicateAs);
  table.Add(SYS_fcntl, ControlFile);
  table.Add(SYS_ioctl, ControlDevice);
  table.MarkCancellable({SYS_read, SYS_readv, SYS_write, SYS_writev});
}

}  // namespace detsim::internal::posix
