// Files and directories, from Env::disk.
//
// A change is visible at once and survives the death of the process. It survives a power loss only
// once it is synced: a file's contents by File::Sync, and its name by Disk::SyncDirectory.
//
// Calls block, but are not interruptible. They fail with NOT_FOUND, ALREADY_EXISTS,
// RESOURCE_EXHAUSTED (the disk is full), DATA_LOSS (an I/O error) or FAILED_PRECONDITION (a file
// for a directory or the reverse, a directory that is not empty, a closed or read-only File).

#ifndef DETSIM_DISK_H_
#define DETSIM_DISK_H_

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "detsim/internal/descriptor.h"
#include "detsim/label.h"
#include "detsim/time.h"

namespace detsim {

// All but kRead allow both reading and writing.
enum class OpenMode {
  kRead,       // The file must exist.
  kWrite,      // The file must exist.
  kCreate,     // Creates it if it is missing.
  kCreateNew,  // It must not exist.
  kTruncate,   // Creates or empties it.
};

enum class LockMode { kShared, kExclusive };

struct FileInfo {
  bool is_directory = false;
  std::uint64_t size = 0;   // 0 for a directory.
  std::uint64_t inode = 0;  // Fixed for as long as the file exists, whatever its name.
  WallTime modified;
};

// An open file. It stays usable if its name is changed or removed. Several tasks may use it at
// once. Destroying it closes it.
class File {
 public:
  File() = default;

  // Returns how many bytes it read, which is less than the buffer's size only at the file's end.
  absl::StatusOr<std::size_t> ReadAt(std::uint64_t offset, std::span<char> buffer,
                                     const Label& label = "read file",
                                     Location where = Location::current());
  absl::StatusOr<std::string> ReadAll(const Label& label = "read file",
                                      Location where = Location::current());

  // A gap before `offset` reads as zeros. After an error, any prefix may have been written.
  absl::Status WriteAt(std::uint64_t offset, std::string_view bytes,
                       const Label& label = "write file", Location where = Location::current());
  absl::Status Append(std::string_view bytes, const Label& label = "append",
                      Location where = Location::current());

  // Cuts the file, or extends it with zeros.
  absl::Status Truncate(std::uint64_t size, const Label& label = "truncate",
                        Location where = Location::current());

  // Makes the file's size and contents durable, as they were when the call began. If it fails, the
  // writes since the last sync may never become durable, even if a later sync succeeds.
  absl::Status Sync(const Label& label = "sync", Location where = Location::current());

  absl::StatusOr<FileInfo> Stat(Location where = Location::current());

  // Takes an advisory lock, as flock does, in place of any that this File holds. Fails with
  // UNAVAILABLE if another File's lock conflicts. Closing or the process's death releases it.
  absl::Status TryLock(LockMode mode = LockMode::kExclusive, Location where = Location::current());
  absl::Status Unlock(Location where = Location::current());

  // Does not sync.
  void Close() { descriptor_.Close(); }

 private:
  friend class Disk;

  internal::Descriptor descriptor_;
  std::string path_;
};

// A node's file system. Cheap to copy, and valid as long as its Env. Every path starts at its root,
// with or without a leading slash.
class Disk {
 public:
  // For detsim's own back ends.
  explicit Disk(internal::DiskBackend& backend) : backend_(&backend) {}

  absl::StatusOr<File> Open(std::string_view path, OpenMode mode, const Label& label = "open",
                            Location where = Location::current()) const;

  // Opens the file, reads it and closes it.
  absl::StatusOr<std::string> ReadFile(std::string_view path, const Label& label = "read file",
                                       Location where = Location::current()) const;
  // Opens the file, replaces its contents and closes it. Does not sync.
  absl::Status WriteFile(std::string_view path, std::string_view bytes,
                         const Label& label = "write file",
                         Location where = Location::current()) const;

  absl::StatusOr<FileInfo> Stat(std::string_view path, Location where = Location::current()) const;

  // The names in a directory, sorted, without "." and "..".
  absl::StatusOr<std::vector<std::string>> List(std::string_view path,
                                                Location where = Location::current()) const;

  // Its parent must exist.
  absl::Status CreateDirectory(std::string_view path, const Label& label = "create directory",
                               Location where = Location::current()) const;

  // Removes a file or an empty directory.
  absl::Status Remove(std::string_view path, const Label& label = "remove",
                      Location where = Location::current()) const;

  // Replaces `to` if it exists. Atomic even across a power loss, but for the names only: sync the
  // file's contents first.
  absl::Status Rename(std::string_view from, std::string_view to, const Label& label = "rename",
                      Location where = Location::current()) const;

  // Makes the creations, removals and renames in this directory durable.
  absl::Status SyncDirectory(std::string_view path, const Label& label = "sync directory",
                             Location where = Location::current()) const;

 private:
  internal::DiskBackend* backend_;
};

}  // namespace detsim

#endif  // DETSIM_DISK_H_
