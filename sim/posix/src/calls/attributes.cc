// The calls that read and set what is known of a file, apart from its contents.

#include <linux/magic.h>
#include <sys/statfs.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <array>
#include <climits>

#include "calls/files.h"
#include "calls/overlay.h"
#include "calls/paths.h"
#include "calls/system_calls.h"

namespace detsim::internal::posix {
namespace {

bool MeansTheDescriptor(const char* name, int flags) {
  return (flags & AT_EMPTY_PATH) != 0 && (name == nullptr || *name == '\0');
}

IoResult StatAt(Thread& thread, int start, const char* name, struct stat* info, int flags) {
  if ((flags & ~(AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT | AT_STATX_SYNC_TYPE)) !=
      0) {
    return -EINVAL;
  }
  if (info == nullptr) return -EFAULT;
  if (MeansTheDescriptor(name, flags)) {
    if (start == AT_FDCWD) return StatPath(thread, thread.process.directory, *info);
    return With(thread, start, 0, [&](Description& it) { return *info = it.Stat(), 0; });
  }
  return WithPath(thread, start, name, flags,
                  [&](const std::string& path) { return StatPath(thread, path, *info); });
}

IoResult StatExtended(Thread& thread, int start, const char* name, int flags, unsigned /*wanted*/,
                      struct statx* extended) {
  struct stat info = {};
  if (const IoResult error = StatAt(thread, start, name, extended ? &info : nullptr, flags)) {
    return error;
  }
  const auto stamp = [](const timespec& time) {
    return statx_timestamp{time.tv_sec, static_cast<std::uint32_t>(time.tv_nsec)};
  };
  *extended = {};
  extended->stx_mask = STATX_BASIC_STATS;
  extended->stx_blksize = info.st_blksize;
  extended->stx_nlink = info.st_nlink;
  extended->stx_uid = info.st_uid;
  extended->stx_gid = info.st_gid;
  extended->stx_mode = info.st_mode;
  extended->stx_ino = info.st_ino;
  extended->stx_size = info.st_size;
  extended->stx_blocks = info.st_blocks;
  extended->stx_atime = stamp(info.st_atim);
  extended->stx_ctime = stamp(info.st_ctim);
  extended->stx_mtime = stamp(info.st_mtim);
  extended->stx_dev_major = major(info.st_dev);
  extended->stx_dev_minor = minor(info.st_dev);
  return 0;
}

// As for the superuser, only execution can be denied.
IoResult CheckAccess(Thread& thread, int start, const char* name, int mode, int flags) {
  if ((mode & ~(R_OK | W_OK | X_OK)) != 0) return -EINVAL;
  struct stat info = {};
  if (const IoResult error = StatAt(thread, start, name, &info, flags & ~AT_EACCESS)) return error;
  const bool can_run = S_ISDIR(info.st_mode) || (info.st_mode & (S_IXUSR | S_IXGRP | S_IXOTH)) != 0;
  return (mode & X_OK) != 0 && !can_run ? -EACCES : 0;
}

IoResult ReadLinkAt(Thread& thread, int start, const char* name, char* target, int size) {
  if (size <= 0) return -EINVAL;
  // Links are followed on the host, and so are not seen. This one is how programs find themselves.
  if (name != nullptr && std::string_view(name) == "/proc/self/exe") {
    const ssize_t length = readlink(name, target, size);
    return length < 0 ? -errno : length;
  }
  return WithPath(thread, start, name, AT_SYMLINK_NOFOLLOW, [&](const auto& path) -> IoResult {
    struct stat info = {};
    if (const IoResult error = StatPath(thread, path, info)) return error;
    if (!S_ISLNK(info.st_mode)) return -EINVAL;
    return static_cast<IoResult>(Overlay(thread).OnDisk(path)->target.copy(target, size));
  });
}

// Only files and directories keep attributes.
IoResult ChangeInode(Thread& thread, int start, const char* name, int flags,
                     absl::FunctionRef<void(Inode&, WallTime now)> change) {
  const auto apply = [&](const InodePtr& inode) {
    if (inode == nullptr) return 0;
    inode->changed = thread.node.clock.Wall(thread.engine.scheduler.now());
    change(*inode, inode->changed);
    return 0;
  };
  if (MeansTheDescriptor(name, flags)) {
    std::shared_ptr<DiskFile> file = Find<DiskFile>(thread, start);
    if (const auto directory = Find<Directory>(thread, start)) file = directory->Adopt(thread);
    if (file != nullptr) return apply(file->inode());
    return Find(thread, start) != nullptr ? 0 : -EBADF;
  }
  return WithPath(thread, start, name, flags, [&](const std::string& path) -> IoResult {
    struct stat info = {};
    if (const IoResult error = StatPath(thread, path, info)) return error;
    Overlay overlay(thread);
    const IoResult error = S_ISREG(info.st_mode) || S_ISDIR(info.st_mode) ? overlay.Adopt(path) : 0;
    return error < 0 ? error : apply(overlay.OnDisk(path));
  });
}

IoResult ChangeMode(Thread& thread, int start, const char* name, mode_t mode, int flags) {
  return ChangeInode(thread, start, name, flags,
                     [&](Inode& inode, WallTime /*now*/) { inode.permissions = mode & ALLPERMS; });
}

IoResult ChangeTimes(Thread& thread, int start, const char* name, const timespec* given,
                     int flags) {
  constexpr timespec kNow = {0, UTIME_NOW};
  const std::array times = {given != nullptr ? given[0] : kNow, given != nullptr ? given[1] : kNow};
  for (const timespec& time : times) {
    if (!IsValid(time) && time.tv_nsec != UTIME_NOW && time.tv_nsec != UTIME_OMIT) return -EINVAL;
  }
  const auto set = [](WallTime& kept, const timespec& time, WallTime now) {
    if (time.tv_nsec == UTIME_OMIT) return;
    kept = time.tv_nsec == UTIME_NOW ? now : WallTime(ToDuration(time));
  };
  return ChangeInode(thread, start, name, flags | (name == nullptr ? AT_EMPTY_PATH : 0),
                     [&](Inode& inode, WallTime now) {
                       set(inode.accessed, times[0], now);
                       set(inode.modified, times[1], now);
                     });
}

IoResult ChangeTimesInMicroseconds(Thread& thread, int start, const char* name,
                                   const timeval* given) {
  if (given == nullptr) return ChangeTimes(thread, start, name, nullptr, 0);
  const std::array times = {ToTimespec(given[0]), ToTimespec(given[1])};
  return ChangeTimes(thread, start, name, times.data(), 0);
}

IoResult DescribeDisk(Thread& thread, struct statfs* info) {
  const FileSystem& files = thread.node.disk().files;
  *info = {};
  info->f_type = EXT4_SUPER_MAGIC;
  info->f_bsize = info->f_frsize = kBlockBytes;
  info->f_blocks = files.options.capacity / kBlockBytes;
  info->f_bfree = info->f_bavail = files.free_bytes() / kBlockBytes;
  info->f_namelen = NAME_MAX;
  info->f_flags = 0x20;  // ST_VALID, or statvfs would search the host's mounts.
  return 0;
}

// Owners are not kept, so a change of one only looks for the file.
void AddOwnerCalls(CallTable& table) {
  table.Add(SYS_fchownat, [](Thread& thread, int start, const char* name, uid_t, gid_t, int flags) {
    return CheckAccess(thread, start, name, F_OK, flags);
  });
  table.Add(SYS_chown, [](Thread& thread, const char* name) {
    return CheckAccess(thread, AT_FDCWD, name, F_OK, 0);
  });
  table.Add(SYS_lchown, [](Thread& thread, const char* name) {
    return CheckAccess(thread, AT_FDCWD, name, F_OK, AT_SYMLINK_NOFOLLOW);
  });
  table.Add(SYS_fchown, [](Thread& thread, int descriptor) {
    return CheckAccess(thread, descriptor, "", F_OK, AT_EMPTY_PATH);
  });
}

}  // namespace

void AddAttributeCalls(CallTable& table) {
  AddOwnerCalls(table);
  table.Add(SYS_newfstatat, StatAt);
  table.Add(SYS_statx, StatExtended);
  table.Add(SYS_stat, [](Thread& thread, const char* name, struct stat* info) {
    return StatAt(thread, AT_FDCWD, name, info, 0);
  });
  table.Add(SYS_lstat, [](Thread& thread, const char* name, struct stat* info) {
    return StatAt(thread, AT_FDCWD, name, info, AT_SYMLINK_NOFOLLOW);
  });
  table.Add(SYS_faccessat2, CheckAccess);
  table.Add(SYS_faccessat, [](Thread& thread, int start, const char* name, int mode) {
    return CheckAccess(thread, start, name, mode, 0);
  });
  table.Add(SYS_access, [](Thread& thread, const char* name, int mode) {
    return CheckAccess(thread, AT_FDCWD, name, mode, 0);
  });
  table.Add(SYS_readlinkat, ReadLinkAt);
  table.Add(SYS_readlink, [](Thread& thread, const char* name, char* to, int size) {
    return ReadLinkAt(thread, AT_FDCWD, name, to, size);
  });
  table.Add(kFchmodat2, ChangeMode);
  table.Add(SYS_fchmodat, [](Thread& thread, int start, const char* name, mode_t mode) {
    return ChangeMode(thread, start, name, mode, 0);
  });
  table.Add(SYS_chmod, [](Thread& thread, const char* name, mode_t mode) {
    return ChangeMode(thread, AT_FDCWD, name, mode, 0);
  });
  table.Add(SYS_fchmod, [](Thread& thread, int descriptor, mode_t mode) {
    return ChangeMode(thread, descriptor, "", mode, AT_EMPTY_PATH);
  });
  table.Add(SYS_utimensat, ChangeTimes);
  table.Add(SYS_futimesat, ChangeTimesInMicroseconds);
  table.Add(SYS_utimes, [](Thread& thread, const char* name, const timeval* times) {
    return ChangeTimesInMicroseconds(thread, AT_FDCWD, name, times);
  });
  table.Add(SYS_statfs, [](Thread& thread, const char* name, struct statfs* info) {
    const IoResult error = CheckAccess(thread, AT_FDCWD, name, F_OK, 0);
    return error < 0 ? error : DescribeDisk(thread, info);
  });
  table.Add(SYS_fstatfs, [](Thread& thread, int descriptor, struct statfs* info) {
    return Find(thread, descriptor) != nullptr ? DescribeDisk(thread, info) : -EBADF;
  });
  // As on a file system without extended attributes.
  table.AddConstant({SYS_getxattr, SYS_lgetxattr, SYS_fgetxattr, SYS_setxattr, SYS_lsetxattr,
                     SYS_fsetxattr, SYS_removexattr, SYS_lremovexattr, SYS_fremovexattr},
                    -EOPNOTSUPP);
  table.AddConstant({SYS_listxattr, SYS_llistxattr, SYS_flistxattr}, 0);
}

}  // namespace detsim::internal::posix
