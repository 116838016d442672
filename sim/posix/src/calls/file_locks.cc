// flock is the disk's. Locks on records are kept here, since only the node's one process has any.

#include "calls/file_locks.h"

#include <sys/file.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "calls/files.h"
#include "calls/signals.h"
#include "calls/system_calls.h"

namespace detsim::internal::posix {
namespace {

struct RecordLock {
  bool Overlaps(const RecordLock& other) const {
    return file == other.file && begin < other.end && other.begin < end;
  }

  std::pair<dev_t, ino_t> file;
  std::uint64_t owner;                     // A description's serial, or 0 for the process.
  std::weak_ptr<Description> description;  // That one.
  int type;
  std::int64_t begin;
  std::int64_t end;
};

class RecordLocks {
 public:
  // Null if there is none.
  const RecordLock* ConflictWith(const RecordLock& wanted) {
    std::erase_if(held, [](const RecordLock& it) { return it.owner && it.description.expired(); });
    const auto found = std::ranges::find_if(held, [&](const RecordLock& it) {
      return it.owner != wanted.owner && it.Overlaps(wanted) && wanted.type != F_UNLCK &&
             (it.type == F_WRLCK || wanted.type == F_WRLCK);
    });
    return found != held.end() ? &*found : nullptr;
  }

  // Replaces what its owner has in its range, and joins its neighbours of the same type.
  void Set(RecordLock lock) {
    for (const RecordLock& old : std::exchange(held, {})) {
      if (old.owner != lock.owner || old.file != lock.file || old.end < lock.begin ||
          lock.end < old.begin) {
        held.push_back(old);
      } else if (old.type == lock.type) {
        lock.begin = std::min(lock.begin, old.begin);
        lock.end = std::max(lock.end, old.end);
      } else {
        if (old.begin < lock.begin) held.emplace_back(old).end = lock.begin;
        if (lock.end < old.end) held.emplace_back(old).begin = lock.end;
      }
    }
    if (lock.type != F_UNLCK) held.push_back(lock);
  }

  std::vector<RecordLock> held;
};

std::pair<dev_t, ino_t> IdentityOf(const Description& file) {
  const struct stat info = file.Stat();
  return {info.st_dev, info.st_ino};
}

IoResult FindRange(const Description& file, const struct flock& request, RecordLock& lock) {
  const auto* const regular = dynamic_cast<const RegularFile*>(&file);
  std::int64_t origin = 0;
  if (request.l_whence == SEEK_END) {
    origin = file.Stat().st_size;
  } else if (request.l_whence == SEEK_CUR) {
    origin = regular != nullptr ? static_cast<std::int64_t>(regular->position()) : 0;
  } else if (request.l_whence != SEEK_SET) {
    return -EINVAL;
  }
  if (__builtin_add_overflow(origin, request.l_start, &lock.begin) ||
      __builtin_add_overflow(lock.begin, request.l_len, &lock.end)) {
    return -EOVERFLOW;
  }
  if (request.l_len < 0) std::swap(lock.begin, lock.end);
  if (request.l_len == 0) lock.end = INT64_MAX;
  return lock.begin < 0 ? -EINVAL : 0;
}

void DescribeConflict(const Process& process, const RecordLock* conflict, struct flock& answer) {
  answer.l_type = static_cast<std::int16_t>(conflict != nullptr ? conflict->type : F_UNLCK);
  if (conflict == nullptr) return;
  answer.l_whence = SEEK_SET;
  answer.l_start = conflict->begin;
  answer.l_len = conflict->end == INT64_MAX ? 0 : conflict->end - conflict->begin;
  answer.l_pid = conflict->owner == 0 ? process.id : -1;
}

// The test may hold the lock too, and tells nobody when it lets go. So a waiter keeps trying.
IoResult LockWholeFile(Thread& thread, int descriptor, int operation) {
  const int wanted = operation & ~LOCK_NB;
  if (wanted != LOCK_SH && wanted != LOCK_EX && wanted != LOCK_UN) return -EINVAL;
  if (!IsOpen(thread, descriptor)) return -EBADF;
  std::shared_ptr<DiskFile> file = Find<DiskFile>(thread, descriptor);
  if (const auto directory = Find<Directory>(thread, descriptor)) file = directory->Adopt(thread);
  if (file == nullptr) return 0;
  for (Duration pause = std::chrono::microseconds(100);; pause += pause / 2) {
    const IoResult result = file->TryLock(thread, wanted);
    if (result != -EAGAIN || (operation & LOCK_NB) != 0) return result;
    if (const IoResult ended = Interruption(thread, kRestart)) return ended;
    pause = std::min<Duration>(pause, std::chrono::seconds(1));
    thread.SleepUntil(thread.DeadlineIn(pause));
  }
}

}  // namespace

IoResult LockRecord(Thread& thread, std::shared_ptr<Description> file, int command,
                    struct flock* request) {
  if (request == nullptr) return -EFAULT;
  const bool by_process = command == F_GETLK || command == F_SETLK || command == F_SETLKW;
  const bool asks = command == F_GETLK || command == F_OFD_GETLK;
  RecordLock lock = {IdentityOf(*file), by_process ? 0 : file->serial, file, request->l_type};
  if (lock.type != F_RDLCK && lock.type != F_WRLCK && (asks || lock.type != F_UNLCK))
    return -EINVAL;
  if (!by_process && request->l_pid != 0) return -EINVAL;
  if (const IoResult error = FindRange(*file, *request, lock)) return error;
  // The process's own locks never keep each other out.
  if (!by_process) thread.Step(Mix(thread.node.name_hash, HashName("record locks")));
  auto& locks = thread.process.StateOf<RecordLocks>();
  if (asks) return DescribeConflict(thread.process, locks.ConflictWith(lock), *request), 0;
  if ((lock.type == F_RDLCK && !file->reads()) || (lock.type == F_WRLCK && !file->writes())) {
    return -EBADF;
  }
  const bool waits = command == F_SETLKW || command == F_OFD_SETLKW;
  const IoResult ended = AwaitCondition(thread, "a lock on a file in", waits ? kEndOfTime : 0,
                                        [&] { return locks.ConflictWith(lock) == nullptr; });
  if (ended != 0) return ended;
  locks.Set(lock);
  WakePollers(thread.node);
  return 0;
}

void ReleaseRecordLocks(Process& process, const Description& file) {
  std::vector<RecordLock>& held = process.StateOf<RecordLocks>().held;
  if (held.empty()) return;
  const std::pair<dev_t, ino_t> identity = IdentityOf(file);
  const auto is_on_it = [&](const RecordLock& it) { return it.file == identity; };
  if (std::ranges::any_of(held, is_on_it)) WakePollers(process.node);
  std::erase_if(held, [&](const RecordLock& it) { return it.owner == 0 && is_on_it(it); });
}

void AddFileLockCalls(CallTable& table) { table.Add(SYS_flock, LockWholeFile); }

}  // namespace detsim::internal::posix
