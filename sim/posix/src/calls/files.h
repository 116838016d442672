// Open files and directories.

#ifndef DETSIM_POSIX_CALLS_FILES_H_
#define DETSIM_POSIX_CALLS_FILES_H_

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "calls/descriptors.h"
#include "calls/overlay.h"

namespace detsim::internal::posix {

// A call on a node's disk. Its label is the system call and the file's name without its digits, so
// that a search spreads its faults over kinds of file.
class DiskCall {
 public:
  DiskCall(Thread& thread, std::string_view path);

  // NOLINTNEXTLINE(google-explicit-constructor)
  operator IoCall() const { return {label_, where_}; }

 private:
  Label label_ = "";
  Location where_;
};

class RegularFile : public Description {
 public:
  virtual IoResult ReadAt(Thread& thread, std::uint64_t offset, std::span<char> buffer) = 0;

  IoResult Read(Thread& thread, std::span<char> buffer) override;
  IoResult Seek(Thread& thread, std::int64_t offset, int whence) override;
  Polled Poll() override;
  bool SupportsEpoll() const override { return false; }

  std::uint64_t position() const { return position_; }
  // POSIX makes a transfer and its move of the position one act, so other threads wait for `work`.
  IoResult WithPosition(Thread& thread, absl::FunctionRef<IoResult(std::uint64_t&)> work);

 protected:
  // For SEEK_DATA and SEEK_HOLE, from an offset before the end.
  virtual std::uint64_t NextExtent(std::uint64_t offset, int whence) const;

 private:
  std::uint64_t position_ = 0;
  bool position_is_locked_ = false;
  WaitList awaiting_position_;
};

// Open for reading only.
class HostFile final : public RegularFile {
 public:
  HostFile(int descriptor, const struct stat& info) : descriptor_(descriptor), info_(info) {}
  ~HostFile() override;

  int descriptor() const { return descriptor_; }

  IoResult ReadAt(Thread& thread, std::uint64_t offset, std::span<char> buffer) override;
  struct stat Stat() const override { return info_; }

 private:
  const int descriptor_;
  const struct stat info_;
};

class DiskFile final : public RegularFile {
 public:
  DiskFile(NodeDisk& disk, IoId id, std::string path);
  ~DiskFile() override { disk_.Close(id_); }

  IoId id() const { return id_; }
  const InodePtr& inode() const { return inode_; }
  DiskCall CallBy(Thread& thread) const { return {thread, path_}; }

  IoResult ReadAt(Thread& thread, std::uint64_t offset, std::span<char> buffer) override;
  // `how` holds RWF_ flags.
  IoResult WriteAt(Thread& thread, std::uint64_t offset, std::string_view bytes, int how = 0);
  IoResult WriteAtPosition(Thread& thread, std::string_view bytes, int how);
  IoResult Write(Thread& thread, std::string_view bytes) override {
    return WriteAtPosition(thread, bytes, 0);
  }
  // As WriteAt, from any task, with no limit on the size and no short write.
  IoResult WriteWhole(std::uint64_t offset, std::string_view bytes, int how, const IoCall& call);

  IoResult Truncate(Thread& thread, std::int64_t size);
  IoResult Allocate(Thread& thread, int mode, std::int64_t offset, std::int64_t size);
  IoResult Sync(Thread& thread) { return disk_.Sync(id_, CallBy(thread)); }
  IoResult TryLock(Thread& thread, int operation) {
    return disk_.Lock(id_, operation, CallBy(thread));
  }
  struct stat Stat() const override { return StatOf(*inode_); }

  std::shared_ptr<PageCache> cache;  // Once it has been mapped.

 private:
  bool Appends(int how) const { return (flags & O_APPEND) != 0 || (how & RWF_APPEND) != 0; }
  std::uint64_t NextExtent(std::uint64_t offset, int whence) const override;

  SimDisk& disk_;
  FileSystem& files_;
  const IoId id_;
  const InodePtr inode_;
  const std::string path_;
};

// It may be the host's now, and on the disk later.
class Directory final : public Description {
 public:
  Directory(std::string path, const struct stat& info) : path_(std::move(path)), info_(info) {}
  explicit Directory(std::shared_ptr<DiskFile> on_disk) : on_disk_(std::move(on_disk)) {}

  const std::string& path() const { return on_disk_ != nullptr ? on_disk_->inode()->path : path_; }
  // Brings it to the disk if it must. Null on failure.
  std::shared_ptr<DiskFile> Adopt(Thread& thread);

  IoResult Read(Thread& /*thread*/, std::span<char> /*buffer*/) override { return -EISDIR; }
  IoResult Seek(Thread& thread, std::int64_t offset, int whence) override;
  bool SupportsEpoll() const override { return false; }
  struct stat Stat() const override { return on_disk_ != nullptr ? on_disk_->Stat() : info_; }
  IoResult ReadEntries(Thread& thread, std::span<char> buffer);
  IoResult Sync(Thread& thread);

 private:
  const std::string path_;
  const struct stat info_ = {};
  std::shared_ptr<DiskFile> on_disk_;
  std::vector<std::pair<std::string, Overlay::Entry>> entries_;  // As of the first read.
  std::size_t next_ = 0;
};

// The flags that preadv2, pwritev2 and io_submit take.
inline constexpr int kTransferFlags = RWF_HIPRI | RWF_DSYNC | RWF_SYNC | RWF_NOWAIT | RWF_APPEND;

}  // namespace detsim::internal::posix

#endif  // DETSIM_POSIX_CALLS_FILES_H_
