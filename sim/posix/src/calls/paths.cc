// The calls that open, make, move and remove names. Those that end on the host, or nowhere, take no
// step: the C library makes such calls with its own locks held, and only the first time that it
// needs a file.

#include "calls/paths.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cstdio>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "calls/files.h"
#include "calls/overlay.h"
#include "calls/pipes.h"
#include "calls/system_calls.h"

namespace detsim::internal::posix {
namespace {

constexpr int kKeptFlags =
    O_ACCMODE | O_APPEND | O_SYNC | O_DIRECT | O_NOATIME | O_PATH | O_DIRECTORY | O_NOFOLLOW;
constexpr int kLargeFile = 0100000;  // The kernel's O_LARGEFILE. The C library's is 0.

bool EndsInSlash(const char* name) {
  return name != nullptr && std::string_view(name).ends_with('/');
}

struct CreationMask {
  mode_t bits = 022;
};

mode_t PermissionsFor(Thread& thread, mode_t mode) {
  return mode & ALLPERMS & ~thread.process.StateOf<CreationMask>().bits;
}

SimDisk& DiskOf(Thread& thread) { return thread.node.disk().process; }

// A loop that waits for a file to appear must let time pass.
IoResult Missing(Thread& thread, const std::string& path) {
  const Overlay overlay(thread);
  const std::string parent = ParentOf(path);
  const auto above = overlay.OnDisk(parent) == nullptr ? overlay.OnHost(parent) : std::nullopt;
  thread.Spin(/*is_waiting=*/true);
  return above && !S_ISDIR(above->st_mode) ? -ENOTDIR : -ENOENT;
}

IoResult InstallOpened(Thread& thread, std::shared_ptr<Description> description, int flags) {
  description->flags = (flags & kKeptFlags) | ((flags & O_PATH) == 0 ? kLargeFile : 0);
  return Install(thread.process, std::move(description), flags);
}

IoResult OpenOnDisk(Thread& thread, const std::string& path, int flags, mode_t mode) {
  const InodePtr found = Overlay(thread).OnDisk(path);
  if (found != nullptr && found->type != S_IFREG && !found->directory && (flags & O_PATH) == 0) {
    if ((flags & (O_CREAT | O_EXCL)) == (O_CREAT | O_EXCL)) return -EEXIST;
    if ((flags & O_DIRECTORY) != 0) return -ENOTDIR;
    if (found->type == S_IFIFO) return OpenNamedPipe(thread, found, flags);
    return found->type == S_IFLNK ? -ELOOP : -ENXIO;
  }
  const IoResult id = DiskOf(thread).Open(path, flags, DiskCall(thread, path));
  if (id < 0) return id;
  auto file = std::make_shared<DiskFile>(thread.node.disk(), id, path);
  if (file->inode()->directory) {
    return InstallOpened(thread, std::make_shared<Directory>(std::move(file)), flags);
  }
  if (found == nullptr) file->inode()->permissions = PermissionsFor(thread, mode);
  return InstallOpened(thread, std::move(file), flags);
}

IoResult OpenUnnamed(Thread& thread, const std::string& path, int flags, mode_t permissions) {
  const IoResult id = DiskOf(thread).OpenUnnamed(path, DiskCall(thread, path));
  auto file = std::make_shared<DiskFile>(thread.node.disk(), id, path);
  file->inode()->permissions = permissions;
  return InstallOpened(thread, std::move(file), flags);
}

IoResult OpenTemporary(Thread& thread, const std::string& directory, int flags, mode_t mode) {
  if ((flags & O_ACCMODE) == O_RDONLY) return -EINVAL;
  struct stat info = {};
  if (const IoResult error = StatPath(thread, directory, info)) return error;
  if (!S_ISDIR(info.st_mode)) return -ENOTDIR;
  return OpenUnnamed(thread, NormalPath(directory, "(unnamed)"), flags,
                     PermissionsFor(thread, mode));
}

IoResult OpenPath(Thread& thread, const std::string& path, int flags, mode_t mode) {
  if (auto device = OpenDevice(path)) {
    if ((flags & O_DIRECTORY) != 0) return -ENOTDIR;
    return InstallOpened(thread, std::move(device), flags);
  }
  if (path == "/dev/tty") return -ENXIO;
  if ((flags & O_TMPFILE) == O_TMPFILE) return OpenTemporary(thread, path, flags, mode);
  Overlay overlay(thread);
  if (overlay.OnDisk(path) != nullptr) return OpenOnDisk(thread, path, flags, mode);
  const std::optional<struct stat> host = overlay.OnHost(path);
  if (host && !S_ISREG(host->st_mode) && !S_ISDIR(host->st_mode)) {
    thread.Refuse(Concat(" on the device, pipe or socket ", path));
  }
  if (!host && (flags & O_CREAT) == 0) return Missing(thread, path);
  if ((flags & O_ACCMODE) != O_RDONLY || (flags & O_CREAT) != 0) {
    const bool empties = (flags & (O_TRUNC | O_EXCL)) == O_TRUNC && (flags & O_ACCMODE) != O_RDONLY;
    const IoResult result = overlay.Adopt(path, /*with_contents=*/!empties);
    return result < 0 ? result : OpenOnDisk(thread, path, flags, mode);
  }
  if (S_ISDIR(host->st_mode)) {
    return InstallOpened(thread, std::make_shared<Directory>(path, *host), flags);
  }
  if ((flags & O_DIRECTORY) != 0) return -ENOTDIR;
  const int descriptor = overlay.OpenOnHost(path);
  if (descriptor < 0) return -errno;
  return InstallOpened(thread, std::make_shared<HostFile>(descriptor, *host), flags);
}

// For the calls that act on a name itself, and not on what it links to, even if a slash follows it.
IoResult WithName(Thread& thread, int start, const char* name, PathWork work) {
  if (name == nullptr) return -EFAULT;
  std::string bare = name;
  while (bare.size() > 1 && bare.ends_with('/')) bare.pop_back();
  return WithPath(thread, start, bare.c_str(), AT_SYMLINK_NOFOLLOW, work);
}

// The type of what is there, or 0.
mode_t TypeAt(Thread& thread, const std::string& path) {
  const Overlay overlay(thread);
  if (const InodePtr inode = overlay.OnDisk(path)) return inode->type;
  const std::optional<struct stat> host = overlay.OnHost(path);
  return host ? host->st_mode & S_IFMT : 0;
}

bool IsOtherThanDirectory(mode_t type) { return type != 0 && !S_ISDIR(type); }

// As WithName, for a call that makes other than a directory.
IoResult WithNewName(Thread& thread, int start, const char* name, PathWork work) {
  return WithName(thread, start, name, [&](const std::string& path) {
    return EndsInSlash(name) && TypeAt(thread, path) == 0 ? -ENOENT : work(path);
  });
}

IoResult OpenAt(Thread& thread, int start, const char* name, int flags, mode_t mode) {
  if ((flags & O_PATH) != 0) flags &= O_PATH | O_CLOEXEC | O_DIRECTORY | O_NOFOLLOW;
  if (!HasRoomForDescriptor(thread.process)) return -EMFILE;
  const bool creates = (flags & O_CREAT) != 0;
  const bool follows = (flags & O_NOFOLLOW) == 0 && !(creates && (flags & O_EXCL) != 0);
  if (creates && EndsInSlash(name)) {
    return WithName(thread, start, name, [](const std::string& /*path*/) { return -EISDIR; });
  }
  return WithPath(thread, start, name, follows ? 0 : AT_SYMLINK_NOFOLLOW,
                  [&](const std::string& path) { return OpenPath(thread, path, flags, mode); });
}

IoResult MakeDirectoryAt(Thread& thread, int start, const char* name, mode_t mode) {
  return WithName(thread, start, name, [&](const std::string& path) {
    Overlay overlay(thread);
    IoResult result = overlay.Adopt(path);
    if (result == 0) result = DiskOf(thread).CreateDirectory(path, DiskCall(thread, path));
    if (result == 0) overlay.OnDisk(path)->permissions = PermissionsFor(thread, mode);
    return result;
  });
}

IoResult MakeNodeAt(Thread& thread, int start, const char* name, mode_t mode) {
  if ((mode & S_IFMT) == 0) mode |= S_IFREG;
  if (!S_ISREG(mode) && !S_ISFIFO(mode) && !S_ISSOCK(mode)) return -EPERM;
  return WithNewName(thread, start, name,
                     [&](const std::string& path) { return MakeNode(thread, path, mode); });
}

IoResult MakeSymbolicLinkAt(Thread& thread, const char* target, int start, const char* name) {
  if (target == nullptr) return -EFAULT;
  if (*target == '\0') return -ENOENT;
  return WithNewName(thread, start, name, [&](const std::string& path) {
    return MakeNode(thread, path, S_IFLNK, target);
  });
}

IoResult AddName(Thread& thread, const InodePtr& file, const std::string& path) {
  Overlay overlay(thread);
  if (overlay.OnHost(path) || OpenDevice(path) != nullptr) return -EEXIST;
  const IoResult result = overlay.Adopt(ParentOf(path));
  return result < 0 ? result : DiskOf(thread).Link(file, path, DiskCall(thread, path));
}

IoResult LinkAt(Thread& thread, int from_start, const char* from_name, int to_start,
                const char* to_name, int flags) {
  if ((flags & ~(AT_SYMLINK_FOLLOW | AT_EMPTY_PATH)) != 0) return -EINVAL;
  if (from_name == nullptr) return -EFAULT;
  const auto link = [&](const InodePtr& file) -> IoResult {
    if (file == nullptr) return -ENOENT;
    if (file->directory) return -EPERM;
    return WithNewName(thread, to_start, to_name,
                       [&](const std::string& to) { return AddName(thread, file, to); });
  };
  // These two are how a file that was opened with O_TMPFILE gets its name.
  absl::string_view number = from_name;
  if (((flags & AT_EMPTY_PATH) != 0 && number.empty()) ||
      (absl::ConsumePrefix(&number, "/proc/self/fd/") && absl::SimpleAtoi(number, &from_start))) {
    return With<DiskFile>(thread, from_start, EXDEV,
                          [&](DiskFile& it) { return link(it.inode()); });
  }
  const int how = (flags & AT_SYMLINK_FOLLOW) != 0 ? 0 : AT_SYMLINK_NOFOLLOW;
  return WithPath(thread, from_start, from_name, how, [&](const std::string& from) {
    Overlay overlay(thread);
    const IoResult result = overlay.Adopt(from);
    return result < 0 ? result : link(overlay.OnDisk(from));
  });
}

bool HasHostEntries(const Overlay& overlay, const std::string& path) {
  return overlay.OnHost(path) && overlay.List(path).size() > 2;
}

IoResult RemoveAt(Thread& thread, int start, const char* name, int flags) {
  if ((flags & ~AT_REMOVEDIR) != 0) return -EINVAL;
  return WithName(thread, start, name, [&](const std::string& path) -> IoResult {
    const bool directory = flags != 0;
    if (directory && Concat("/", name).ends_with("/.")) return -EINVAL;
    if (EndsInSlash(name) && IsOtherThanDirectory(TypeAt(thread, path))) return -ENOTDIR;
    Overlay overlay(thread);
    if (directory && HasHostEntries(overlay, path)) return -ENOTEMPTY;
    IoResult result = overlay.Adopt(path);
    if (result == 0) result = DiskOf(thread).Remove(path, directory, DiskCall(thread, path));
    if (result == 0) overlay.Hide(path);
    return result;
  });
}

IoResult RenamePath(Thread& thread, const std::string& from, const std::string& to,
                    unsigned flags) {
  Overlay overlay(thread);
  const auto is_hosts_directory = [&](const std::string& path) {
    const std::optional<struct stat> host = overlay.OnHost(path);
    return host && S_ISDIR(host->st_mode);
  };
  if (is_hosts_directory(from) || (flags == RENAME_EXCHANGE && is_hosts_directory(to)))
    return -EXDEV;
  if (flags == 0 && HasHostEntries(overlay, to)) return -ENOTEMPTY;
  IoResult result = overlay.Adopt(from);
  if (result == 0) result = overlay.Adopt(to);
  if (result == 0) result = DiskOf(thread).RenameWith(flags, from, to, DiskCall(thread, to));
  if (result < 0) return result;
  overlay.Hide(to);
  std::string& current = thread.process.directory;
  if ((current + "/").starts_with(from + "/")) current.replace(0, from.size(), to);
  return 0;
}

IoResult RenameAt(Thread& thread, int from_start, const char* from_name, int to_start,
                  const char* to_name, unsigned flags) {
  if (flags != 0 && flags != RENAME_NOREPLACE && flags != RENAME_EXCHANGE) return -EINVAL;
  return WithName(thread, from_start, from_name, [&](const std::string& from) {
    return WithName(thread, to_start, to_name, [&](const std::string& to) -> IoResult {
      if (Concat("/", from_name).ends_with("/.") || Concat("/", to_name).ends_with("/."))
        return -EBUSY;
      const auto lacks_directory = [&](const char* name, const std::string& path) {
        return EndsInSlash(name) && IsOtherThanDirectory(TypeAt(thread, path));
      };
      if (lacks_directory(from_name, from) ||
          lacks_directory(to_name, flags == RENAME_EXCHANGE ? to : from)) {
        return -ENOTDIR;
      }
      return RenamePath(thread, from, to, flags);
    });
  });
}

IoResult TruncatePath(Thread& thread, const char* name, off_t size) {
  if (size < 0) return -EINVAL;
  const IoResult opened = OpenAt(thread, AT_FDCWD, name, O_WRONLY | O_NONBLOCK, 0);
  if (opened < 0) return opened == -ENXIO ? -EINVAL : opened;
  const auto file = Find<DiskFile>(thread, static_cast<int>(opened));
  thread.process.descriptors.erase(static_cast<int>(opened));
  return file != nullptr ? file->Truncate(thread, size) : -EINVAL;
}

IoResult ChangeDirectory(Thread& thread, int start, const char* name) {
  return WithPath(thread, start, name, 0, [&](const std::string& path) -> IoResult {
    struct stat info = {};
    if (const IoResult result = StatPath(thread, path, info); result < 0) return result;
    if (!S_ISDIR(info.st_mode)) return -ENOTDIR;
    thread.process.directory = path;
    return 0;
  });
}

IoResult GetDirectory(Thread& thread, char* buffer, std::size_t size) {
  const std::string& directory = thread.process.directory;
  const Overlay overlay(thread);
  if (overlay.OnDisk(directory) == nullptr && !overlay.OnHost(directory)) return -ENOENT;
  if (size <= directory.size()) return -ERANGE;
  buffer[directory.copy(buffer, size)] = '\0';
  return static_cast<IoResult>(directory.size() + 1);
}

// The older forms of the calls, which start from the working directory.
void AddPlainPathCalls(CallTable& table) {
  table.Add(SYS_open, [](Thread& thread, const char* name, int flags, mode_t mode) {
    return OpenAt(thread, AT_FDCWD, name, flags, mode);
  });
  table.Add(SYS_creat, [](Thread& thread, const char* name, mode_t mode) {
    return OpenAt(thread, AT_FDCWD, name, O_WRONLY | O_CREAT | O_TRUNC, mode);
  });
  table.Add(SYS_mkdir, [](Thread& thread, const char* name, mode_t mode) {
    return MakeDirectoryAt(thread, AT_FDCWD, name, mode);
  });
  table.Add(SYS_mknod, [](Thread& thread, const char* name, mode_t mode) {
    return MakeNodeAt(thread, AT_FDCWD, name, mode);
  });
  table.Add(SYS_symlink, [](Thread& thread, const char* target, const char* name) {
    return MakeSymbolicLinkAt(thread, target, AT_FDCWD, name);
  });
  table.Add(SYS_link, [](Thread& thread, const char* from, const char* to) {
    return LinkAt(thread, AT_FDCWD, from, AT_FDCWD, to, 0);
  });
  table.Add(SYS_unlink,
            [](Thread& thread, const char* name) { return RemoveAt(thread, AT_FDCWD, name, 0); });
  table.Add(SYS_rmdir, [](Thread& thread, const char* name) {
    return RemoveAt(thread, AT_FDCWD, name, AT_REMOVEDIR);
  });
  table.Add(SYS_rename, [](Thread& thread, const char* from, const char* to) {
    return RenameAt(thread, AT_FDCWD, from, AT_FDCWD, to, 0);
  });
  table.Add(SYS_chdir, [](Thread& thread, const char* name) {
    return ChangeDirectory(thread, AT_FDCWD, name);
  });
}

}  // namespace

IoResult WithPath(Thread& thread, int start, const char* name, int flags, PathWork work) {
  if (name == nullptr) return -EFAULT;
  if (*name == '\0') return -ENOENT;
  std::string path = thread.process.directory;
  if (*name != '/' && start != AT_FDCWD) {
    const IoResult error =
        With<Directory>(thread, start, ENOTDIR, [&](Directory& it) { return path = it.path(), 0; });
    if (error < 0) return error;
  }
  const IoResult error = Overlay(thread).Walk(path, name, (flags & AT_SYMLINK_NOFOLLOW) == 0);
  return error < 0 ? error : work(path);
}

IoResult StatPath(Thread& thread, const std::string& path, struct stat& info) {
  if (const auto device = OpenDevice(path)) return info = device->Stat(), 0;
  const Overlay overlay(thread);
  if (overlay.OnDisk(path) == nullptr) {
    const std::optional<struct stat> host = overlay.OnHost(path);
    return host ? (info = *host, 0) : Missing(thread, path);
  }
  FileInfo found;
  const IoResult result =
      thread.Resume(DiskOf(thread).StatPath(path, found, DiskCall(thread, path)));
  if (result == 0) info = StatOf(*overlay.OnDisk(path));
  return result;
}

IoResult MakeNode(Thread& thread, const std::string& path, mode_t mode, std::string_view target) {
  const WallTime now = thread.node.clock.Wall(thread.engine.scheduler.now());
  const InodePtr file = thread.node.disk().files.CreateUnnamed(path, {.time = now});
  file->type = mode & S_IFMT;
  file->permissions = S_ISLNK(mode) ? ACCESSPERMS : PermissionsFor(thread, mode);
  file->target = target;
  return AddName(thread, file, path);
}

void AddPathCalls(CallTable& table) {
  AddPlainPathCalls(table);
  table.Add(SYS_openat, OpenAt);
  table.Add(SYS_mkdirat, MakeDirectoryAt);
  table.Add(SYS_mknodat, MakeNodeAt);
  table.Add(SYS_symlinkat, MakeSymbolicLinkAt);
  table.Add(SYS_linkat, LinkAt);
  table.Add(SYS_unlinkat, RemoveAt);
  table.Add(SYS_renameat2, RenameAt);
  table.Add(SYS_renameat,
            [](Thread& thread, int from_start, const char* from, int to_start, const char* to) {
              return RenameAt(thread, from_start, from, to_start, to, 0);
            });
  table.Add(SYS_truncate, TruncatePath);
  table.Add(SYS_fchdir,
            [](Thread& thread, int start) { return ChangeDirectory(thread, start, "."); });
  table.Add(SYS_getcwd, GetDirectory);
  table.Add(SYS_umask, [](Thread& thread, mode_t mask) -> IoResult {
    return std::exchange(thread.process.StateOf<CreationMask>().bits, mask & ACCESSPERMS);
  });
  table.Add(SYS_memfd_create, [](Thread& thread, const char* name, unsigned flags) {
    return OpenUnnamed(thread, Concat("/memfd:", name),
                       O_RDWR | ((flags & MFD_CLOEXEC) != 0 ? O_CLOEXEC : 0), ACCESSPERMS);
  });
}

}  // namespace detsim::internal::posix
