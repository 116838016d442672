#include "detsim/internal/disk/sim_disk.h"

#include <fcntl.h>
#include <sys/file.h>

#include <algorithm>
#include <cstdio>
#include <limits>

namespace detsim::internal {
namespace {

constexpr std::uint64_t kLargestOffset = std::numeric_limits<std::int64_t>::max();

std::string DescribeDiskFault(std::string_view node, const Access& access, const Label& label,
                              const Outcome& outcome) {
  const std::string call = Concat(DescribeAccess(access), "  (", label.text(), ")");
  switch (outcome.kind) {
    case Kind::kDiskFull:
      return Concat("filled  ", node, "'s disk for ", Duration(outcome.amount),
                    outcome.detail == 0 ? ", before the " : ", during the ", call);
    case Kind::kCorruption:
      return Concat("corrupted  byte ", access.offset + outcome.amount, " of ", node, "'s ",
                    access.path, ", before the ", call);
    default:
      return Concat("failed  ", node, "'s ", call);
  }
}

}  // namespace

bool SimDisk::in_task() const { return user_ == User::kProcess && scheduler_.current() != nullptr; }

Visit SimDisk::WaitLatency(Use use, ObjectId object, const IoCall& call) {
  if (!in_task()) return {};
  Visit visit = scheduler_.actor().PassBy(Verb::kDisk, call.label, call.where);
  visit.object = object;
  visit.writes = use != Use::kRead;
  const Time usual =
      (use == Use::kSync ? files_.options.sync_latency : files_.options.latency).count();
  const Time latency = usual - usual / 2 + injector_.Jitter(visit.key, usual);
  scheduler_.Block({.kind = nullptr,
                    .label = call.label,
                    .where = call.where,
                    .deadline = Later(scheduler_.now(), latency),
                    .interruptible = false,
                    .object = object,
                    .writes = visit.writes});
  return visit;
}

SimDisk::Call SimDisk::BeginCall(IoId file, Use use, const IoCall& io) {
  const Inode* const inode = InodeOf(file).get();
  const ObjectId object = inode != nullptr ? ObjectNamed(inode->path, node_.name_hash) : 0;
  const Visit visit = WaitLatency(use, object, io);
  const auto found = open_.find(file);
  return {io, visit, found != open_.end() ? &found->second : nullptr};
}

SimDisk::Call SimDisk::BeginCall(std::string_view path, Use use, const IoCall& io) {
  if (user_ == User::kProcess && !node_.up) return {.io = io, .error = -EBADF};
  Call call{io, WaitLatency(use, ObjectNamed("(names)", node_.name_hash), io)};
  call.error = files_.Resolve(path, call.place);
  return call;
}

Author SimDisk::AuthorOf(const Call& call) {
  const Visit& visit = call.visit;
  if (in_task()) scheduler_.tracer().Remember(visit);
  return {visit.key, visit.role, call.io.label, call.io.where, node_.clock.Wall(scheduler_.now())};
}

Outcome SimDisk::Decide(const Call& call, KindSet kinds, const Access& access) {
  kinds &= injector_.FaultsOn(node_);
  if (kinds == 0 || !in_task()) return {};
  const Outcome outcome = injector_.Decide(
      call.visit, node_, kinds, {Kind::kCorruption, static_cast<std::int64_t>(access.length) - 1},
      [&](const Outcome& fault) {
        return DescribeDiskFault(node_.name, access, call.io.label, fault);
      });
  if (outcome.kind == Kind::kDiskFull) full_until_ = Later(scheduler_.now(), outcome.amount);
  return outcome;
}

bool SimDisk::IsFull() const { return scheduler_.now() < full_until_ && !injector_.healed(); }

IoResult SimDisk::Changed(IoResult result, const InodePtr& inode, const Access& access,
                          const Call& call) {
  if (result < 0) return result;
  if (!in_task()) {
    files_.Sync(*inode, files_.changes());
  } else if (scheduler_.tracer().wants_events()) {
    scheduler_.Note(Event::DISK, &node_, call.io.label.text(), call.io.where,
                    DescribeAccess(access));
  }
  return result;
}

IoResult SimDisk::Create(Call& call, bool directory) {
  const Access access{"creation of", call.place.path};
  if (IsFull() || Decide(call, SetOf(Kind::kDiskFull), access).kind != Kind::kPlain) return -ENOSPC;
  files_.Create(call.place, directory, AuthorOf(call));
  return Changed(0, call.place.directory, access, call);
}

IoResult SimDisk::Open(std::string_view path, int flags, const IoCall& io) {
  const bool writes = (flags & O_ACCMODE) != O_RDONLY;
  const bool creates = (flags & O_CREAT) != 0;
  Call call = BeginCall(path, writes || creates ? Use::kWrite : Use::kRead, io);
  if (call.error < 0) return call.error;
  const Place& place = call.place;
  IoResult result = 0;
  if (place.inode == nullptr) {
    if (!creates) return -ENOENT;
    result = path.ends_with('/') ? -EISDIR : Create(call, /*directory=*/false);
  } else if (creates && (flags & O_EXCL) != 0) {
    result = -EEXIST;
  } else if (place.inode->directory) {
    result = writes || creates ? -EISDIR : 0;
  } else if ((flags & O_DIRECTORY) != 0) {
    result = -ENOTDIR;
  } else if ((flags & O_TRUNC) != 0 && writes) {
    result = Changed(files_.Truncate(place.inode, 0, AuthorOf(call)), place.inode,
                     {"emptying of", place.path}, call);
  }
  if (result < 0) return result;
  ++place.inode->opens;
  open_[++last_id_] = {place.inode, (flags & O_ACCMODE) != O_WRONLY, writes};
  return last_id_;
}

IoResult SimDisk::Read(IoId file, std::uint64_t offset, std::span<char> buffer, const IoCall& io) {
  const Call call = BeginCall(file, Use::kRead, io);
  if (offset > kLargestOffset) return -EINVAL;
  if (call.open == nullptr || !call.open->reads) return -EBADF;
  Inode& inode = *call.open->inode;
  if (inode.directory) return -EISDIR;
  if (offset >= inode.data.size() || buffer.empty()) return 0;
  const std::uint64_t count = std::min(buffer.size(), inode.data.size() - offset);
  CollectStores(call.open->inode, offset, offset + count);
  const Outcome fault = Decide(call, SetOf(Kind::kIoError, Kind::kCorruption),
                               {"read of", inode.path, offset, count});
  if (fault.kind == Kind::kIoError) return -EIO;
  if (fault.kind == Kind::kCorruption) {
    FileSystem::FlipBit(inode, offset + fault.amount, static_cast<int>(fault.detail % 8));
  }
  return static_cast<IoResult>(inode.data.Read(offset, buffer));
}

IoResult SimDisk::Write(IoId file, std::uint64_t offset, std::string_view bytes, const IoCall& io) {
  const Call call = BeginCall(file, Use::kWrite, io);
  if (call.open == nullptr || !call.open->writes) return -EBADF;
  const std::uint64_t size = call.open->inode->data.size();
  if (offset == kAtEnd) offset = size;
  if (offset > kLargestOffset) return -EINVAL;
  if (bytes.empty()) return 0;
  const bool grows = offset + bytes.size() > size;
  if (grows && IsFull()) return -ENOSPC;
  Access access{"write to", call.open->inode->path, offset, bytes.size()};
  const Outcome fault =
      Decide(call, SetOf(Kind::kIoError) | (grows ? SetOf(Kind::kDiskFull) : 0), access);
  if (fault.kind == Kind::kIoError) return -EIO;
  if (fault.kind == Kind::kDiskFull) {
    bytes = bytes.substr(0, fault.detail % bytes.size());
    if (bytes.empty()) return -ENOSPC;
  }
  if (in_task()) scheduler_.tracer().AddToHash(call.visit.key + offset, HashPayload(bytes));
  const IoResult count = files_.Write(call.open->inode, offset, bytes, AuthorOf(call));
  access.length = count;
  return Changed(count, call.open->inode, access, call);
}

IoResult SimDisk::Truncate(IoId file, std::uint64_t size, const IoCall& io) {
  const Call call = BeginCall(file, Use::kWrite, io);
  if (call.open == nullptr || !call.open->writes) return -EBADF;
  if (size > kLargestOffset) return -EINVAL;
  const Access access{"resizing of", call.open->inode->path};
  if (Decide(call, SetOf(Kind::kIoError), access).kind != Kind::kPlain) return -EIO;
  return Changed(files_.Truncate(call.open->inode, size, AuthorOf(call)), call.open->inode, access,
                 call);
}

IoResult SimDisk::Sync(IoId file, const IoCall& io) { return SyncStores(file, 0, kAtEnd, io); }

void SimDisk::SyncAll(const IoCall& io) {
  for (const auto& [id, open] : open_) CollectStores(open.inode);
  const std::uint64_t last = files_.changes();
  WaitLatency(Use::kSync, 0, io);
  files_.SyncAll(last);
}

IoResult SimDisk::SyncStores(IoId file, std::uint64_t begin, std::uint64_t end, const IoCall& io) {
  if (const InodePtr inode = InodeOf(file)) CollectStores(inode, begin, end);
  const std::uint64_t last = files_.changes();
  const Call call = BeginCall(file, Use::kSync, io);
  if (call.open == nullptr) return -EBADF;
  const Access access{"sync of", call.open->inode->path};
  if (Decide(call, SetOf(Kind::kFailedSync), access).kind != Kind::kPlain) {
    files_.ForgetWrites(*call.open->inode, last);
    return -EIO;
  }
  files_.Sync(*call.open->inode, last);
  return Changed(0, call.open->inode, access, call);
}

IoResult SimDisk::Stat(IoId file, FileInfo& info, const IoCall& io) {
  const Call call = BeginCall(file, Use::kRead, io);
  if (call.open == nullptr) return -EBADF;
  info = call.open->inode->Info();
  return 0;
}

void SimDisk::Unlock(OpenFile& open) {
  if (open.lock == LOCK_SH) --open.inode->shared_locks;
  if (open.lock == LOCK_EX) open.inode->exclusive_lock = false;
  open.lock = 0;
}

IoResult SimDisk::Lock(IoId file, int operation, const IoCall& io) {
  const Call call = BeginCall(file, Use::kWrite, io);
  if (call.open == nullptr) return -EBADF;
  // As in Linux, the old lock is gone even if the new one is refused.
  Unlock(*call.open);
  if (operation == LOCK_UN) return 0;
  Inode& inode = *call.open->inode;
  if (inode.exclusive_lock || (operation == LOCK_EX && inode.shared_locks > 0)) return -EAGAIN;
  call.open->lock = operation;
  inode.exclusive_lock = operation == LOCK_EX;
  inode.shared_locks += operation == LOCK_SH ? 1 : 0;
  return 0;
}

IoResult SimDisk::StatPath(std::string_view path, FileInfo& info, const IoCall& io) {
  const Call call = BeginCall(path, Use::kRead, io);
  if (call.error < 0) return call.error;
  if (call.place.inode == nullptr) return -ENOENT;
  info = call.place.inode->Info();
  return 0;
}

IoResult SimDisk::List(std::string_view path, std::vector<std::string>& sorted_names,
                       const IoCall& io) {
  const Call call = BeginCall(path, Use::kRead, io);
  if (call.error < 0) return call.error;
  if (call.place.inode == nullptr) return -ENOENT;
  if (!call.place.inode->directory) return -ENOTDIR;
  for (const auto& [name, inode] : call.place.inode->entries) sorted_names.push_back(name);
  return 0;
}

IoResult SimDisk::CreateDirectory(std::string_view path, const IoCall& io) {
  Call call = BeginCall(path, Use::kWrite, io);
  if (call.error < 0) return call.error;
  return call.place.inode != nullptr ? -EEXIST : Create(call, /*directory=*/true);
}

IoResult SimDisk::Remove(std::string_view path, bool directory, const IoCall& io) {
  const Call call = BeginCall(path, Use::kWrite, io);
  if (call.error < 0) return call.error;
  return Changed(files_.Remove(call.place, directory, AuthorOf(call)), call.place.directory,
                 {"removal of", call.place.path}, call);
}

IoResult SimDisk::Rename(std::string_view from, std::string_view to, const IoCall& io) {
  return RenameWith(0, from, to, io);
}

IoResult SimDisk::RenameWith(unsigned flags, std::string_view from, std::string_view to,
                             const IoCall& io) {
  const Call call = BeginCall(from, Use::kWrite, io);
  Place target;
  const IoResult result = call.error < 0 ? call.error : files_.Resolve(to, target);
  if (result < 0) return result;
  if (flags == RENAME_NOREPLACE && call.place.inode != nullptr && target.inode != nullptr) {
    return -EEXIST;
  }
  const auto move = flags == RENAME_EXCHANGE ? &FileSystem::Exchange : &FileSystem::Rename;
  return Changed((files_.*move)(call.place, target, AuthorOf(call)), target.directory,
                 {"renaming of", Concat(call.place.path, " to ", target.path)}, call);
}

IoResult SimDisk::OpenUnnamed(std::string path, const IoCall& io) {
  const Call call = BeginCall("/", Use::kWrite, io);
  const InodePtr file = files_.CreateUnnamed(std::move(path), AuthorOf(call));
  ++file->opens;
  open_[++last_id_] = {file, /*reads=*/true, /*writes=*/true};
  return last_id_;
}

IoResult SimDisk::Link(const InodePtr& file, std::string_view path, const IoCall& io) {
  const Call call = BeginCall(path, Use::kWrite, io);
  if (call.error < 0) return call.error;
  if (call.place.inode != nullptr) return -EEXIST;
  const Access access{"creation of", call.place.path};
  if (IsFull() || Decide(call, SetOf(Kind::kDiskFull), access).kind != Kind::kPlain) return -ENOSPC;
  files_.Link(file, call.place, AuthorOf(call));
  return Changed(0, call.place.directory, access, call);
}

void SimDisk::Attach(IoId file, const std::shared_ptr<PageCache>& cache, const IoCall& io) {
  cache->author = AuthorOf({io, scheduler_.actor().PassBy(Verb::kDisk, io.label, io.where)});
  InodeOf(file)->cache = cache;
}

void SimDisk::CollectStores(const InodePtr& file, std::uint64_t begin, std::uint64_t end) {
  constexpr Label kStore = "store";
  const std::shared_ptr<PageCache> cache = file->cache.lock();
  if (cache == nullptr) return;
  cache->ForEachPage(begin, end, [&](std::uint64_t offset, std::string_view page) {
    if (page == file->data.Copy(offset, page.size())) return;
    Author author = cache->author;
    author.key = scheduler_.tracer().NamePath(author.key, Verb::kDisk, kStore.text(), kStore.hash(),
                                              ++cache->stores);
    author.time = node_.clock.Wall(scheduler_.now());
    files_.Store(file, offset, page, author);
    scheduler_.Note(Event::DISK, &node_, author.label.text(), author.where,
                    DescribeAccess({"stores to", file->path, offset, page.size()}));
  });
}

void SimDisk::Close(IoId file) {
  auto closed = open_.extract(file);
  if (closed.empty()) return;
  if (closed.mapped().writes) CollectStores(closed.mapped().inode);
  Unlock(closed.mapped());
  --closed.mapped().inode->opens;
  files_.Release(*closed.mapped().inode);
}

void SimDisk::CloseAll() {
  for (const auto& [id, open] : open_) {
    CollectStores(open.inode);
    open.inode->cache.reset();
  }
  while (!open_.empty()) Close(open_.begin()->first);
}

InodePtr SimDisk::InodeOf(IoId file) const {
  const auto found = open_.find(file);
  return found != open_.end() ? found->second.inode : nullptr;
}

void SimDisk::LosePower(Unsynced unsynced) {
  constexpr Label kFate = "power loss";
  files_.LosePower([&](const Change& change) {
    if (unsynced != Unsynced::kUpToTheSearch) {
      return Outcome{unsynced == Unsynced::kLost ? Kind::kLostChange : Kind::kPlain};
    }
    // The decision is known by the call that made the change, and so not by when the power goes.
    Visit visit = VisitUnder(change.author.key, change.author.role, Verb::kDisk, kFate, 1);
    visit.where = change.author.where;
    return injector_.Decide(
        visit, node_, LossesOf(change),
        {Kind::kTornWrite, static_cast<std::int64_t>(change.sectors()) - 1},
        [&](const Outcome& outcome) { return DescribeLoss(node_.name, change, outcome); });
  });
}

}  // namespace detsim::internal
