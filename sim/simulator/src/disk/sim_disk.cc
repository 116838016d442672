#include "detsim/internal/disk/sim_disk.h"

#include <fcntl.h>
#include <sys/file.h>

#include <algorithm>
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

SimDisk::OpenFile* SimDisk::WaitForFile(IoId file, Use use, const IoCall& call, Visit& visit) {
  const Inode* const inode = InodeOf(file);
  visit = WaitLatency(use, inode != nullptr ? ObjectNamed(inode->path, node_.name_hash) : 0, call);
  const auto found = open_.find(file);
  return found != open_.end() ? &found->second : nullptr;
}

IoResult SimDisk::WaitForPath(std::string_view path, Use use, const IoCall& call, Visit& visit,
                              Place& place) {
  if (user_ == User::kProcess && !node_.up) return -EBADF;
  visit = WaitLatency(use, ObjectNamed("(names)", node_.name_hash), call);
  return files_.Resolve(path, place);
}

Author SimDisk::AuthorOf(const Visit& visit, const IoCall& call) {
  const std::uint64_t key = in_task()
                                ? scheduler_.tracer().NamePath(visit.task, Verb::kDisk, visit.label,
                                                               call.label.hash(), visit.occurrence)
                                : 0;
  return {key, visit.role, call.label, call.where, node_.clock.Wall(scheduler_.now())};
}

Outcome SimDisk::Decide(const Visit& visit, KindSet kinds, const Access& access,
                        const IoCall& call) {
  kinds &= injector_.FaultsOn(node_);
  if (kinds == 0 || !in_task()) return {};
  const Outcome outcome = injector_.Decide(
      visit, node_, kinds, {Kind::kCorruption, static_cast<std::int64_t>(access.length) - 1},
      [&](const Outcome& fault) {
        return DescribeDiskFault(node_.name, access, call.label, fault);
      });
  if (outcome.kind == Kind::kDiskFull) full_until_ = Later(scheduler_.now(), outcome.amount);
  return outcome;
}

bool SimDisk::IsFull() const { return scheduler_.now() < full_until_ && !injector_.healed(); }

IoResult SimDisk::Changed(IoResult result, const InodePtr& inode, const Access& access,
                          const IoCall& call) {
  if (result < 0) return result;
  if (!in_task()) {
    files_.Sync(*inode, files_.changes());
  } else if (scheduler_.tracer().wants_events()) {
    scheduler_.Note(Event::DISK, &node_, call.label.text(), call.where, DescribeAccess(access));
  }
  return result;
}

IoResult SimDisk::Create(Place& place, bool directory, const Visit& visit, const IoCall& call) {
  const Access access{"creation of", place.path};
  if (IsFull() || Decide(visit, SetOf(Kind::kDiskFull), access, call).kind != Kind::kPlain) {
    return -ENOSPC;
  }
  files_.Create(place, directory, AuthorOf(visit, call));
  return Changed(0, place.directory, access, call);
}

IoResult SimDisk::Open(std::string_view path, int flags, const IoCall& call) {
  const bool writes = (flags & O_ACCMODE) != O_RDONLY;
  const bool creates = (flags & O_CREAT) != 0;
  Visit visit;
  Place place;
  IoResult result =
      WaitForPath(path, writes || creates ? Use::kWrite : Use::kRead, call, visit, place);
  if (result < 0) return result;
  if (place.inode == nullptr) {
    if (!creates) return -ENOENT;
    result = path.ends_with('/') ? -EISDIR : Create(place, /*directory=*/false, visit, call);
  } else if (creates && (flags & O_EXCL) != 0) {
    result = -EEXIST;
  } else if (place.inode->directory) {
    result = writes || creates ? -EISDIR : 0;
  } else if ((flags & O_DIRECTORY) != 0) {
    result = -ENOTDIR;
  } else if ((flags & O_TRUNC) != 0 && writes) {
    result = Changed(files_.Truncate(place.inode, 0, AuthorOf(visit, call)), place.inode,
                     {"emptying of", place.path}, call);
  }
  if (result < 0) return result;
  ++place.inode->opens;
  open_[++last_id_] = {place.inode, (flags & O_ACCMODE) != O_WRONLY, writes};
  return last_id_;
}

