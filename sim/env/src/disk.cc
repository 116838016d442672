#include "detsim/disk.h"

#include <fcntl.h>
#include <sys/file.h>

#include "detsim/internal/io.h"
#include "detsim/status_macros.h"
#include "detsim/text.h"

namespace detsim {
namespace {

using internal::CallOn;
using internal::DiskBackend;
using internal::IoCall;
using internal::IoResult;

absl::Status DiskStatus(IoResult result, std::string_view verb, std::string_view path) {
  return result < 0 ? internal::IoError(result, Concat(verb, " '", path, "'")) : absl::OkStatus();
}

int FlagsOf(OpenMode mode) {
  switch (mode) {
    case OpenMode::kWrite:
      return O_RDWR;
    case OpenMode::kCreate:
      return O_RDWR | O_CREAT;
    case OpenMode::kCreateNew:
      return O_RDWR | O_CREAT | O_EXCL;
    case OpenMode::kTruncate:
      return O_RDWR | O_CREAT | O_TRUNC;
    default:
      return O_RDONLY;
  }
}

IoResult WriteWhole(const internal::Descriptor& file, std::uint64_t offset, std::string_view bytes,
                    const IoCall& call) {
  do {
    const IoResult count = CallOn(file, &DiskBackend::Write, offset, bytes, call);
    if (count < 0) return count;
    bytes.remove_prefix(count);
    if (offset != internal::kAtEnd) offset += count;
  } while (!bytes.empty());
  return 0;
}

}  // namespace

absl::StatusOr<std::size_t> File::ReadAt(std::uint64_t offset, std::span<char> buffer,
                                         const Label& label, Location where) {
  const IoResult count =
      CallOn(descriptor_, &DiskBackend::Read, offset, buffer, IoCall{label, where});
  DETSIM_RETURN_IF_ERROR(DiskStatus(count, "read", path_));
  return static_cast<std::size_t>(count);
}

absl::StatusOr<std::string> File::ReadAll(const Label& label, Location where) {
  std::string bytes;
  for (std::size_t room = 4096;; room *= 4) {
    const std::size_t had = bytes.size();
    bytes.resize(room);
    DETSIM_ASSIGN_OR_RETURN(const std::size_t count,
                            ReadAt(had, std::span(bytes).subspan(had), label, where));
    bytes.resize(had + count);
    if (bytes.size() < room) return bytes;
  }
}

absl::Status File::WriteAt(std::uint64_t offset, std::string_view bytes, const Label& label,
                           Location where) {
  if (offset == internal::kAtEnd) return DiskStatus(-EINVAL, "write", path_);
  return DiskStatus(WriteWhole(descriptor_, offset, bytes, {label, where}), "write", path_);
}

absl::Status File::Append(std::string_view bytes, const Label& label, Location where) {
  return DiskStatus(WriteWhole(descriptor_, internal::kAtEnd, bytes, {label, where}), "append to",
                    path_);
}

absl::Status File::Truncate(std::uint64_t size, const Label& label, Location where) {
  return DiskStatus(CallOn(descriptor_, &DiskBackend::Truncate, size, IoCall{label, where}),
                    "truncate", path_);
}

absl::Status File::Sync(const Label& label, Location where) {
  return DiskStatus(CallOn(descriptor_, &DiskBackend::Sync, IoCall{label, where}), "sync", path_);
}

absl::StatusOr<FileInfo> File::Stat(Location where) {
  FileInfo info;
  DETSIM_RETURN_IF_ERROR(DiskStatus(
      CallOn(descriptor_, &DiskBackend::Stat, info, IoCall{"stat", where}), "stat", path_));
  return info;
}

absl::Status File::TryLock(LockMode mode, Location where) {
  const IoResult result =
      CallOn(descriptor_, &DiskBackend::Lock, mode == LockMode::kShared ? LOCK_SH : LOCK_EX,
             IoCall{"lock file", where});
  if (result == -EAGAIN) return absl::UnavailableError(Concat("'", path_, "' is locked"));
  return DiskStatus(result, "lock", path_);
}

absl::Status File::Unlock(Location where) {
  return DiskStatus(CallOn(descriptor_, &DiskBackend::Lock, LOCK_UN, IoCall{"unlock file", where}),
                    "unlock", path_);
}

absl::StatusOr<File> Disk::Open(std::string_view path, OpenMode mode, const Label& label,
                                Location where) const {
  const IoResult id = backend_->Open(path, FlagsOf(mode), {label, where});
  DETSIM_RETURN_IF_ERROR(DiskStatus(id, "open", path));
  File file;
  file.descriptor_ = {*backend_, id};
  file.path_ = path;
  return file;
}

absl::StatusOr<std::string> Disk::ReadFile(std::string_view path, const Label& label,
                                           Location where) const {
  DETSIM_ASSIGN_OR_RETURN(File file, Open(path, OpenMode::kRead, label, where));
  return file.ReadAll(label, where);
}

absl::Status Disk::WriteFile(std::string_view path, std::string_view bytes, const Label& label,
                             Location where) const {
  DETSIM_ASSIGN_OR_RETURN(File file, Open(path, OpenMode::kTruncate, label, where));
  return file.WriteAt(0, bytes, label, where);
}

absl::StatusOr<FileInfo> Disk::Stat(std::string_view path, Location where) const {
  FileInfo info;
  DETSIM_RETURN_IF_ERROR(DiskStatus(backend_->StatPath(path, info, {"stat", where}), "stat", path));
  return info;
}

absl::StatusOr<std::vector<std::string>> Disk::List(std::string_view path, Location where) const {
  std::vector<std::string> names;
  DETSIM_RETURN_IF_ERROR(DiskStatus(backend_->List(path, names, {"list", where}), "list", path));
  return names;
}

absl::Status Disk::CreateDirectory(std::string_view path, const Label& label,
                                   Location where) const {
  return DiskStatus(backend_->CreateDirectory(path, {label, where}), "create", path);
}

absl::Status Disk::Remove(std::string_view path, const Label& label, Location where) const {
  IoResult result = backend_->Remove(path, /*directory=*/false, {label, where});
  if (result == -EISDIR) result = backend_->Remove(path, /*directory=*/true, {label, where});
  return DiskStatus(result, "remove", path);
}

absl::Status Disk::Rename(std::string_view from, std::string_view to, const Label& label,
                          Location where) const {
  return DiskStatus(backend_->Rename(from, to, {label, where}), Concat("rename '", from, "' to"),
                    to);
}

absl::Status Disk::SyncDirectory(std::string_view path, const Label& label, Location where) const {
  const IoResult id = backend_->Open(path, O_RDONLY | O_DIRECTORY, {label, where});
  DETSIM_RETURN_IF_ERROR(DiskStatus(id, "sync", path));
  const internal::Descriptor directory(*backend_, id);
  return DiskStatus(backend_->Sync(id, {label, where}), "sync", path);
}

}  // namespace detsim
