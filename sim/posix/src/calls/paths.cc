// The calls that take paths. Those that end on the host, or nowhere, take no step: the C library
// makes such calls with its own locks held, and only the first time that it needs a file.

#include <sys/mman.h>
#include <unistd.h>

#include <climits>
#include <cstdio>

#include "calls/files.h"
#include "calls/overlay.h"
#include "calls/system_calls.h"

namespace detsim::internal::posix {
namespace {

constexpr int kKeptFlags = O_ACCMODE | O_APPEND | O_SYNC;

SimDisk& DiskOf(Thread& thread) { return thread.node.disk().process; }

template <class Work>
IoResult WithPath(Thread& thread, int start, const char* name, Work work) {
  if (name == nullptr) return -EFAULT;
  if (*name == '\0') return -ENOENT;
  if (*name == '/' || start == AT_FDCWD) return work(NormalPath(thread.process.directory, name));
  return With<Directory>(thread, start, ENOTDIR,
                         [&](Directory& above) { return work(NormalPath(above.path(), name)); });
}

// A loop that waits for a file to appear must let time pass.
IoResult Missing(Thread& thread) {
  thread.Spin(/*is_waiting=*/true);
  return -ENOENT;
}

IoResult StatPath(Thread& thread, const std::string& path, struct stat& info) {
  if (const auto device = OpenDevice(path)) return info = device->Stat(), 0;
  const Overlay overlay(thread);
  if (overlay.OnDisk(path) == nullptr) {
    const std::optional<struct stat> host = overlay.OnHost(path);
    return host ? (info = *host, 0) : Missing(thread);
  }
  FileInfo found;
  const IoResult result =
      thread.Resume(DiskOf(thread).StatPath(path, found, DiskCall(thread, path)));
  if (result == 0) info = StatOf(found);
  return result;
}

// The C library counts the processors in these.
int OpenOnHost(const std::string& path) {
  if (path != "/sys/devices/system/cpu/online" && path != "/sys/devices/system/cpu/possible") {
    return open(path.c_str(), O_RDONLY | O_CLOEXEC);
  }
  const int descriptor = memfd_create("processors", MFD_CLOEXEC);
  dprintf(descriptor, "0-%d\n", kProcessors - 1);
  return descriptor;
}

IoResult InstallOpened(Thread& thread, std::shared_ptr<Description> description, int flags) {
  description->flags = flags & kKeptFlags;
  return Install(thread.process, std::move(description), flags);
}

IoResult OpenOnDisk(Thread& thread, const std::string& path, int flags) {
  const IoResult id = DiskOf(thread).Open(path, flags, DiskCall(thread, path));
  if (id < 0) return id;
  auto file = std::make_shared<DiskFile>(DiskOf(thread), id, path);
  if (!file->inode().directory) return InstallOpened(thread, std::move(file), flags);
  return InstallOpened(thread, std::make_shared<Directory>(path, file->Stat()), flags);
}

IoResult OpenUnnamed(Thread& thread, const std::string& directory, int flags) {
  const std::string path = NormalPath(directory, Concat(".unnamed-", thread.id));
  if (const IoResult result = Overlay(thread).Adopt(directory); result < 0) return result;
  const IoResult descriptor = OpenOnDisk(thread, path, (flags & ~O_TMPFILE) | O_CREAT | O_TRUNC);
  if (descriptor >= 0) DiskOf(thread).Remove(path, /*directory=*/false, DiskCall(thread, path));
  return descriptor;
}

IoResult OpenPath(Thread& thread, const std::string& path, int flags) {
  if (auto device = OpenDevice(path)) return InstallOpened(thread, std::move(device), flags);
  if (path == "/dev/tty") return -ENXIO;
  if ((flags & O_TMPFILE) == O_TMPFILE) return OpenUnnamed(thread, path, flags);
  Overlay overlay(thread);
  if (overlay.OnDisk(path) != nullptr) return OpenOnDisk(thread, path, flags);
  const std::optional<struct stat> host = overlay.OnHost(path);
  if (host && !S_ISREG(host->st_mode) && !S_ISDIR(host->st_mode)) {
    thread.Refuse(Concat(" on the device, pipe or socket ", path));
  }
  if (!host && (flags & O_CREAT) == 0) return Missing(thread);
  if ((flags & O_ACCMODE) != O_RDONLY || (flags & O_CREAT) != 0) {
    const bool empties = (flags & (O_TRUNC | O_EXCL)) == O_TRUNC && (flags & O_ACCMODE) != O_RDONLY;
    const IoResult result = overlay.Adopt(path, /*with_contents=*/!empties);
    return result < 0 ? result : OpenOnDisk(thread, path, flags);
  }
  if (S_ISDIR(host->st_mode)) {
    return InstallOpened(thread, std::make_shared<Directory>(path, *host), flags);
  }
  if ((flags & O_DIRECTORY) != 0) return -ENOTDIR;
  const int descriptor = OpenOnHost(path);
  if (descriptor < 0) return -errno;
  return InstallOpened(thread, std::make_shared<HostFile>(descriptor), flags);
}

IoResult OpenAt(Thread& thread, int start, const char* name, int flags) {
  return WithPath(thread, start, name,
                  [&](const std::string& path) { return OpenPath(thread, path, flags); });
}

IoResult StatAt(Thread& thread, int start, const char* name, struct stat* info, int flags) {
  if ((flags & AT_EMPTY_PATH) != 0 && (name == nullptr || *name == '\0')) {
    if (start == AT_FDCWD) return StatPath(thread, thread.process.directory, *info);
    return With(thread, start, 0, [&](Description& it) { return *info = it.Stat(), 0; });
  }
  return WithPath(thread, start, name,
                  [&](const std::string& path) { return StatPath(thread, path, *info); });
}

IoResult CheckAt(Thread& thread, int start, const char* name) {
  struct stat info = {};
  return StatAt(thread, start, name, &info, 0);
}

IoResult ReadLinkAt(Thread& thread, int start, const char* name, char* target, std::size_t size) {
  // Links are followed on the host, and so are not seen. This one is how programs find themselves.
  if (name != nullptr && std::string_view(name) == "/proc/self/exe") {
    const ssize_t length = readlink(name, target, size);
    return length < 0 ? -errno : length;
  }
  const IoResult result = CheckAt(thread, start, name);
  return result < 0 ? result : -EINVAL;
}

IoResult MakeDirectoryAt(Thread& thread, int start, const char* name) {
  return WithPath(thread, start, name, [&](const std::string& path) {
    const IoResult result = Overlay(thread).Adopt(path);
    return result < 0 ? result : DiskOf(thread).CreateDirectory(path, DiskCall(thread, path));
  });
}

bool HasHostEntries(const Overlay& overlay, const std::string& path) {
  return overlay.OnHost(path) && overlay.List(path).size() > 2;
}

IoResult RemoveAt(Thread& thread, int start, const char* name, int flags) {
  return WithPath(thread, start, name, [&](const std::string& path) -> IoResult {
    const bool directory = (flags & AT_REMOVEDIR) != 0;
    Overlay overlay(thread);
    if (directory && HasHostEntries(overlay, path)) return -ENOTEMPTY;
    IoResult result = overlay.Adopt(path);
    if (result == 0) result = DiskOf(thread).Remove(path, directory, DiskCall(thread, path));
    if (result == 0) overlay.Hide(path);
    return result;
  });
}

IoResult RenamePath(Thread& thread, const std::string& from, const std::string& to) {
  Overlay overlay(thread);
  const std::optional<struct stat> host = overlay.OnHost(from);
  if (host && S_ISDIR(host->st_mode)) return -EXDEV;
  if (HasHostEntries(overlay, to)) return -ENOTEMPTY;
  IoResult result = overlay.Adopt(from);
  if (result == 0) result = overlay.Adopt(to);
  if (result == 0) result = DiskOf(thread).Rename(from, to, DiskCall(thread, to));
  if (result == 0) overlay.Hide(to);
  return result;
}

IoResult RenameAt(Thread& thread, int from_start, const char* from_name, int to_start,
                  const char* to_name) {
  return WithPath(thread, from_start, from_name, [&](const std::string& from) {
    return WithPath(thread, to_start, to_name,
                    [&](const std::string& to) { return RenamePath(thread, from, to); });
  });
}

IoResult TruncatePath(Thread& thread, const char* name, off_t size) {
  const IoResult opened = OpenAt(thread, AT_FDCWD, name, O_WRONLY);
  if (opened < 0) return opened;
  const auto file = Find<DiskFile>(thread, static_cast<int>(opened));
  thread.process.descriptors.erase(static_cast<int>(opened));
  return file != nullptr ? file->Truncate(thread, size) : -EINVAL;
}

IoResult ChangeDirectory(Thread& thread, int start, const char* name) {
  return WithPath(thread, start, name, [&](const std::string& path) -> IoResult {
    struct stat info = {};
    if (const IoResult result = StatPath(thread, path, info); result < 0) return result;
    if (!S_ISDIR(info.st_mode)) return -ENOTDIR;
    thread.process.directory = path;
    return 0;
  });
}

IoResult GetDirectory(Thread& thread, char* buffer, std::size_t size) {
  const std::string& directory = thread.process.directory;
  if (size <= directory.size()) return -ERANGE;
  buffer[directory.copy(buffer, size)] = '\0';
  return static_cast<IoResult>(directory.size() + 1);
}

}  // namespace

void AddPathCalls(CallTable& table) {
  table.Add(SYS_openat, OpenAt);
  table.Add(SYS_open, [](Thread& thread, const char* name, int flags) {
    return OpenAt(thread, AT_FDCWD, name, flags);
  });
  table.Add(SYS_creat, [](Thread& thread, const char* name) {
    return OpenAt(thread, AT_FDCWD, name, O_WRONLY | O_CREAT | O_TRUNC);
  });
  table.Add(SYS_newfstatat, StatAt);
  table.AddEach({SYS_stat, SYS_lstat}, [](Thread& thread, const char* name, struct stat* info) {
    return StatAt(thread, AT_FDCWD, name, info, 0);
  });
  table.AddEach({SYS_faccessat, SYS_faccessat2, SYS_fchmodat, SYS_fchownat}, CheckAt);
  table.Add(kFchmodat2, [](Thread& thread, int start, const char* name, mode_t, int flags) {
    struct stat info = {};
    return StatAt(thread, start, name, &info, flags);
  });
  table.AddEach({SYS_access, SYS_chmod, SYS_chown, SYS_lchown},
                [](Thread& thread, const char* name) { return CheckAt(thread, AT_FDCWD, name); });
  table.Add(SYS_readlinkat, ReadLinkAt);
  table.Add(SYS_readlink, [](Thread& thread, const char* name, char* to, std::size_t size) {
    return ReadLinkAt(thread, AT_FDCWD, name, to, size);
  });
  table.Add(SYS_mkdirat, MakeDirectoryAt);
  table.Add(SYS_mkdir, [](Thread& thread, const char* name) {
    return MakeDirectoryAt(thread, AT_FDCWD, name);
  });
  table.Add(SYS_unlinkat, RemoveAt);
  table.Add(SYS_unlink,
            [](Thread& thread, const char* name) { return RemoveAt(thread, AT_FDCWD, name, 0); });
  table.Add(SYS_rmdir, [](Thread& thread, const char* name) {
    return RemoveAt(thread, AT_FDCWD, name, AT_REMOVEDIR);
  });
  table.Add(SYS_renameat, RenameAt);
  table.Add(SYS_rename, [](Thread& thread, const char* from, const char* to) {
    return RenameAt(thread, AT_FDCWD, from, AT_FDCWD, to);
  });
  table.Add(SYS_truncate, TruncatePath);
  table.Add(SYS_chdir, [](Thread& thread, const char* name) {
    return ChangeDirectory(thread, AT_FDCWD, name);
  });
  table.Add(SYS_fchdir,
            [](Thread& thread, int start) { return ChangeDirectory(thread, start, "."); });
  table.Add(SYS_getcwd, GetDirectory);
  // As on a file system without these features.
  table.AddConstant({SYS_renameat2}, -EINVAL);
  table.AddConstant({SYS_link, SYS_linkat, SYS_symlink, SYS_symlinkat, SYS_mknodat}, -EPERM);
  table.AddConstant({SYS_getxattr, SYS_lgetxattr, SYS_fgetxattr, SYS_setxattr, SYS_fsetxattr},
                    -EOPNOTSUPP);
}

}  // namespace detsim::internal::posix
