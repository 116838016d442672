#include "calls/files.h"

#include <dirent.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cstddef>
#include <cstring>

#include "calls/resource_limits.h"
#include "calls/signals.h"
#include "calls/system_calls.h"

namespace detsim::internal::posix {
namespace {

// For the calls that take an offset.
template <class File, class Work>
IoResult WithSeekable(Thread& thread, int descriptor, off_t offset, Work work) {
  if (offset < 0) return -EINVAL;
  return With(thread, descriptor, 0, [&](Description& it) -> IoResult {
    const mode_t type = it.Stat().st_mode & S_IFMT;
    if (type != S_IFREG && type != S_IFDIR && type != S_IFCHR) return -ESPIPE;
    return work(it, dynamic_cast<File*>(&it));
  });
}

IoResult ReadPartsAt(Thread& thread, int descriptor, const iovec* parts, std::size_t count,
                     off_t offset) {
  return WithSeekable<RegularFile>(thread, descriptor, offset, [&](auto& it, auto* file) {
    if (const IoResult error = it.reads() ? CheckParts(parts, count) : -EBADF) return error;
    return Scatter(thread, {parts, count}, [&](auto buffer) {
      return file != nullptr ? file->ReadAt(thread, offset, buffer) : it.Read(thread, buffer);
    });
  });
}

IoResult WritePartsAt(Thread& thread, int descriptor, const iovec* parts, std::size_t count,
                      off_t offset, int how) {
  return WithSeekable<DiskFile>(thread, descriptor, offset, [&](auto& it, auto* file) {
    if (const IoResult error = it.writes() ? CheckParts(parts, count) : -EBADF) return error;
    const std::string bytes = Gather({parts, count});
    return file != nullptr ? file->WriteAt(thread, offset, bytes, how) : it.Write(thread, bytes);
  });
}

IoResult ReadWithFlags(Thread& thread, int descriptor, const iovec* parts, std::size_t count,
                       off_t offset, off_t /*high_half*/, int how) {
  if ((how & ~kTransferFlags) != 0) return -EOPNOTSUPP;
  if (offset != -1) return ReadPartsAt(thread, descriptor, parts, count, offset);
  const bool might_wait = (how & RWF_NOWAIT) != 0 && !Find<RegularFile>(thread, descriptor);
  return might_wait ? -EOPNOTSUPP : ReadParts(thread, descriptor, parts, count);
}

IoResult WriteWithFlags(Thread& thread, int descriptor, const iovec* parts, std::size_t count,
                        off_t offset, off_t /*high_half*/, int how) {
  if ((how & ~kTransferFlags) != 0) return -EOPNOTSUPP;
  if (offset != -1) return WritePartsAt(thread, descriptor, parts, count, offset, how);
  const auto file = Find<DiskFile>(thread, descriptor);
  if (file == nullptr) {
    return (how & RWF_NOWAIT) != 0 ? -EOPNOTSUPP : WriteParts(thread, descriptor, parts, count);
  }
  if (const IoResult error = file->writes() ? CheckParts(parts, count) : -EBADF) return error;
  return file->WriteAtPosition(thread, Gather({parts, count}), how);
}

// Runs `work` at `*offset`, or else at the file's position, and moves that past what it transfers.
IoResult AtOffset(Thread& thread, RegularFile& file, off_t* offset,
                  absl::FunctionRef<IoResult(std::uint64_t)> work) {
  if (offset == nullptr) {
    return file.WithPosition(thread, [&](std::uint64_t& position) {
      const IoResult count = work(position);
      if (count > 0) position += count;
      return count;
    });
  }
  if (*offset < 0) return -EINVAL;
  const IoResult count = thread.Resume(work(*offset));
  if (count > 0) *offset += count;
  return count;
}

// Gives `write` up to `most` bytes of the file.
IoResult CopyFrom(Thread& thread, RegularFile& file, off_t* offset, std::size_t most,
                  absl::FunctionRef<IoResult(std::string_view)> write) {
  constexpr std::size_t kChunkBytes = std::size_t{1} << 18;
  std::string chunk(std::min(most, kChunkBytes), '\0');
  std::size_t copied = 0;
  // The position is not held throughout, since `write` may wait for long.
  for (IoResult count = 0; copied < most; copied += count) {
    const std::uint64_t start = offset != nullptr ? *offset : file.position();
    const IoResult got =
        file.ReadAt(thread, start, std::span(chunk).first(std::min(most - copied, chunk.size())));
    count = thread.Resume(got > 0 ? write(std::string_view(chunk).substr(0, got)) : got);
    if (count <= 0) return copied > 0 ? static_cast<IoResult>(copied) : count;
    AtOffset(thread, file, offset, [&](std::uint64_t /*start*/) { return count; });
    if (count < std::ssize(chunk)) return static_cast<IoResult>(copied) + count;
  }
  return static_cast<IoResult>(copied);
}

IoResult SendFile(Thread& thread, int out, int in, off_t* offset, std::size_t most) {
  const auto from = Find(thread, in);
  const auto to = Find(thread, out);
  if (from == nullptr || to == nullptr || !from->reads() || !to->writes()) return -EBADF;
  auto* const file = dynamic_cast<RegularFile*>(from.get());
  if (file == nullptr)
    return offset != nullptr && !S_ISDIR(from->Stat().st_mode) ? -ESPIPE : -EINVAL;
  if ((to->flags & O_APPEND) != 0 || (offset != nullptr && *offset < 0)) return -EINVAL;
  return CopyFrom(thread, *file, offset, most,
                  [&](auto bytes) { return to->Write(thread, bytes); });
}

IoResult CopyFileRange(Thread& thread, int in, off_t* in_offset, int out, off_t* out_offset,
                       std::size_t most, unsigned flags) {
  if (!Find(thread, in) || !Find(thread, out)) return -EBADF;
  if (Find<Directory>(thread, in) || Find<Directory>(thread, out)) return -EISDIR;
  const auto from = Find<RegularFile>(thread, in);
  if (flags != 0 || from == nullptr || !Find<RegularFile>(thread, out)) return -EINVAL;
  const auto to = Find<DiskFile>(thread, out);
  if (!from->reads() || to == nullptr || !to->writes() || (to->flags & O_APPEND) != 0)
    return -EBADF;
  const off_t source = in_offset != nullptr ? *in_offset : static_cast<off_t>(from->position());
  const off_t target = out_offset != nullptr ? *out_offset : static_cast<off_t>(to->position());
  if (source < 0 || target < 0) return -EINVAL;
  const struct stat info = from->Stat();
  most = std::min<std::size_t>(most, std::max<off_t>(info.st_size - source, 0));
  const bool is_same = info.st_dev == to->Stat().st_dev && info.st_ino == to->Stat().st_ino;
  if (is_same && static_cast<std::size_t>(std::abs(source - target)) < most) return -EINVAL;
  return CopyFrom(thread, *from, in_offset, most, [&](std::string_view bytes) {
    thread.Resume();
    return AtOffset(thread, *to, out_offset,
                    [&](std::uint64_t offset) { return to->WriteAt(thread, offset, bytes); });
  });
}

IoResult SyncDescriptor(Thread& thread, int descriptor) {
  if (!IsOpen(thread, descriptor)) return -EBADF;
  if (const auto directory = Find<Directory>(thread, descriptor)) return directory->Sync(thread);
  if (Find<HostFile>(thread, descriptor) != nullptr) return 0;
  return With<DiskFile>(thread, descriptor, EINVAL, [&](DiskFile& it) { return it.Sync(thread); });
}

IoResult SyncDisk(Thread& thread) {
  thread.node.disk().process.SyncAll(DiskCall(thread, "disk"));
  return 0;
}

IoResult AllocateRange(Thread& thread, int descriptor, int mode, off_t offset, off_t size) {
  return With(thread, descriptor, 0, [&](Description& it) -> IoResult {
    if (offset < 0 || size <= 0) return -EINVAL;
    const int action = mode & ~FALLOC_FL_KEEP_SIZE;
    const bool punches = mode == (FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE);
    if (action != 0 && action != FALLOC_FL_ZERO_RANGE && !punches) return -EOPNOTSUPP;
    if (!it.writes()) return -EBADF;
    if (size > INT64_MAX - offset) return -EFBIG;
    auto* const file = dynamic_cast<DiskFile*>(&it);
    if (file == nullptr) return S_ISFIFO(it.Stat().st_mode) ? -ESPIPE : -ENODEV;
    return file->Allocate(thread, mode, offset, size);
  });
}

// sync_file_range is among these, since it promises nothing about a power loss.
IoResult TakeHint(Thread& thread, int descriptor) {
  return With(thread, descriptor, 0,
              [](Description& it) { return S_ISFIFO(it.Stat().st_mode) ? -ESPIPE : 0; });
}

IoResult ExceedSizeLimit(Thread& thread) {
  RaiseSignal(thread, SIGXFSZ);
  return -EFBIG;
}

// How many of `count` bytes a write takes.
std::size_t DecideShortWrite(Thread& thread, std::size_t count, std::string_view path,
                             const IoCall& call) {
  if (!thread.process.options.interruptions || count < 2 || !thread.engine.injector.deciding())
    return count;
  TaskState& task = thread.engine.scheduler.actor();
  const Outcome outcome = thread.engine.injector.Decide(
      task.PassBy(Verb::kChoose, call.label, thread.site().where), thread.node, SetOf(Kind::kSplit),
      {Kind::kSplit, static_cast<std::int64_t>(count) - 1}, [&](const Outcome& split) {
        return Concat("cut short  ", FullNameOf(task), "'s write of ", count, " bytes to ", path,
                      " after ", split.amount, "  (", thread.site().label.text(), ")");
      });
  return outcome.amount > 0 ? outcome.amount : count;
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

// The waits of the disk cannot be cancelled, so `work` always returns.
IoResult RegularFile::WithPosition(Thread& thread,
                                   absl::FunctionRef<IoResult(std::uint64_t&)> work) {
  while (position_is_locked_) thread.Wait("a file's position in", &awaiting_position_, kEndOfTime);
  position_is_locked_ = true;
  const IoResult result = work(position_);
  position_is_locked_ = false;
  thread.engine.scheduler.WakeAll(awaiting_position_);
  return result;
}

IoResult RegularFile::Read(Thread& thread, std::span<char> buffer) {
  return AtOffset(thread, *this, nullptr,
                  [&](std::uint64_t offset) { return ReadAt(thread, offset, buffer); });
}

IoResult RegularFile::Seek(Thread& thread, std::int64_t offset, int whence) {
  if (whence < SEEK_SET || whence > SEEK_HOLE) return -EINVAL;
  return WithPosition(thread, [&](std::uint64_t& position) -> IoResult {
    std::int64_t start = whence == SEEK_CUR ? static_cast<std::int64_t>(position) : 0;
    const std::int64_t size = Stat().st_size;
    if (whence == SEEK_END) start = size;
    if (whence == SEEK_DATA || whence == SEEK_HOLE) {
      if (offset < 0 || offset >= size) return -ENXIO;
      offset = static_cast<std::int64_t>(NextExtent(offset, whence));
      if (whence == SEEK_DATA && offset == size) return -ENXIO;
    }
    if (offset < -start || offset > INT64_MAX - start) return -EINVAL;
    position = start + offset;
    return start + offset;
  });
}

std::uint64_t RegularFile::NextExtent(std::uint64_t offset, int whence) const {
  return whence == SEEK_DATA ? offset : Stat().st_size;
}

Polled RegularFile::Poll() {
  const auto size = static_cast<std::uint64_t>(Stat().st_size);
  return {.events = POLLIN | POLLOUT, .bytes = size - std::min(size, position_)};
}

HostFile::~HostFile() { close(descriptor_); }

IoResult HostFile::ReadAt(Thread& /*thread*/, std::uint64_t offset, std::span<char> buffer) {
  const ssize_t got = pread(descriptor_, buffer.data(), buffer.size(), static_cast<off_t>(offset));
  return got < 0 ? -errno : got;
}

DiskFile::DiskFile(NodeDisk& disk, IoId id, std::string path)
    : disk_(disk.process),
      files_(disk.files),
      id_(id),
      inode_(disk_.InodeOf(id)),
      path_(std::move(path)) {
  files_.MakeSparse(*inode_, 0);
}

IoResult DiskFile::ReadAt(Thread& thread, std::uint64_t offset, std::span<char> buffer) {
  return disk_.Read(id_, offset, buffer, CallBy(thread));
}

IoResult DiskFile::WriteWhole(std::uint64_t offset, std::string_view bytes, int how,
                              const IoCall& call) {
  if (!Appends(how) && bytes.size() > INT64_MAX - offset) return -EINVAL;
  const IoResult count = disk_.Write(id_, Appends(how) ? kAtEnd : offset, bytes, call);
  const bool syncs = (flags & O_DSYNC) != 0 || (how & (RWF_DSYNC | RWF_SYNC)) != 0;
  const IoResult synced = count > 0 && syncs ? disk_.Sync(id_, call) : 0;
  return synced < 0 ? synced : count;
}

IoResult DiskFile::WriteAt(Thread& thread, std::uint64_t offset, std::string_view bytes, int how) {
  const std::uint64_t start = Appends(how) ? inode_->data.size() : offset;
  const rlim_t limit = LimitOf(thread.process, RLIMIT_FSIZE).rlim_cur;
  if (start >= limit && !bytes.empty()) return ExceedSizeLimit(thread);
  bytes = bytes.substr(0, limit - start);
  const DiskCall call = CallBy(thread);
  bytes = bytes.substr(0, DecideShortWrite(thread, bytes.size(), path_, call));
  return WriteWhole(offset, bytes, how, call);
}

IoResult DiskFile::WriteAtPosition(Thread& thread, std::string_view bytes, int how) {
  return WithPosition(thread, [&](std::uint64_t& position) {
    const IoResult count = WriteAt(thread, position, bytes, how);
    if (count > 0) position = Appends(how) ? inode_->data.size() : position + count;
    return count;
  });
}

IoResult DiskFile::Truncate(Thread& thread, std::int64_t size) {
  if (size < 0 || !writes()) return -EINVAL;
  const auto wanted = static_cast<std::uint64_t>(size);
  if (wanted > inode_->data.size() && wanted > LimitOf(thread.process, RLIMIT_FSIZE).rlim_cur) {
    return ExceedSizeLimit(thread);
  }
  return disk_.Truncate(id_, wanted, CallBy(thread));
}

// A range is zeroed by writing over it, so a hole that is punched frees no space.
IoResult DiskFile::Allocate(Thread& thread, int mode, std::int64_t offset, std::int64_t size) {
  const auto end = static_cast<std::uint64_t>(offset + size);
  const SparseBytes& data = inode_->data;
  const bool zeroes = (mode & (FALLOC_FL_PUNCH_HOLE | FALLOC_FL_ZERO_RANGE)) != 0;
  for (std::uint64_t at = data.NextData(offset); zeroes && at < std::min(end, data.size());) {
    const std::string zeros(std::min(end, data.NextHole(at)) - at, '\0');
    const IoResult count = disk_.Write(id_, at, zeros, CallBy(thread));
    if (count < 0) return count;
    at = data.NextData(at + count);
  }
  // Space beyond the end is only a hint, and is not counted.
  if ((mode & FALLOC_FL_KEEP_SIZE) != 0) return 0;
  if (const IoResult error = files_.MakeSparse(*inode_, end)) return error;
  return end > data.size() ? Truncate(thread, offset + size) : 0;
}

std::uint64_t DiskFile::NextExtent(std::uint64_t offset, int whence) const {
  // The disk does not yet know which holes a mapping has filled.
  if (!inode_->cache.expired()) return RegularFile::NextExtent(offset, whence);
  return whence == SEEK_DATA ? inode_->data.NextData(offset) : inode_->data.NextHole(offset);
}

std::shared_ptr<DiskFile> Directory::Adopt(Thread& thread) {
  if (on_disk_ != nullptr || Overlay(thread).Adopt(path_) < 0) return on_disk_;
  NodeDisk& disk = thread.node.disk();
  const IoResult id =
      disk.process.Open(path_, O_RDONLY, {"open directory", thread.PlaceIfRecording()});
  if (id < 0) return nullptr;
  auto opened = std::make_shared<DiskFile>(disk, id, path_);
  if (on_disk_ == nullptr) on_disk_ = std::move(opened);  // Another thread may have been first.
  return on_disk_;
}

IoResult Directory::Seek(Thread& /*thread*/, std::int64_t offset, int whence) {
  if ((whence != SEEK_SET && whence != SEEK_CUR) || offset < 0) return -EINVAL;
  next_ = (whence == SEEK_CUR ? next_ : 0) + offset;
  return static_cast<IoResult>(next_);
}

IoResult Directory::ReadEntries(Thread& thread, std::span<char> buffer) {
  if (Stat().st_nlink == 0) return -ENOENT;
  if (next_ == 0) {
    const auto names = Overlay(thread).List(path());
    entries_.assign(names.begin(), names.end());
  }
  std::size_t used = 0;
  for (; next_ < entries_.size(); ++next_) {
    const auto& [name, found] = entries_[next_];
    const std::size_t size = (offsetof(dirent64, d_name) + name.size() + 8) / 8 * 8;
    if (size > buffer.size() - used) return used == 0 ? -EINVAL : static_cast<IoResult>(used);
    dirent64 entry = {.d_ino = found.number,
                      .d_off = static_cast<off_t>(next_ + 1),
                      .d_reclen = static_cast<std::uint16_t>(size),
                      .d_type = found.type};
    name.copy(entry.d_name, NAME_MAX);
    std::memcpy(&buffer[used], &entry, size);
    used += size;
  }
  return static_cast<IoResult>(used);
}

IoResult Directory::Sync(Thread& thread) {
  if (on_disk_ == nullptr && Overlay(thread).OnDisk(path_) == nullptr) return 0;
  const std::shared_ptr<DiskFile> file = Adopt(thread);
  return file != nullptr ? file->Sync(thread) : -EIO;
}

void AddFileCalls(CallTable& table) {
  table.Add(SYS_pread64,
            [](Thread& thread, int descriptor, void* bytes, std::size_t size, off_t offset) {
              const iovec part = {bytes, size};
              return ReadPartsAt(thread, descriptor, &part, 1, offset);
            });
  table.Add(SYS_pwrite64,
            [](Thread& thread, int descriptor, void* bytes, std::size_t size, off_t offset) {
              const iovec part = {bytes, size};
              return WritePartsAt(thread, descriptor, &part, 1, offset, 0);
            });
  table.Add(SYS_preadv, ReadPartsAt);
  table.Add(SYS_pwritev,
            [](Thread& thread, int descriptor, iovec* parts, std::size_t count, off_t offset) {
              return WritePartsAt(thread, descriptor, parts, count, offset, 0);
            });
  table.Add(SYS_preadv2, ReadWithFlags);
  table.Add(SYS_pwritev2, WriteWithFlags);
  table.Add(SYS_sendfile, SendFile);
  table.Add(SYS_copy_file_range, CopyFileRange);
  table.AddEach({SYS_fsync, SYS_fdatasync}, SyncDescriptor);
  table.Add(SYS_sync, SyncDisk);
  table.Add(SYS_syncfs, [](Thread& thread, int descriptor) {
    return Find(thread, descriptor) != nullptr ? SyncDisk(thread) : -EBADF;
  });
  table.Add(SYS_ftruncate, [](Thread& thread, int descriptor, off_t size) -> IoResult {
    if (!IsOpen(thread, descriptor)) return size < 0 ? -EINVAL : -EBADF;
    return With<DiskFile>(thread, descriptor, EINVAL,
                          [&](DiskFile& file) { return file.Truncate(thread, size); });
  });
  table.Add(SYS_fallocate, AllocateRange);
  table.Add(SYS_getdents64,
            [](Thread& thread, int descriptor, char* bytes, unsigned size) -> IoResult {
              if (!IsOpen(thread, descriptor)) return -EBADF;
              return With<Directory>(thread, descriptor, ENOTDIR, [&](Directory& it) {
                return it.ReadEntries(thread, {bytes, size});
              });
            });
  table.AddEach({SYS_fadvise64, SYS_readahead, SYS_sync_file_range}, TakeHint);
}

}  // namespace detsim::internal::posix
