#include "calls/overlay.h"

#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

#include <cerrno>

#include "calls/descriptors.h"

namespace detsim::internal::posix {
namespace {

constexpr Label kCopyLabel = "copy from the host";

}  // namespace

InodePtr Overlay::OnDisk(std::string_view path) const {
  Place place;
  return disk_.files.Resolve(path, place) == 0 ? place.inode : nullptr;
}

std::optional<struct stat> Overlay::OnHost(const std::string& path) const {
  for (std::string above = path; above != "/"; above = ParentOf(above)) {
    if (hidden_.contains(above)) return std::nullopt;
  }
  struct stat info = {};
  if (stat(path.c_str(), &info) != 0) return std::nullopt;
  return info;
}

IoResult Overlay::Adopt(const std::string& path, bool with_contents) {
  if (OnDisk(path) != nullptr) return 0;
  if (const IoResult result = Adopt(ParentOf(path)); result < 0) return result;
  const std::optional<struct stat> host = OnHost(path);
  if (!host) return 0;
  if (S_ISDIR(host->st_mode)) return disk_.test.CreateDirectory(path, {kCopyLabel});
  return S_ISREG(host->st_mode) ? CopyFile(path, with_contents) : -EPERM;
}

IoResult Overlay::CopyFile(const std::string& path, bool with_contents) {
  const int source = with_contents ? open(path.c_str(), O_RDONLY | O_CLOEXEC) : -1;
  if (with_contents && source < 0) return -errno;
  const IoResult copy = disk_.test.Open(path, O_WRONLY | O_CREAT, {kCopyLabel});
  IoResult result = copy;
  for (std::string block(std::size_t{1} << 16, '\0'); with_contents && result > 0;) {
    const ssize_t got = read(source, block.data(), block.size());
    if (got <= 0) break;
    result = disk_.test.Write(copy, kAtEnd, std::string_view(block).substr(0, got), {kCopyLabel});
    if (result >= 0 && result < got) result = -ENOSPC;
  }
  if (with_contents) close(source);
  disk_.test.Close(copy);
  if (result < 0) {
    disk_.test.Remove(path, /*directory=*/false, {kCopyLabel});
    return result;
  }
  Hide(path);
  return 0;
}

std::map<std::string, unsigned char> Overlay::List(const std::string& path) const {
  std::map<std::string, unsigned char> names = {{".", DT_DIR}, {"..", DT_DIR}};
  if (const InodePtr directory = OnDisk(path)) {
    for (const auto& [name, inode] : directory->entries) {
      names[name] = inode->directory ? DT_DIR : DT_REG;
    }
  }
  DIR* const host = OnHost(path) ? opendir(path.c_str()) : nullptr;
  if (host == nullptr) return names;
  while (const dirent* entry = readdir(host)) {
    if (!hidden_.contains(NormalPath(path, entry->d_name))) {
      names.emplace(entry->d_name, entry->d_type);
    }
  }
  closedir(host);
  return names;
}

std::string NormalPath(std::string_view directory, std::string_view path) {
  std::string normal(path.starts_with('/') ? "/" : directory);
  while (!path.empty()) {
    const std::string_view name = path.substr(0, path.find('/'));
    path.remove_prefix(std::min(path.size(), name.size() + 1));
    if (name == "..") {
      normal = ParentOf(normal);
    } else if (!name.empty() && name != ".") {
      (normal += normal == "/" ? "" : "/") += name;
    }
  }
  return normal;
}

std::string ParentOf(const std::string& path) {
  return path.substr(0, std::max<std::size_t>(path.rfind('/'), 1));
}

struct stat StatOf(const FileInfo& info) {
  constexpr dev_t kSimulatedDevice = 0xde75;
  struct stat converted = Description::StatOfType(info.is_directory ? S_IFDIR : S_IFREG);
  converted.st_dev = kSimulatedDevice;
  converted.st_ino = info.inode;
  converted.st_size = static_cast<off_t>(info.size);
  converted.st_blocks = static_cast<blkcnt_t>((info.size + kSectorBytes - 1) / kSectorBytes);
  converted.st_atim = converted.st_ctim = converted.st_mtim =
      ToTimespec(info.modified.time_since_epoch());
  return converted;
}

}  // namespace detsim::internal::posix
