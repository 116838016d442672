#include "calls/overlay.h"

#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>

#include "calls/descriptors.h"
#include "calls/fixed_files.h"
#include "calls/resolver.h"
#include "calls/system_files.h"

namespace detsim::internal::posix {
namespace {

constexpr Label kCopyLabel = "copy from the host";

}  // namespace

IoResult Overlay::Walk(std::string& path, std::string name, bool follows) const {
  constexpr int kMaxLinks = 40;
  if (name.size() >= PATH_MAX) return -ENAMETOOLONG;
  if (name.starts_with('/')) path = "/";
  int links = 0;
  while (!name.empty()) {
    const std::string part = name.substr(0, name.find('/'));
    const bool is_last = part.size() == name.size();
    name.erase(0, part.size() + 1);
    if (part.size() > NAME_MAX) return -ENAMETOOLONG;
    if ((part == "." || part == "..") && OnDisk(path) == nullptr && !OnHost(path)) return -ENOENT;
    path = NormalPath(path, part);
    const InodePtr inode = OnDisk(path);
    if (inode == nullptr || inode->directory || (is_last && !follows)) continue;
    if (inode->type != S_IFLNK) return is_last ? 0 : -ENOTDIR;
    if (++links > kMaxLinks) return -ELOOP;
    name = is_last ? inode->target : Concat(inode->target, "/", name);
    path = name.starts_with('/') ? "/" : ParentOf(path);
  }
  return 0;
}

InodePtr Overlay::OnDisk(std::string_view path) const {
  Place place;
  return disk_.files.Resolve(path, place) == 0 ? place.inode : nullptr;
}

std::optional<struct stat> Overlay::OnHost(const std::string& path) const {
  for (std::string above = path; above != "/"; above = ParentOf(above)) {
    if (hidden_.contains(above)) return std::nullopt;
  }
  struct stat info = {};
  if (const std::optional<std::string> contents = ResolverFile(thread_.node, path)) {
    info = Description::StatOfType(S_IFREG, HashName(path));
    info.st_size = std::ssize(*contents);
  } else if ((IsSystemPath(path) ? StatSystemPath(thread_, path, &info)
                                 : stat(path.c_str(), &info)) != 0) {
    return std::nullopt;
  }
  info.st_atim = info.st_mtim;  // An earlier run may have read it.
  return info;
}

int Overlay::OpenOnHost(const std::string& path) const {
  if (IsSystemPath(path)) return OpenSystemFile(thread_, path);
  const std::optional<std::string> contents = ResolverFile(thread_.node, path);
  return contents ? OpenText(*contents) : open(path.c_str(), O_RDONLY | O_CLOEXEC);
}

IoResult Overlay::Adopt(const std::string& path, bool with_contents) {
  if (OnDisk(path) != nullptr) return 0;
  if (const IoResult result = Adopt(ParentOf(path)); result < 0) return result;
  const std::optional<struct stat> host = OnHost(path);
  if (!host) return 0;
  if (!S_ISDIR(host->st_mode) && !S_ISREG(host->st_mode)) return -EPERM;
  const IoResult result = S_ISDIR(host->st_mode) ? disk_.test.CreateDirectory(path, {kCopyLabel})
                                                 : CopyFile(path, with_contents);
  if (result == 0) OnDisk(path)->permissions = host->st_mode & ALLPERMS;
  return result;
}

IoResult Overlay::CopyFile(const std::string& path, bool with_contents) {
  const int source = with_contents ? OpenOnHost(path) : -1;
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

std::map<std::string, Overlay::Entry> Overlay::List(const std::string& path) const {
  std::map<std::string, Entry> names;
  const auto add = [&](const std::string& name, const Inode& inode) {
    names[name] = {static_cast<unsigned char>(IFTODT(inode.type)), inode.number};
  };
  if (const InodePtr directory = OnDisk(path)) {
    add(".", *directory);
    add("..", *OnDisk(ParentOf(path)));
    for (const auto& [name, inode] : directory->entries) add(name, *inode);
  }
  if (IsSystemPath(path)) {
    for (const auto& [name, type] : ListSystemDirectory(thread_, path)) {
      names.emplace(name, Entry{type, HashName(NormalPath(path, name)) >> 32});
    }
    return names;
  }
  DIR* const host = OnHost(path) ? opendir(path.c_str()) : nullptr;
  if (host == nullptr) return names;
  while (const dirent* entry = readdir(host)) {
    if (!hidden_.contains(NormalPath(path, entry->d_name))) {
      names.emplace(entry->d_name, Entry{entry->d_type, entry->d_ino});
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

struct stat StatOf(const Inode& inode) {
  constexpr dev_t kSimulatedDevice = 0xde75;
  struct stat info = Description::StatOfType(inode.type, inode.number);
  info.st_dev = kSimulatedDevice;
  info.st_mode = inode.type | inode.permissions;
  info.st_nlink = inode.links;
  if (inode.directory && inode.links > 0) {
    info.st_nlink = 2 + std::ranges::count_if(inode.entries, [](const auto& entry) {
                      return entry.second->directory;
                    });
  }
  info.st_size = static_cast<off_t>(inode.data.size() + inode.target.size());
  const std::uint64_t space = std::max(inode.reserved, inode.data.blocks().size() * kBlockBytes);
  info.st_blocks = static_cast<blkcnt_t>((space + kSectorBytes - 1) / kSectorBytes);
  info.st_atim = ToTimespec(inode.accessed.time_since_epoch());
  info.st_mtim = ToTimespec(inode.modified.time_since_epoch());
  info.st_ctim = ToTimespec(inode.changed.time_since_epoch());
  return info;
}

}  // namespace detsim::internal::posix
