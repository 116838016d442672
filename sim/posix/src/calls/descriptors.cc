// The calls that work on any descriptor.

#include "calls/descriptors.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <utility>

#include "calls/file_locks.h"
#include "calls/interfaces.h"
#include "calls/resource_limits.h"
#include "calls/signals.h"
#include "calls/system_calls.h"

namespace detsim::internal::posix {
namespace {

struct Serials {
  std::uint64_t last = 0;
};

int DescriptorLimit(Process& process) {
  return static_cast<int>(
      std::min<rlim_t>(LimitOf(process, RLIMIT_NOFILE).rlim_cur, kMaxDescriptors));
}

// A program that closes a standard stream expects its number back.
int LowestFreeDescriptor(const Process& process, int least) {
  while (least <= STDERR_FILENO && process.descriptors.contains(least)) ++least;
  return least <= STDERR_FILENO ? least : process.layer.FreeDescriptor(least);
}

IoResult CloseDescriptor(Thread& thread, int descriptor) {
  const auto closed = thread.process.descriptors.extract(descriptor);
  if (closed.empty()) return -EBADF;
  ReleaseRecordLocks(thread.process, *closed.mapped().description);
  return 0;
}

IoResult CloseRange(Thread& thread, unsigned first, unsigned last, unsigned flags) {
  if (first > last || (flags & ~(CLOSE_RANGE_CLOEXEC | CLOSE_RANGE_UNSHARE)) != 0) return -EINVAL;
  auto& all = thread.process.descriptors;
  auto next = all.lower_bound(static_cast<int>(std::min<unsigned>(first, INT_MAX)));
  while (next != all.end() && static_cast<unsigned>(next->first) <= last) {
    auto& [descriptor, slot] = *next++;
    slot.close_on_exec = true;
    if ((flags & CLOSE_RANGE_CLOEXEC) == 0) CloseDescriptor(thread, descriptor);
  }
  return 0;
}

IoResult DuplicateAs(Thread& thread, int descriptor, int copy, int flags) {
  if (copy == descriptor || (flags & ~O_CLOEXEC) != 0) return -EINVAL;
  std::shared_ptr<Description> description = Find(thread, descriptor);
  if (description == nullptr || copy < 0 || copy >= DescriptorLimit(thread.process)) return -EBADF;
  CloseDescriptor(thread, copy);
  thread.process.descriptors[copy] = {std::move(description), flags != 0};
  return copy;
}

IoResult DuplicateFrom(Thread& thread, int descriptor, int least, bool close_on_exec) {
  std::shared_ptr<Description> description = Find(thread, descriptor);
  if (description == nullptr) return -EBADF;
  if (least < 0 || least >= DescriptorLimit(thread.process)) return -EINVAL;
  const int copy = LowestFreeDescriptor(thread.process, least);
  if (copy >= kMaxDescriptors || !HasRoomForDescriptor(thread.process)) return -EMFILE;
  thread.process.descriptors[copy] = {std::move(description), close_on_exec};
  return copy;
}

// NOLINTBEGIN(performance-no-int-to-ptr): the command says what the argument is.
IoResult ControlFile(Thread& thread, int descriptor, int command, std::int64_t argument) {
  constexpr int kChangeable = O_NONBLOCK | O_APPEND | O_DIRECT | O_NOATIME;
  const auto found = thread.process.descriptors.find(descriptor);
  if (found == thread.process.descriptors.end()) return -EBADF;
  Process::Slot& slot = found->second;
  const int number = static_cast<int>(argument);
  const bool needs_file = command > F_GETFL && command != F_DUPFD_CLOEXEC;
  if (needs_file && !IsOpen(thread, descriptor)) return -EBADF;
  switch (command) {
    case F_DUPFD:
    case F_DUPFD_CLOEXEC:
      return DuplicateFrom(thread, descriptor, number, command == F_DUPFD_CLOEXEC);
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
    case F_GETLK:
    case F_SETLK:
    case F_SETLKW:
    case F_OFD_GETLK:
    case F_OFD_SETLK:
    case F_OFD_SETLKW:
      return LockRecord(thread, slot.description, command,
                        reinterpret_cast<struct flock*>(argument));
    case F_GETPIPE_SZ:
    case F_SETPIPE_SZ:
      return slot.description->Control(command, number);
    case F_GET_RW_HINT:
      *reinterpret_cast<std::uint64_t*>(argument) = 0;
      return 0;
    case F_SET_RW_HINT:
    case F_GETOWN:
    case F_GETSIG:
      return 0;
    case F_SETOWN:
    case F_SETOWN_EX:
    case F_GETOWN_EX:
    case F_SETSIG:
    case F_SETLEASE:
    case F_GETLEASE:
    case F_NOTIFY:
      thread.Refuse(Concat(" with command ", command));
    default:
      return -EINVAL;
  }
}
// NOLINTEND(performance-no-int-to-ptr)

IoResult ControlDevice(Thread& thread, int descriptor, unsigned request, int* argument) {
  return With(thread, descriptor, 0, [&](Description& description) -> IoResult {
    switch (request) {
      case FIONBIO:
        description.flags = (description.flags & ~O_NONBLOCK) | (*argument != 0 ? O_NONBLOCK : 0);
        return 0;
      case FIONREAD:
        if ((description.Stat().st_mode & S_IFMT) == 0) return -ENOTTY;
        if (description.IsListening()) return -EINVAL;
        thread.Spin(/*is_waiting=*/true);
        *argument = static_cast<int>(description.Poll().bytes);
        return 0;
      case TIOCOUTQ:  // What was written has left at once.
        return S_ISSOCK(description.Stat().st_mode) ? *argument = 0 : -ENOTTY;
      case FIOCLEX:
      case FIONCLEX:
        return ControlFile(thread, descriptor, F_SETFD, request == FIOCLEX ? FD_CLOEXEC : 0);
      default:
        if (!S_ISSOCK(description.Stat().st_mode)) return -ENOTTY;
        return AskAboutInterfaces(thread.node, request, argument).value_or(-ENOTTY);
    }
  });
}

// `look` also lowers its argument to when the answer may change by itself.
IoResult AwaitLooking(Thread& thread, const char* kind, Time deadline,
                      absl::FunctionRef<bool(Time&)> look) {
  for (Time next = deadline; !look(next); next = deadline) {
    if (thread.engine.scheduler.now() >= deadline) return -EAGAIN;
    // Linux restarts no call that has a timeout.
    if (const IoResult ended = Interruption(thread, deadline < kEndOfTime ? -EINTR : kRestart)) {
      return ended;
    }
    thread.WaitForEvents(kind, next);
  }
  return 0;
}

}  // namespace

struct stat Description::StatOfType(mode_t type, std::uint64_t number) {
  struct stat info = {};
  info.st_mode = type | (type == S_IFDIR ? 0755 : 0644);
  info.st_ino = number;
  info.st_nlink = 1;
  info.st_uid = info.st_gid = kUserId;
  info.st_blksize = 4096;
  return info;
}

IoResult Description::Await(Thread& thread, std::uint32_t events, Time deadline) {
  const char* const kind = events == POLLIN ? "something to read in" : "room to write in";
  return AwaitLooking(thread, kind, deadline, [&](Time& next) {
    const Polled polled = Poll();
    next = std::min(next, polled.next);
    return (polled.events & (events | POLLERR | POLLHUP)) != 0;
  });
}

IoResult AwaitCondition(Thread& thread, const char* kind, Time deadline,
                        absl::FunctionRef<bool()> holds) {
  return AwaitLooking(thread, kind, deadline, [&](Time& /*next*/) { return holds(); });
}

// Nodes share one range of numbers, so the limit is on their count.
bool HasRoomForDescriptor(Process& process) {
  return std::ssize(process.descriptors) < DescriptorLimit(process);
}

IoResult Install(Process& process, std::shared_ptr<Description> description, int flags) {
  const int descriptor = LowestFreeDescriptor(process, 0);
  if (descriptor >= kMaxDescriptors || !HasRoomForDescriptor(process)) return -EMFILE;
  description->flags |= flags & O_NONBLOCK;
  if (description->serial == 0) description->serial = ++process.StateOf<Serials>().last;
  process.descriptors[descriptor] = {std::move(description), (flags & O_CLOEXEC) != 0};
  return descriptor;
}

IoResult InstallPair(Process& process, std::shared_ptr<Description> first,
                     std::shared_ptr<Description> second, int flags, int* descriptors) {
  if (descriptors == nullptr) return -EFAULT;
  const IoResult one = Install(process, std::move(first), flags);
  const IoResult other = Install(process, std::move(second), flags);
  if (other < 0) {
    process.descriptors.erase(static_cast<int>(one));
    return other;
  }
  descriptors[0] = static_cast<int>(one);
  descriptors[1] = static_cast<int>(other);
  return 0;
}

IoResult CheckParts(const iovec* parts, std::size_t count) {
  if (count > IOV_MAX) return -EINVAL;
  if (parts == nullptr && count > 0) return -EFAULT;
  for (const iovec& part : std::span(parts, count)) {
    if (part.iov_len > SSIZE_MAX) return -EINVAL;
    if (part.iov_base == nullptr && part.iov_len > 0) return -EFAULT;
  }
  return 0;
}

std::size_t SizeOf(std::span<const iovec> parts) {
  constexpr std::size_t kLongestTransfer = 0x7ffff000;  // As in Linux.
  std::size_t size = 0;
  for (const iovec& part : parts) size += std::min(part.iov_len, kLongestTransfer - size);
  return size;
}

std::string Gather(std::span<const iovec> parts) {
  std::string bytes;
  for (const iovec& part : parts) {
    if (part.iov_len > 0) bytes.append(static_cast<const char*>(part.iov_base), part.iov_len);
  }
  return bytes;
}

void CopyInto(std::span<const iovec> parts, std::string_view bytes) {
  for (const iovec& part : parts) {
    bytes.remove_prefix(bytes.copy(static_cast<char*>(part.iov_base), part.iov_len));
  }
}

IoResult Scatter(Thread& thread, std::span<const iovec> parts,
                 absl::FunctionRef<IoResult(std::span<char>)> read) {
  const std::size_t size = SizeOf(parts);
  const auto buffer = std::make_unique_for_overwrite<char[]>(size);
  const IoResult result = thread.Resume(read({buffer.get(), size}));
  if (result > 0) CopyInto(parts, {buffer.get(), std::min<std::size_t>(result, size)});
  return result;
}

IoResult ReadParts(Thread& thread, int descriptor, const iovec* parts, std::size_t count) {
  return With(thread, descriptor, 0, [&](Description& from) -> IoResult {
    if (!from.reads()) return -EBADF;
    if (const IoResult error = CheckParts(parts, count)) return error;
    return Scatter(thread, {parts, count}, [&](auto buffer) { return from.Read(thread, buffer); });
  });
}

IoResult WriteParts(Thread& thread, int descriptor, const iovec* parts, std::size_t count) {
  return With(thread, descriptor, 0, [&](Description& to) -> IoResult {
    if (!to.writes()) return -EBADF;
    if (const IoResult error = CheckParts(parts, count)) return error;
    return to.Write(thread, Gather({parts, count}));
  });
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
  table.Add(SYS_lseek, [](Thread& thread, int descriptor, off_t offset, int whence) -> IoResult {
    if (!IsOpen(thread, descriptor)) return -EBADF;
    return With(thread, descriptor, 0,
                [&](Description& it) { return it.Seek(thread, offset, whence); });
  });
  table.Add(SYS_fstat, [](Thread& thread, int descriptor, struct stat* info) {
    return With(thread, descriptor, 0, [&](Description& it) { return *info = it.Stat(), 0; });
  });
  table.Add(SYS_close, CloseDescriptor);
  table.Add(SYS_close_range, CloseRange);
  table.Add(SYS_dup, [](Thread& thread, int descriptor) {
    return DuplicateFrom(thread, descriptor, 0, /*close_on_exec=*/false);
  });
  table.Add(SYS_dup2, [](Thread& thread, int descriptor, int copy) -> IoResult {
    if (copy == descriptor) return Find(thread, descriptor) != nullptr ? copy : -EBADF;
    return DuplicateAs(thread, descriptor, copy, 0);
  });
  table.Add(SYS_dup3, DuplicateAs);
  table.Add(SYS_fcntl, ControlFile);
  table.Add(SYS_ioctl, ControlDevice);
  table.MarkCancellable({SYS_read, SYS_readv, SYS_write, SYS_writev});
}

}  // namespace detsim::internal::posix
