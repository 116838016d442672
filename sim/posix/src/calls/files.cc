#include "calls/files.h"

#include <dirent.h>
#include <sys/file.h>
#include <sys/statfs.h>
#include <unistd.h>

#include <climits>
#include <cstddef>
#include <cstring>

#include "calls/overlay.h"
#include "calls/system_calls.h"

namespace detsim::internal::posix {
namespace {

IoResult ReadPartsAt(Thread& thread, int descriptor, const iovec* parts, std::size_t count,
                     off_t offset) {
  if (offset < 0 || count > IOV_MAX) return -EINVAL;
  return With<RegularFile>(thread, descriptor, ESPIPE, [&](RegularFile& file) {
    return Scatter(thread, {parts, count},
                   [&](auto buffer) { return file.ReadAt(thread, offset, buffer); });
  });
}

IoResult WritePartsAt(Thread& thread, int descriptor, const iovec* parts, std::size_t count,
                      off_t offset) {
  if (offset < 0 || count > IOV_MAX) return -EINVAL;
  return With<DiskFile>(thread, descriptor, EBADF, [&](DiskFile& file) {
    return file.WriteAt(thread, offset, Gather({parts, count}));
  });
}

IoResult SyncDescriptor(Thread& thread, int descriptor) {
  if (const auto directory = Find<Directory>(thread, descriptor)) return directory->Sync(thread);
  if (Find<HostFile>(thread, descriptor) != nullptr) return 0;
  return With<DiskFile>(thread, descriptor, EINVAL, [&](DiskFile& it) { return it.Sync(thread); });
}

IoResult Allocate(Thread& thread, int descriptor, int mode, off_t offset, off_t size) {
  if (offset < 0 || size <= 0 || size > INT64_MAX - offset) return -EINVAL;
  if ((mode & ~FALLOC_FL_KEEP_SIZE) != 0) return -EOPNOTSUPP;
  return With<DiskFile>(thread, descriptor, EBADF, [&](DiskFile& file) {
    const bool grows = mode == 0 && offset + size > file.Stat().st_size;
    return grows ? file.Truncate(thread, offset + size) : 0;
  });
}

IoResult LockWholeFile(Thread& thread, int descriptor, int operation) {
  const auto file = Find<DiskFile>(thread, descriptor);
  if (file != nullptr) return file->Lock(thread, operation);
  return Find(thread, descriptor) != nullptr ? 0 : -EBADF;
}

IoResult DescribeDisk(Thread& thread, std::int64_t /*file*/, struct statfs* info) {
  constexpr int kBlockBytes = 4096;
  const FileSystem& files = thread.node.disk().files;
  *info = {};
  info->f_bsize = info->f_frsize = kBlockBytes;
  info->f_blocks = files.options.capacity / kBlockBytes;
  info->f_bfree = info->f_bavail = files.free_bytes() / kBlockBytes;
  info->f_namelen = NAME_MAX;
  info->f_flags = 0x20;  // ST_VALID, or statvfs would search the host's mounts.
  return 0;
}

}  // namespace

DiskCall::DiskCall(Thread& thread, std::string_view path) : where_(thread.PlaceIfRecording()) {
  std::string text = Concat(thread.call.text(), " ");
  for (const char c : path.substr(path.rfind('/') + 1)) {
    if (c < '0' || c > '9') {
      text += c;
    } else if (text.back() != 'N') {
      text += 'N';
    }
  }
  label_ = Label::Intern(text);
}

IoResult RegularFile::Read(Thread& thread, std::span<char> buffer) {
  const IoResult result = ReadAt(thread, position_, buffer);
  if (result > 0) position_ += result;
  return result;
}

IoResult RegularFile::Seek(std::int64_t offset, int whence) {
  if (whence != SEEK_SET && whence != SEEK_CUR && whence != SEEK_END) return -EINVAL;
  std::int64_t start = whence == SEEK_CUR ? static_cast<std::int64_t>(position_) : 0;
  if (whence == SEEK_END) start = Stat().st_size;
  if (offset < -start || offset > INT64_MAX - start) return -EINVAL;
  position_ = start + offset;
  return start + offset;
}

HostFile::~HostFile() { close(descriptor_); }

IoResult HostFile::ReadAt(Thread& /*thread*/, std::uint64_t offset, std::span<char> buffer) {
  const ssize_t got = pread(descriptor_, buffer.data(), buffer.size(), static_cast<off_t>(offset));
  return got < 0 ? -errno : got;
}

struct stat HostFile::Stat() const {
  struct stat info = {};
  fstat(descriptor_, &info);
  return info;
}

IoResult DiskFile::ReadAt(Thread& thread, std::uint64_t offset, std::span<char> buffer) {
  return disk_.Read(id_, offset, buffer, DiskCall(thread, path_));
}

IoResult DiskFile::WriteAt(Thread& thread, std::uint64_t offset, std::string_view bytes) {
  const bool appends = (flags & O_APPEND) != 0;
  const IoResult count =
      disk_.Write(id_, appends ? kAtEnd : offset, bytes, DiskCall(thread, path_));
  if (count <= 0) return count;
  RefreshMappings(thread.process, inode(), appends ? inode().data.size() - count : offset, count);
  const IoResult synced = (flags & O_DSYNC) != 0 ? Sync(thread) : 0;
  return synced < 0 ? synced : count;
}

// The position moves first, so that two threads that share it do not write to the same place.
IoResult DiskFile::Write(Thread& thread, std::string_view bytes) {
  const std::uint64_t offset = std::exchange(position_, position_ + bytes.size());
  const IoResult count = WriteAt(thread, offset, bytes);
  position_ -= std::min<std::uint64_t>(position_, bytes.size() - std::max<IoResult>(count, 0));
  if ((flags & O_APPEND) != 0) position_ = inode().data.size();
  return count;
}

IoResult DiskFile::Truncate(Thread& thread, std::int64_t size) {
  if (size < 0) return -EINVAL;
  const IoResult result = disk_.Truncate(id_, size, DiskCall(thread, path_));
  RefreshMappings(thread.process, inode(), size, INT64_MAX);
  return result;
}

IoResult DiskFile::Lock(Thread& thread, int operation) {
  for (Duration pause = std::chrono::microseconds(100);; pause += pause / 2) {
    const IoResult result = disk_.Lock(id_, operation & ~LOCK_NB, DiskCall(thread, path_));
    if (result != -EAGAIN || (operation & LOCK_NB) != 0) return result;
    pause = std::min<Duration>(pause, std::chrono::seconds(1));
    thread.SleepUntil(thread.DeadlineIn(pause));
  }
}

struct stat DiskFile::Stat() const {
  struct stat info = StatOf(inode().Info());
  info.st_nlink = inode().named ? 1 : 0;
  return info;
}

IoResult Directory::Seek(std::int64_t offset, int whence) {
  if (whence == SEEK_END || offset < 0) return -EINVAL;
  next_ = (whence == SEEK_CUR ? next_ : 0) + offset;
  return static_cast<IoResult>(next_);
}

IoResult Directory::ReadEntries(Thread& thread, std::span<char> buffer) {
  if (next_ == 0) {
    const auto names = Overlay(thread).List(path_);
    entries_.assign(names.begin(), names.end());
  }
  std::size_t used = 0;
  for (; next_ < entries_.size(); ++next_) {
    const auto& [name, type] = entries_[next_];
    const std::size_t size = (offsetof(dirent64, d_name) + name.size() + 8) / 8 * 8;
    if (size > buffer.size() - used) return used == 0 ? -EINVAL : static_cast<IoResult>(used);
    dirent64 entry = {.d_ino = next_ + 1,
                      .d_off = static_cast<off_t>(next_ + 1),
                      .d_reclen = static_cast<std::uint16_t>(size),
                      .d_type = type};
    name.copy(entry.d_name, NAME_MAX);
    std::memcpy(&buffer[used], &entry, size);
    used += size;
  }
  return static_cast<IoResult>(used);
}

IoResult Directory::Sync(Thread& thread) {
  if (Overlay(thread).OnDisk(path_) == nullptr) return 0;
  SimDisk& disk = thread.node.disk().process;
  const IoResult id = disk.Open(path_, O_RDONLY, {"open directory", thread.PlaceIfRecording()});
  if (id < 0) return id;
  const Descriptor open_directory(disk, id);
  return disk.Sync(id, DiskCall(thread, path_));
}

void AddFileCalls(CallTable& table) {
  table.Add(SYS_preadv, ReadPartsAt);
  table.Add(SYS_pwritev, WritePartsAt);
  table.Add(SYS_pread64,
            [](Thread& thread, int descriptor, void* bytes, std::size_t size, off_t offset) {
              const iovec part = {bytes, size};
              return ReadPartsAt(thread, descriptor, &part, 1, offset);
            });
  table.Add(SYS_pwrite64,
            [](Thread& thread, int descriptor, void* bytes, std::size_t size, off_t offset) {
              const iovec part = {bytes, size};
              return WritePartsAt(thread, descriptor, &part, 1, offset);
            });
  table.AddEach({SYS_fsync, SYS_fdatasync}, SyncDescriptor);
  table.Add(SYS_ftruncate, [](Thread& thread, int descriptor, off_t size) {
    return With<DiskFile>(thread, descriptor, EINVAL,
                          [&](DiskFile& file) { return file.Truncate(thread, size); });
  });
  table.Add(SYS_fallocate, Allocate);
  table.Add(SYS_flock, LockWholeFile);
  table.Add(SYS_getdents64, [](Thread& thread, int descriptor, char* bytes, unsigned size) {
    return With<Directory>(thread, descriptor, ENOTDIR,
                           [&](Directory& it) { return it.ReadEntries(thread, {bytes, size}); });
  });
  table.AddEach({SYS_statfs, SYS_fstatfs}, DescribeDisk);
  // Hints, and attributes that the disk does not keep.
  table.AddConstant(
      {SYS_fadvise64, SYS_readahead, SYS_sync_file_range, SYS_fchmod, SYS_fchown, SYS_utimensat},
      0);
}

}  // namespace detsim::internal::posix