IoResult SimDisk::Read(IoId file, std::uint64_t offset, std::span<char> buffer,
                       const IoCall& call) {
  Visit visit;
  const OpenFile* const open = WaitForFile(file, Use::kRead, call, visit);
  if (offset > kLargestOffset) return -EINVAL;
  if (open == nullptr || !open->reads) return -EBADF;
  Inode& inode = *open->inode;
  if (inode.directory) return -EISDIR;
  if (offset >= inode.data.size() || buffer.empty()) return 0;
  const std::uint64_t count = std::min(buffer.size(), inode.data.size() - offset);
  const Outcome fault = Decide(visit, SetOf(Kind::kIoError, Kind::kCorruption),
                               {"read of", inode.path, offset, count}, call);
  if (fault.kind == Kind::kIoError) return -EIO;
  if (fault.kind == Kind::kCorruption) {
    FileSystem::FlipBit(inode, offset + fault.amount, static_cast<int>(fault.detail % 8));
  }
  return static_cast<IoResult>(inode.data.copy(buffer.data(), count, offset));
}

IoResult SimDisk::Write(IoId file, std::uint64_t offset, std::string_view bytes,
                        const IoCall& call) {
  Visit visit;
  const OpenFile* const open = WaitForFile(file, Use::kWrite, call, visit);
  if (open == nullptr || !open->writes) return -EBADF;
  const std::uint64_t size = open->inode->data.size();
  if (offset == kAtEnd) offset = size;
  if (offset > kLargestOffset) return -EINVAL;
  if (bytes.empty()) return 0;
  const bool grows = offset + bytes.size() > size;
  if (grows && IsFull()) return -ENOSPC;
  Access access{"write to", open->inode->path, offset, bytes.size()};
  const Outcome fault =
      Decide(visit, SetOf(Kind::kIoError) | (grows ? SetOf(Kind::kDiskFull) : 0), access, call);
  if (fault.kind == Kind::kIoError) return -EIO;
  if (fault.kind == Kind::kDiskFull) {
    bytes = bytes.substr(0, fault.detail % bytes.size());
    if (bytes.empty()) return -ENOSPC;
  }
  if (in_task()) scheduler_.tracer().AddToHash(visit.key + offset, HashPayload(bytes));
  const IoResult count = files_.Write(open->inode, offset, bytes, AuthorOf(visit, call));
  access.length = count;
  return Changed(count, open->inode, access, call);
}

IoResult SimDisk::Truncate(IoId file, std::uint64_t size, const IoCall& call) {
  Visit visit;
  const OpenFile* const open = WaitForFile(file, Use::kWrite, call, visit);
  if (open == nullptr || !open->writes) return -EBADF;
  if (size > kLargestOffset) return -EINVAL;
  const Access access{"resizing of", open->inode->path};
  if (Decide(visit, SetOf(Kind::kIoError), access, call).kind != Kind::kPlain) return -EIO;
  return Changed(files_.Truncate(open->inode, size, AuthorOf(visit, call)), open->inode, access,
                 call);
}

IoResult SimDisk::Sync(IoId file, const IoCall& call) {
  const std::uint64_t last = files_.changes();
  Visit visit;
  const OpenFile* const open = WaitForFile(file, Use::kSync, call, visit);
  if (open == nullptr) return -EBADF;
  const Access access{"sync of", open->inode->path};
  if (Decide(visit, SetOf(Kind::kFailedSync), access, call).kind != Kind::kPlain) {
    files_.ForgetWrites(*open->inode, last);
    return -EIO;
  }
  files_.Sync(*open->inode, last);
  return Changed(0, open->inode, access, call);
}

