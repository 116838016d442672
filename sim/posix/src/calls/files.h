// Open files and directories.

#ifndef DETSIM_POSIX_CALLS_FILES_H_
#define DETSIM_POSIX_CALLS_FILES_H_

#include <string>
#include <utility>
#include <vector>

#include "calls/descriptors.h"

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
  IoResult Seek(std::int64_t offset, int whence) override;

 protected:
  std::uint64_t position_ = 0;
};

// Open for reading only.
class HostFile final : public RegularFile {
 public:
  explicit HostFile(int descriptor) : descriptor_(descriptor) {}
  ~HostFile() override;

  int descriptor() const { return descriptor_; }

  IoResult ReadAt(Thread& thread, std::uint64_t offset, std::span<char> buffer) override;
  struct stat Stat() const override;

 private:
  const int descriptor_;
};

class DiskFile final : public RegularFile {
 public:
  DiskFile(SimDisk& disk, IoId id, std::string path)
      : disk_(disk), id_(id), path_(std::move(path)) {}
  ~DiskFile() override { disk_.Close(id_); }

  const Inode& inode() const { return *disk_.InodeOf(id_); }

  IoResult ReadAt(Thread& thread, std::uint64_t offset, std::span<char> buffer) override;
  IoResult WriteAt(Thread& thread, std::uint64_t offset, std::string_view bytes);
  IoResult Write(Thread& thread, std::string_view bytes) override;
  IoResult Truncate(Thread& thread, std::int64_t size);
  IoResult Sync(Thread& thread) { return disk_.Sync(id_, DiskCall(thread, path_)); }
  IoResult Lock(Thread& thread, int operation);
  struct stat Stat() const override;

 private:
  SimDisk& disk_;
  const IoId id_;
  const std::string path_;
};

// Known by its path, since it may be on the host now and on the disk later.
class Directory final : public Description {
 public:
  Directory(std::string path, const struct stat& info) : path_(std::move(path)), info_(info) {}

  const std::string& path() const { return path_; }

  IoResult Read(Thread& /*thread*/, std::span<char> /*buffer*/) override { return -EISDIR; }
  IoResult Seek(std::int64_t offset, int whence) override;
  struct stat Stat() const override { return info_; }
  IoResult ReadEntries(Thread& thread, std::span<char> buffer);
  IoResult Sync(Thread& thread);

 private:
  const std::string path_;
  const struct stat info_;
  std::vector<std::pair<std::string, unsigned char>> entries_;  // As of the first read.
  std::size_t next_ = 0;
};

// Brings the process's shared mappings of these bytes of the file up to date.
void RefreshMappings(Process& process, const Inode& file, std::uint64_t offset, std::uint64_t size);

}  // namespace detsim::internal::posix

#endif  // DETSIM_POSIX_CALLS_FILES_H_
