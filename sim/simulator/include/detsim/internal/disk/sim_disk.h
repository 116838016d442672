#ifndef DETSIM_INTERNAL_DISK_SIM_DISK_H_
#define DETSIM_INTERNAL_DISK_SIM_DISK_H_

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "detsim/internal/disk/file_system.h"
#include "detsim/internal/faults/injector.h"
#include "detsim/internal/io.h"

namespace detsim::internal {

// A way into a node's FileSystem. For the node's process, each call takes time and a step, and may
// meet a fault. For the test, none does, and every change is durable at once.
class SimDisk final : public DiskBackend {
 public:
  enum class User { kProcess, kTest };

  SimDisk(Scheduler& scheduler, Injector& injector, NodeState& node, FileSystem& files, User user)
      : scheduler_(scheduler), injector_(injector), node_(node), files_(files), user_(user) {}

  IoResult Open(std::string_view path, int flags, const IoCall& call) override;
  IoResult Read(IoId file, std::uint64_t offset, std::span<char> buffer,
                const IoCall& call) override;
  IoResult Write(IoId file, std::uint64_t offset, std::string_view bytes,
                 const IoCall& call) override;
  IoResult Truncate(IoId file, std::uint64_t size, const IoCall& call) override;
  IoResult Sync(IoId file, const IoCall& call) override;
  IoResult Stat(IoId file, FileInfo& info, const IoCall& call) override;
  IoResult Lock(IoId file, int operation, const IoCall& call) override;
  IoResult StatPath(std::string_view path, FileInfo& info, const IoCall& call) override;
  IoResult List(std::string_view path, std::vector<std::string>& sorted_names,
                const IoCall& call) override;
  IoResult CreateDirectory(std::string_view path, const IoCall& call) override;
  IoResult Remove(std::string_view path, bool directory, const IoCall& call) override;
  IoResult Rename(std::string_view from, std::string_view to, const IoCall& call) override;
  void Close(IoId file) override;

  // ---- What only the POSIX layer has

  // As Open, for a new file that no directory holds. `path` is for the reader.
  IoResult OpenUnnamed(std::string path, const IoCall& call);
  // Gives `file` one more name.
  IoResult Link(const InodePtr& file, std::string_view path, const IoCall& call);
  // As renameat2, with no flag, RENAME_NOREPLACE or RENAME_EXCHANGE.
  IoResult RenameWith(unsigned flags, std::string_view from, std::string_view to,
                      const IoCall& call);
  // As Sync, but of the stores to the file's mappings it covers only those from `begin` to `end`.
  IoResult SyncStores(IoId file, std::uint64_t begin, std::uint64_t end, const IoCall& call);
  // As the call sync, which meets no fault since it could not report one.
  void SyncAll(const IoCall& call);
  // Keeps the file and `cache`, which must hold its contents, alike until the process ends.
  void Attach(IoId file, const std::shared_ptr<PageCache>& cache, const IoCall& call);

  // ---- The end of a process

  void CloseAll();
  // Undoes the unsynced changes that `unsynced`, or the search, says are lost.
  void LosePower(Unsynced unsynced);
  // What an open id refers to, or null. Takes no step.
  InodePtr InodeOf(IoId file) const;

 private:
  struct OpenFile {
    InodePtr inode;
    bool reads = false;
    bool writes = false;
    int lock = 0;  // LOCK_SH, LOCK_EX or none.
  };

  enum class Use { kRead, kWrite, kSync };

  // A call that has waited out its latency, and what its id or path leads to by then.
  struct Call {
    const IoCall& io;
    Visit visit;
    OpenFile* open = nullptr;  // Null if the id is not open.
    Place place;
    IoResult error = 0;  // Of resolving the path.
  };

  bool in_task() const;
  Visit WaitLatency(Use use, ObjectId object, const IoCall& io);
  Call BeginCall(IoId file, Use use, const IoCall& io);
  Call BeginCall(std::string_view path, Use use, const IoCall& io);

  Author AuthorOf(const Call& call);
  Outcome Decide(const Call& call, KindSet kinds, const Access& access);
  bool IsFull() const;
  IoResult Create(Call& call, bool directory);
  // Notes a change that has been made, if `result` says so, and returns that.
  IoResult Changed(IoResult result, const InodePtr& inode, const Access& access, const Call& call);
  // Takes as writes what has been stored to the file's mappings, from `begin` to `end`.
  void CollectStores(const InodePtr& file, std::uint64_t begin = 0, std::uint64_t end = kAtEnd);
  static void Unlock(OpenFile& open);

  Scheduler& scheduler_;
  Injector& injector_;
  NodeState& node_;
  FileSystem& files_;
  const User user_;
  std::map<IoId, OpenFile> open_;
  IoId last_id_ = 0;
  Time full_until_ = 0;
};

// A node's disk. It outlives the node's processes.
struct NodeDisk {
  NodeDisk(Scheduler& scheduler, Injector& injector, NodeState& node)
      : process(scheduler, injector, node, files, SimDisk::User::kProcess),
        test(scheduler, injector, node, files, SimDisk::User::kTest) {}

  FileSystem files;
  SimDisk process;
  SimDisk test;
};

}  // namespace detsim::internal

#endif  // DETSIM_INTERNAL_DISK_SIM_DISK_H_
