#include "real_disk.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

namespace detsim::internal {
namespace {

// Makes a system call on `path`, written relative to the root.
IoResult CallWithPath(std::string_view path, absl::FunctionRef<IoResult(const char*)> call) {
  if (path.find('\0') != std::string_view::npos) return -EINVAL;
  const std::size_t start = path.find_first_not_of('/');
  const std::string relative(start != path.npos ? path.substr(start) : path.empty() ? "" : ".");
  return SystemCall([&] { return call(relative.c_str()); });
}

FileInfo InfoOf(const struct stat& status) {
  const bool directory = S_ISDIR(status.st_mode);
  return {directory, directory ? 0 : static_cast<std::uint64_t>(status.st_size), status.st_ino,
          WallTime(std::chrono::seconds(status.st_mtim.tv_sec) + Duration(status.st_mtim.tv_nsec))};
}

}  // namespace

RealDisk::~RealDisk() { close(root_); }

IoResult RealDisk::Open(std::string_view path, int flags, const IoCall&) {
  return open_.Add(CallWithPath(
      path, [&](const char* name) { return openat(root_, name, flags | O_CLOEXEC, 0666); }));
}

IoResult RealDisk::Read(IoId file, std::uint64_t offset, std::span<char> buffer, const IoCall&) {
  std::size_t done = 0;
  IoResult count = 0;
  do {
    count = open_.Call(file, [&](int fd) {
      return pread(fd, buffer.data() + done, buffer.size() - done,
                   static_cast<off_t>(offset + done));
    });
    if (count < 0) return count;
    done += count;
  } while (count > 0 && done < buffer.size());
  return static_cast<IoResult>(done);
}

IoResult RealDisk::Write(IoId file, std::uint64_t offset, std::string_view bytes, const IoCall&) {
  return open_.Call(file, [&](int fd) {
    if (offset != kAtEnd) return pwrite(fd, bytes.data(), bytes.size(), static_cast<off_t>(offset));
    const iovec whole = {const_cast<char*>(bytes.data()), bytes.size()};
    return pwritev2(fd, &whole, 1, 0, RWF_APPEND);
  });
}

IoResult RealDisk::Truncate(IoId file, std::uint64_t size, const IoCall&) {
  // Linux gives EINVAL for a file that is not open for writing, where write gives EBADF.
  const IoResult flags = open_.Call(file, [](int fd) { return fcntl(fd, F_GETFL); });
  if (flags < 0 || (flags & O_ACCMODE) == O_RDONLY) return -EBADF;
  return open_.Call(file, [&](int fd) { return ftruncate(fd, static_cast<off_t>(size)); });
}

IoResult RealDisk::Sync(IoId file, const IoCall&) {
  return open_.Call(file, [](int fd) { return fsync(fd); });
}

IoResult RealDisk::Stat(IoId file, FileInfo& info, const IoCall&) {
  struct stat status{};
  const IoResult result = open_.Call(file, [&](int fd) { return fstat(fd, &status); });
  info = InfoOf(status);
  return result;
}

IoResult RealDisk::Lock(IoId file, int operation, const IoCall&) {
  return open_.Call(file, [&](int fd) { return flock(fd, operation | LOCK_NB); });
}

IoResult RealDisk::StatPath(std::string_view path, FileInfo& info, const IoCall&) {
  struct stat status{};
  const IoResult result =
      CallWithPath(path, [&](const char* name) { return fstatat(root_, name, &status, 0); });
  info = InfoOf(status);
  return result;
}

IoResult RealDisk::List(std::string_view path, std::vector<std::string>& sorted_names,
                        const IoCall&) {
  dirent** entries = nullptr;
  const IoResult count = CallWithPath(
      path, [&](const char* name) { return scandirat(root_, name, &entries, nullptr, nullptr); });
  if (count < 0) return count;
  for (dirent* const entry : std::span(entries, count)) {
    const std::string_view name = entry->d_name;
    if (name != "." && name != "..") sorted_names.emplace_back(name);
    std::free(entry);
  }
  std::free(static_cast<void*>(entries));
  std::ranges::sort(sorted_names);
  return 0;
}

IoResult RealDisk::CreateDirectory(std::string_view path, const IoCall&) {
  return CallWithPath(path, [&](const char* name) { return mkdirat(root_, name, 0777); });
}

IoResult RealDisk::Remove(std::string_view path, bool directory, const IoCall&) {
  return CallWithPath(
      path, [&](const char* name) { return unlinkat(root_, name, directory ? AT_REMOVEDIR : 0); });
}

IoResult RealDisk::Rename(std::string_view from, std::string_view to, const IoCall&) {
  IoResult result = 0;
  const IoResult bad_source = CallWithPath(from, [&](const char* source) {
    result =
        CallWithPath(to, [&](const char* name) { return renameat(root_, source, root_, name); });
    return 0;
  });
  return bad_source != 0 ? bad_source : result;
}

}  // namespace detsim::internal
