#ifndef DETSIM_INTERNAL_DISK_FILE_SYSTEM_H_
#define DETSIM_INTERNAL_DISK_FILE_SYSTEM_H_

#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "detsim/internal/decider.h"
#include "detsim/internal/disk/sparse_bytes.h"
#include "detsim/internal/io.h"
#include "detsim/node.h"

namespace detsim::internal {

// The unit that a disk writes atomically.
inline constexpr std::uint64_t kSectorBytes = 512;

struct Inode;
using InodePtr = std::shared_ptr<Inode>;

// The call that made a change.
struct Author {
  std::uint64_t key = 0;
  std::uint64_t role = 0;
  Label label = "";
  Location where;
  WallTime time;
};

// A call on a disk, as far as its faults and its description need to know.
struct Access {
  const char* action;  // Is followed by the path: "read of".
  std::string_view path;
  std::uint64_t offset = 0;
  std::uint64_t length = 0;
};

// "write to /wal, 24 bytes at 512".
std::string DescribeAccess(const Access& access);

// A change that is visible but not yet durable.
struct Change {
  enum class Type { kWrite, kTruncate, kNames };

  // Gives `name` to `inode`, or takes it away if that is null.
  struct Edit {
    InodePtr directory;  // Null if the edit is unused.
    std::string name;
    InodePtr inode;
  };

  std::uint64_t sectors() const { return (image.size() + kSectorBytes - 1) / kSectorBytes; }

  Type type;
  Author author;
  std::uint64_t number = 0;  // In the order of making, over the whole disk.

  Inode* file = nullptr;     // Null for a change of names.
  std::uint64_t offset = 0;  // Or the size, after a truncation.
  std::uint64_t length = 0;
  bool extends = false;
  // The sectors that a write touched, as it left them. So a write that survives brings along the
  // earlier ones to the same sectors, as on a real disk.
  std::string image;

  std::array<Edit, 2> edits;
  std::string description;  // Of a change of names: "creation of /wal".
};

// The faults by which a power loss can undo `change`.
KindSet LossesOf(const Change& change);
std::string DescribeLoss(std::string_view node, const Change& change, const Outcome& outcome);

// The memory behind a file's mappings, to which a process can store without a call. The disk finds
// the stores when it next needs the file's contents, and takes each changed page as a write.
class PageCache {
 public:
  using Visitor = absl::FunctionRef<void(std::uint64_t offset, std::string_view page)>;

  virtual ~PageCache() = default;

  // Both tell of a change to the file that was made by a call.
  virtual void Update(std::uint64_t offset, std::string_view bytes) = 0;
  virtual void Resize(std::uint64_t size) = 0;
  // Visits each page from `begin` to `end` that may have been stored to.
  virtual void ForEachPage(std::uint64_t begin, std::uint64_t end, Visitor visit) = 0;

  Author author;             // The call that first mapped the file.
  std::uint32_t stores = 0;  // Counts the changed pages found.
};

// A file or a directory, both as processes see it and as the platter holds it.
struct Inode {
  using Entries = std::map<std::string, InodePtr, std::less<>>;

  FileInfo Info() const { return {directory, data.size(), number, modified}; }

  std::uint64_t number = 0;
  bool directory = false;
  std::string path;  // For the reader.
  WallTime modified;
  int links = 0;
  int opens = 0;
  int shared_locks = 0;
  bool exclusive_lock = false;

  // What only the POSIX layer reads. Changes to these are durable at once.
  mode_t type = S_IFREG;
  mode_t permissions = 0644;
  std::string target;  // Of a symbolic link.
  WallTime accessed;
  WallTime changed;

  SparseBytes data;
  SparseBytes durable_data;
  std::vector<Change> unsynced;
  bool sparse = false;         // Its holes take none of the disk's capacity,
  std::uint64_t reserved = 0;  // but it takes at least this much.
  std::weak_ptr<PageCache> cache;

