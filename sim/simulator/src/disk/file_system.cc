// The part of a file system that processes see.

#include "detsim/internal/disk/file_system.h"

#include <algorithm>

#include "detsim/text.h"

namespace detsim::internal {

std::string DescribeAccess(const Access& access) {
  return Concat(access.action, " ", access.path,
                access.length == 0 ? "" : Concat(", ", access.length, " bytes at ", access.offset));
}

FileSystem::FileSystem() : root_(std::make_shared<Inode>()) {
  root_->number = inodes_;
  root_->directory = true;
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
    edit.directory->modified = author.time;
    if (edit.inode != nullptr) {
      edit.directory->entries[edit.name] = edit.inode;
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
  file->modified = change.author.time;
  change.number = ++changes_;
  change.file = file.get();
  if (file->unsynced.empty()) unsynced_files_[file->number] = file;
  file->unsynced.push_back(std::move(change));
  if (file->unsynced.size() > kMaxUnsynced) {
    SyncData(*file, file->unsynced[kMaxUnsynced / 2].number);
  }
}

void FileSystem::Create(Place& place, bool directory, const Author& author) {
  place.inode = std::make_shared<Inode>();
  place.inode->number = ++inodes_;
  place.inode->directory = directory;
  place.inode->path = place.path;
  place.inode->modified = author.time;
  if (directory) directories_.emplace_back(place.inode);
  ChangeNames({{{place.directory, std::string(place.name), place.inode}}},
              "creation of " + place.path, author);
}

IoResult FileSystem::Remove(const Place& place, bool directory, const Author& author) {
  if (place.inode == nullptr) return -ENOENT;
  if (place.inode->directory != directory) return directory ? -ENOTDIR : -EISDIR;
  if (place.directory == nullptr) return -EINVAL;
  if (!place.inode->entries.empty()) return -ENOTEMPTY;
  ChangeNames({{{place.directory, std::string(place.name), nullptr}}}, "removal of " + place.path,
              author);
  place.inode->named = false;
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
    to.inode->named = false;
    Release(*to.inode);
  }
  from.inode->path = to.path;
  ChangeNames({{{from.directory, std::string(from.name), nullptr},
                {to.directory, std::string(to.name), from.inode}}},
              Concat("renaming of ", from.path, " to ", to.path), author);
  return 0;
}

void FileSystem::Resize(Inode& file, std::uint64_t size) {
  used_ += size - file.data.size();
  file.data.resize(size);
}

IoResult FileSystem::Write(const InodePtr& file, std::uint64_t offset, std::string_view bytes,
                           const Author& author) {
  if (bytes.empty()) return 0;
  const std::uint64_t largest = file->data.size() + free_bytes();
  if (offset >= largest) return -ENOSPC;
  bytes = bytes.substr(0, largest - offset);
  const std::uint64_t end = offset + bytes.size();
  const bool extends = end > file->data.size();
  if (extends) Resize(*file, end);
  bytes.copy(file->data.data() + offset, bytes.size());
  const std::uint64_t first = offset / kSectorBytes * kSectorBytes;
  const std::uint64_t last = (end + kSectorBytes - 1) / kSectorBytes * kSectorBytes;
  ChangeData(file, {.type = Change::Type::kWrite,
                    .author = author,
                    .offset = offset,
                    .length = bytes.size(),
                    .extends = extends,
                    .image = file->data.substr(first, last - first)});
  return static_cast<IoResult>(bytes.size());
}

IoResult FileSystem::Truncate(const InodePtr& file, std::uint64_t size, const Author& author) {
  if (size == file->data.size()) return 0;
  if (size > file->data.size() + free_bytes()) return -ENOSPC;
  Resize(*file, size);
  ChangeData(file, {.type = Change::Type::kTruncate, .author = author, .offset = size});
  return 0;
}

void FileSystem::FlipBit(Inode& file, std::uint64_t offset, int bit) {
  for (std::string* const copy : {&file.data, &file.durable_data}) {
    if (offset < copy->size()) (*copy)[offset] = static_cast<char>((*copy)[offset] ^ 1 << bit);
  }
}

void FileSystem::Release(Inode& inode) {
  if (inode.named || inode.opens > 0) return;
  Resize(inode, 0);
  inode.data.shrink_to_fit();
}

}  // namespace detsim::internal