IoResult SimDisk::Stat(IoId file, FileInfo& info, const IoCall& call) {
  Visit visit;
  const OpenFile* const open = WaitForFile(file, Use::kRead, call, visit);
  if (open == nullptr) return -EBADF;
  info = open->inode->Info();
  return 0;
}

void SimDisk::Unlock(OpenFile& open) {
  if (open.lock == LOCK_SH) --open.inode->shared_locks;
  if (open.lock == LOCK_EX) open.inode->exclusive_lock = false;
  open.lock = 0;
}

IoResult SimDisk::Lock(IoId file, int operation, const IoCall& call) {
  Visit visit;
  OpenFile* const open = WaitForFile(file, Use::kWrite, call, visit);
  if (open == nullptr) return -EBADF;
  // As in Linux, the old lock is gone even if the new one is refused.
  Unlock(*open);
  if (operation == LOCK_UN) return 0;
  Inode& inode = *open->inode;
  if (inode.exclusive_lock || (operation == LOCK_EX && inode.shared_locks > 0)) return -EAGAIN;
  open->lock = operation;
  inode.exclusive_lock = operation == LOCK_EX;
  inode.shared_locks += operation == LOCK_SH ? 1 : 0;
  return 0;
}

IoResult SimDisk::StatPath(std::string_view path, FileInfo& info, const IoCall& call) {
  Visit visit;
  Place place;
  const IoResult result = WaitForPath(path, Use::kRead, call, visit, place);
  if (result < 0) return result;
  if (place.inode == nullptr) return -ENOENT;
  info = place.inode->Info();
  return 0;
}

IoResult SimDisk::List(std::string_view path, std::vector<std::string>& sorted_names,
                       const IoCall& call) {
  Visit visit;
  Place place;
  const IoResult result = WaitForPath(path, Use::kRead, call, visit, place);
  if (result < 0) return result;
  if (place.inode == nullptr) return -ENOENT;
  if (!place.inode->directory) return -ENOTDIR;
  for (const auto& [name, inode] : place.inode->entries) sorted_names.push_back(name);
  return 0;
}

IoResult SimDisk::CreateDirectory(std::string_view path, const IoCall& call) {
  Visit visit;
  Place place;
  const IoResult result = WaitForPath(path, Use::kWrite, call, visit, place);
  if (result < 0) return result;
  return place.inode != nullptr ? -EEXIST : Create(place, /*directory=*/true, visit, call);
}

IoResult SimDisk::Remove(std::string_view path, bool directory, const IoCall& call) {
  Visit visit;
  Place place;
  const IoResult result = WaitForPath(path, Use::kWrite, call, visit, place);
  if (result < 0) return result;
  return Changed(files_.Remove(place, directory, AuthorOf(visit, call)), place.directory,
                 {"removal of", place.path}, call);
}

IoResult SimDisk::Rename(std::string_view from, std::string_view to, const IoCall& call) {
  Visit visit;
  Place source;
  Place target;
  IoResult result = WaitForPath(from, Use::kWrite, call, visit, source);
  if (result == 0) result = files_.Resolve(to, target);
  if (result < 0) return result;
  return Changed(files_.Rename(source, target, AuthorOf(visit, call)), target.directory,
                 {"renaming of", Concat(source.path, " to ", target.path)}, call);
}

void SimDisk::Close(IoId file) {
  auto closed = open_.extract(file);
  if (closed.empty()) return;
  Unlock(closed.mapped());
  --closed.mapped().inode->opens;
  files_.Release(*closed.mapped().inode);
}

void SimDisk::CloseAll() {
  while (!open_.empty()) Close(open_.begin()->first);
}

const Inode* SimDisk::InodeOf(IoId file) const {
  const auto found = open_.find(file);
  return found != open_.end() ? found->second.inode.get() : nullptr;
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