  Entries entries;
  Entries durable_entries;
};

// Where a path leads.
struct Place {
  InodePtr directory;  // Null if the path ends in no name of its own, as "/" and "a/.." do.
  std::string_view name;
  InodePtr inode;  // Null if there is nothing of that name.
  std::string path;
};

// One node's files, with no notion of time, tasks or faults. Results are as in DiskBackend.
class FileSystem {
 public:
  FileSystem();
  FileSystem(const FileSystem&) = delete;
  FileSystem& operator=(const FileSystem&) = delete;
  ~FileSystem();

  DiskOptions options;

  // ---- What processes see: file_system.cc

  IoResult Resolve(std::string_view path, Place& place) const;
  // Fills in `place.inode`, which must be null.
  void Create(Place& place, bool directory, const Author& author);
  // A file that no directory holds. `path` is for the reader.
  InodePtr CreateUnnamed(std::string path, const Author& author);
  // Gives the file one more name. `place.inode` must be null.
  void Link(const InodePtr& file, const Place& place, const Author& author);
  IoResult Remove(const Place& place, bool directory, const Author& author);
  IoResult Rename(const Place& from, const Place& to, const Author& author);
  IoResult Exchange(const Place& one, const Place& other, const Author& author);

  // Writes as much as there is room for.
  IoResult Write(const InodePtr& file, std::uint64_t offset, std::string_view bytes,
                 const Author& author);
  // A write of bytes that the file's cache already holds, for which there is always room.
  void Store(const InodePtr& file, std::uint64_t offset, std::string_view bytes,
             const Author& author);
  IoResult Truncate(const InodePtr& file, std::uint64_t size, const Author& author);
  // From now on the file's holes are free, beyond its first `reserved` bytes.
  IoResult MakeSparse(Inode& file, std::uint64_t reserved);
  static void FlipBit(Inode& file, std::uint64_t offset, int bit);

  // Frees the space of a file that is neither named nor open.
  void Release(Inode& inode);
  std::uint64_t free_bytes() const { return options.capacity - std::min(used_, options.capacity); }

  // ---- What survives: durability.cc

  // The number of the latest change.
  std::uint64_t changes() const { return changes_; }

  // Makes the inode's changes up to number `last` durable.
  void Sync(Inode& inode, std::uint64_t last);
  void SyncAll(std::uint64_t last);
  // As Linux does after a failed sync: they stay visible, but will never be written.
  void ForgetWrites(Inode& file, std::uint64_t last);

  // `fate` gives each unsynced change, oldest first, a plain, kLostChange or kTornWrite outcome.
  void LosePower(absl::FunctionRef<Outcome(const Change&)> fate);

 private:
  // Past this many changes to one file, or to names, the older half is written back.
  static constexpr std::size_t kMaxUnsynced = 4096;

  // How much of the capacity the file would take with this size, and this many more blocks.
  static std::uint64_t SpaceOf(const Inode& file, std::uint64_t size, std::uint64_t added = 0);
  static std::uint64_t SpaceOf(const Inode& file) { return SpaceOf(file, file.data.size()); }
  void Resize(Inode& file, std::uint64_t size);
  void ChangeNames(std::array<Change::Edit, 2> edits, std::string description,
                   const Author& author);
  void ChangeData(const InodePtr& file, Change change);
  void SyncData(Inode& file, std::uint64_t last);
  // Those in `directory`, or all if it is null.
  void SyncNames(const Inode* directory, std::uint64_t last);
  void Remount(Inode& inode, std::set<const Inode*>& seen);
  static void SetPath(Inode& inode, const std::string& path);

  InodePtr root_;
  std::uint64_t inodes_ = 1;
  std::uint64_t changes_ = 0;
  std::uint64_t used_ = 0;
  std::vector<Change> unsynced_names_;
  std::map<std::uint64_t, std::weak_ptr<Inode>> unsynced_files_;
  std::vector<std::weak_ptr<Inode>> directories_;
};

}  // namespace detsim::internal

#endif  // DETSIM_INTERNAL_DISK_FILE_SYSTEM_H_
