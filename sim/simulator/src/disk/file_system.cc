// The part of a file system that processes see.

#include "detsim/internal/disk/file_system.h"

#include <algorithm>
#include <ranges>

#include "detsim/text.h"

namespace detsim::internal {

std::string DescribeAccess(const Access& access) {
  return Concat(access.action, " ", access.path,
                access.length == 0 ? "" : Concat(", ", access.length, " bytes at ", access.offset));
}

FileSystem::FileSystem() : root_(std::make_shared<Inode>()) {
  root_->number = inodes_;
  root_->directory = true;
  root_->type = S_IFDIR;
  root_->permissions = 0755;
  root_->links = 1;
  root_->path = "/";
}

// After renames, a directory's old and new entries can own each other.
FileSystem::~FileSystem() {
  for (const std::weak_ptr<Inode>& weak : directories_) {
    if (const InodePtr directory = weak.lock()) {
      directory->entries.clear();
      directory->durable_entries.clear();
    }
  }
}

IoResult FileSystem::Resolve(std::string_view path, Place& place) const {
  constexpr std::size_t kLongestName = 255;
  constexpr std::size_t kLongestPath = 4095;
  if (path.empty()) return -ENOENT;
  if (path.size() > kLongestPath) return -ENAMETOOLONG;
  if (path.find('\0') != std::string_view::npos) return -EINVAL;
  const bool wants_directory = path.ends_with('/');
  std::vector<InodePtr> above;
  place = {.inode = root_};
  while (!path.empty()) {
    const std::string_view name = path.substr(0, path.find('/'));
    path.remove_prefix(std::min(path.size(), name.size() + 1));
    if (name.empty()) continue;
    if (place.inode == nullptr) return -ENOENT;
    if (!place.inode->directory) return -ENOTDIR;
    if (name.size() > kLongestName) return -ENAMETOOLONG;
    place.directory = nullptr;
    if (name == "." || (name == ".." && above.empty())) continue;
    if (name == "..") {
      place.inode = std::move(above.back());
      above.pop_back();
      place.path.erase(place.path.rfind('/'));
      continue;
    }
    place.directory = above.emplace_back(std::move(place.inode));
    place.name = name;
    (place.path += '/') += name;
    const auto found = place.directory->entries.find(name);
    place.inode = found != place.directory->entries.end() ? found->second : nullptr;
  }
  return wants_directory && place.inode != nullptr && !place.inode->directory ? -ENOTDIR : 0;
}

void FileSystem::ChangeNames(std::array<Change::Edit, 2> edits, std::string description,
                             const Author& author) {
  for (const Change::Edit& edit : edits) {
    if (edit.directory == nullptr) continue;
    edit.directory->modified = edit.directory->changed = author.time;
    if (edit.inode != nullptr) {
      edit.directory->entries[edit.name] = edit.inode;
      edit.inode->changed = author.time;
    } else {
      edit.directory->entries.erase(edit.name);
    }
  }
  unsynced_names_.push_back({.type = Change::Type::kNames,
                             .author = author,
                             .number = ++changes_,
                             .edits = std::move(edits),
                             .description = std::move(description)});
  if (unsynced_names_.size() > kMaxUnsynced) {
    SyncNames(nullptr, unsynced_names_[kMaxUnsynced / 2].number);
  }
}

void FileSystem::ChangeData(const InodePtr& file, Change change) {
  file->modified = file->changed = change.author.time;
  change.number = ++changes_;
  change.file = file.get();
  if (file->unsynced.empty()) unsynced_files_[file->number] = file;
  file->unsynced.push_back(std::move(change));
  if (file->unsynced.size() > kMaxUnsynced) {
    SyncData(*file, file->unsynced[kMaxUnsynced / 2].number);
  }
}

InodePtr FileSystem::CreateUnnamed(std::string path, const Author& author) {
  auto inode = std::make_shared<Inode>();
  inode->number = ++inodes_;
  inode->path = std::move(path);
  inode->modified = inode->accessed = inode->changed = author.time;
  return inode;
}

void FileSystem::Create(Place& place, bool directory, const Author& author) {
  const InodePtr inode = CreateUnnamed(place.path, author);
  if (directory) {
    inode->directory = true;
    inode->type = S_IFDIR;
    inode->permissions = 0755;
    directories_.emplace_back(inode);
  }
  Link(inode, place, author);
  place.inode = inode;
}

void FileSystem::Link(const InodePtr& file, const Place& place, const Author& author) {
  ++file->links;
  file->path = place.path;
  ChangeNames({{{place.directory, std::string(place.name), file}}}, "creation of " + place.path,
              author);
}

IoResult FileSystem::Remove(const Place& place, bool directory, const Author& author) {
  if (place.inode == nullptr) return -ENOENT;
  if (place.inode->directory != directory) return directory ? -ENOTDIR : -EISDIR;
  if (place.directory == nullptr) return -EINVAL;
  if (!place.inode->entries.empty()) return -ENOTEMPTY;
  ChangeNames({{{place.directory, std::string(place.name), nullptr}}}, "removal of " + place.path,
              author);
  --place.inode->links;
  Release(*place.inode);
  return 0;
}

IoResult FileSystem::Rename(const Place& from, const Place& to, const Author& author) {
  if (from.directory == nullptr || to.directory == nullptr) return -EBUSY;
  if (from.inode == nullptr) return -ENOENT;
  if (from.inode == to.inode) return 0;
  if (to.path.starts_with(from.path + "/")) return -EINVAL;
  if (from.path.starts_with(to.path + "/")) return -ENOTEMPTY;
  if (to.inode != nullptr) {
    if (to.inode->directory != from.inode->directory) {
      return to.inode->directory ? -EISDIR : -ENOTDIR;
    }
    if (!to.inode->entries.empty()) return -ENOTEMPTY;
    --to.inode->links;
    Release(*to.inode);
  }
  SetPath(*from.inode, to.path);
  ChangeNames({{{from.directory, std::string(from.name), nullptr},
                {to.directory, std::string(to.name), from.inode}}},
              Concat("renaming of ", from.path, " to ", to.path), author);
  return 0;
}

IoResult FileSystem::Exchange(const Place& one, const Place& other, const Author& author) {
  if (one.directory == nullptr || other.directory == nullptr) return -EBUSY;
  if (one.inode == nullptr || other.inode == nullptr) return -ENOENT;
  if (one.inode == other.inode) return 0;
  if (one.path.starts_with(other.path + "/") || other.path.starts_with(one.path + "/")) {
    return -EINVAL;
  }
  SetPath(*one.inode, other.path);
  SetPath(*other.inode, one.path);
  ChangeNames({{{one.directory, std::string(one.name), other.inode},
                {other.directory, std::string(other.name), one.inode}}},
              Concat("exchange of ", one.path, " and ", other.path), author);
  return 0;
}

void FileSystem::SetPath(Inode& inode, const std::string& path) {
  inode.path = path;
  for (const auto& [name, child] : inode.entries) SetPath(*child, Concat(path, "/", name));
}

std::uint64_t FileSystem::SpaceOf(const Inode& file, std::uint64_t size, std::uint64_t added) {
  if (!file.sparse) return size;
  return std::max(file.reserved, std::min(size, (file.data.blocks().size() + added) * kBlockBytes));
}

void FileSystem::Resize(Inode& file, std::uint64_t size) {
  used_ -= SpaceOf(file);
  if (size <= file.data.size()) file.reserved = std::min(file.reserved, size);
  file.data.Resize(size);
  used_ += SpaceOf(file);
  if (const auto cache = file.cache.lock()) cache->Resize(size);
}

IoResult FileSystem::Write(const InodePtr& file, std::uint64_t offset, std::string_view bytes,
                           const Author& author) {
  if (bytes.empty()) return 0;
  const auto fits = [&](std::uint64_t count) {
    const std::uint64_t added = file->sparse ? file->data.MissingBlocks(offset, count) : 0;
    return SpaceOf(*file, std::max(file->data.size(), offset + count), added) <=
           SpaceOf(*file) + free_bytes();
  };
  if (!fits(bytes.size())) {
    const auto counts = std::views::iota(std::size_t{1}, bytes.size() + 1);
    bytes = bytes.substr(0, *std::ranges::partition_point(counts, fits) - 1);
    if (bytes.empty()) return -ENOSPC;
  }
  Store(file, offset, bytes, author);
  if (const auto cache = file->cache.lock()) cache->Update(offset, bytes);
  return static_cast<IoResult>(bytes.size());
}

void FileSystem::Store(const InodePtr& file, std::uint64_t offset, std::string_view bytes,
                       const Author& author) {
  const std::uint64_t end = offset + bytes.size();
  const bool extends = end > file->data.size();
  used_ -= SpaceOf(*file);
  file->data.Write(offset, bytes);
  used_ += SpaceOf(*file);
  const std::uint64_t first = offset / kSectorBytes * kSectorBytes;
  const std::uint64_t last = (end + kSectorBytes - 1) / kSectorBytes * kSectorBytes;
  ChangeData(file, {.type = Change::Type::kWrite,
                    .author = author,
                    .offset = offset,
                    .length = bytes.size(),
                    .extends = extends,
                    .image = file->data.Copy(first, last - first)});
}

IoResult FileSystem::Truncate(const InodePtr& file, std::uint64_t size, const Author& author) {
  if (size == file->data.size()) {
    file->modified = file->changed = author.time;
    return 0;
  }
  if (SpaceOf(*file, size) > SpaceOf(*file) + free_bytes()) return -ENOSPC;
  Resize(*file, size);
  ChangeData(file, {.type = Change::Type::kTruncate, .author = author, .offset = size});
  return 0;
}

IoResult FileSystem::MakeSparse(Inode& file, std::uint64_t reserved) {
  if (reserved > SpaceOf(file) + free_bytes()) return -ENOSPC;
  used_ -= SpaceOf(file);
  file.sparse = true;
  file.reserved = std::max(file.reserved, reserved);
  used_ += SpaceOf(file);
  return 0;
}

void FileSystem::FlipBit(Inode& file, std::uint64_t offset, int bit) {
  for (SparseBytes* const copy : {&file.data, &file.durable_data}) {
    std::string byte = copy->Copy(offset, 1);
    if (!byte.empty()) byte[0] = static_cast<char>(byte[0] ^ 1 << bit);
    copy->Write(offset, byte);
  }
  if (const auto cache = file.cache.lock()) cache->Update(offset, file.data.Copy(offset, 1));
}

void FileSystem::Release(Inode& inode) {
  if (inode.links == 0 && inode.opens == 0) Resize(inode, 0);
}

}  // namespace detsim::internal
