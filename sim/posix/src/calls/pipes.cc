#include "calls/pipes.h"

#include <algorithm>
#include <bit>
#include <climits>
#include <map>
#include <memory>
#include <string>

#include "calls/descriptors.h"
#include "calls/files.h"
#include "calls/overlay.h"
#include "calls/signals.h"
#include "calls/system_calls.h"

namespace detsim::internal::posix {
namespace {

struct Pipe {
  std::size_t room() const { return capacity - std::min(capacity, bytes.size()); }

  ObjectId object;
  InodePtr file;  // Null unless it has a name.
  std::string bytes;
  std::size_t capacity = 65'536;
  int readers = 0;
  int writers = 0;
  int readers_ever = 0;
  int writers_ever = 0;
  Polled edges;
};

class PipeEnd final : public Description {
 public:
  PipeEnd(Machine& node, std::shared_ptr<Pipe> pipe, int access)
      : node_(node), pipe_(std::move(pipe)) {
    flags = access;
    if (reads()) ++pipe_->readers, ++pipe_->readers_ever;
    if (writes()) ++pipe_->writers, ++pipe_->writers_ever;
    departed_writers_ = pipe_->writers_ever - pipe_->writers;
    WakePollers(node_);
  }

  ~PipeEnd() override {
    if (reads()) --pipe_->readers;
    if (writes()) --pipe_->writers;
    if (pipe_->readers == 0 || pipe_->writers == 0) Notify(pipe_->edges.changes);
  }

  IoResult Read(Thread& thread, std::span<char> buffer) override {
    if (buffer.empty()) return 0;
    if (const IoResult ready = AwaitBytes(thread, blocks()); ready < 0) return ready;
    const std::size_t count = pipe_->bytes.copy(buffer.data(), buffer.size());
    Drop(count);
    return static_cast<IoResult>(count);
  }

  // Up to PIPE_BUF bytes are never split.
  IoResult Write(Thread& thread, std::string_view bytes) override {
    thread.Step(pipe_->object);
    const std::size_t least = std::min<std::size_t>(bytes.size(), PIPE_BUF);
    std::size_t sent = 0;
    while (sent < bytes.size()) {
      const IoResult room = AwaitRoom(thread, blocks(), std::min(least, bytes.size() - sent));
      if (room < 0) return sent > 0 ? static_cast<IoResult>(sent) : room;
      const std::string_view part = bytes.substr(sent, room);
      Insert(pipe_->bytes.size(), part);
      sent += part.size();
    }
    return static_cast<IoResult>(sent);
  }

  IoResult Control(int command, std::int64_t argument) override {
    constexpr std::size_t kLargestCapacity = std::size_t{1} << 20;
    if (command == F_SETPIPE_SZ) {
      if (argument < 0) return -EINVAL;
      const std::size_t capacity = std::bit_ceil(std::max<std::size_t>(argument, PIPE_BUF));
      if (capacity > kLargestCapacity) return -EPERM;
      if (capacity < pipe_->bytes.size()) return -EBUSY;
      pipe_->capacity = capacity;
      Notify(pipe_->edges.openings);
    }
    return static_cast<IoResult>(pipe_->capacity);
  }

  Polled Poll() override {
    Polled polled = pipe_->edges;
    polled.bytes = pipe_->bytes.size();
    if (reads() && !pipe_->bytes.empty()) polled.events |= POLLIN;
    // A named pipe is not hung up before a writer has come.
    if (reads() && pipe_->writers == 0 && HasMetWriter()) polled.events |= POLLHUP;
    if (writes() && pipe_->room() >= PIPE_BUF) polled.events |= POLLOUT;
    if (writes() && pipe_->readers == 0) polled.events |= POLLERR;
    return polled;
  }

  struct stat Stat() const override {
    return pipe_->file != nullptr ? StatOf(*pipe_->file) : StatOfType(S_IFIFO, pipe_->object);
  }

  bool HasMetWriter() const { return pipe_->writers_ever > departed_writers_; }

  bool IsOfPipeOf(const PipeEnd& other) const { return pipe_ == other.pipe_; }

  // Each waits until the pipe allows a transfer, and gives how large that can be.
  IoResult AwaitBytes(Thread& thread, bool waits) {
    thread.Step(pipe_->object);
    const IoResult ended =
        AwaitCondition(thread, "something to read in", waits ? kEndOfTime : 0,
                       [&] { return !pipe_->bytes.empty() || pipe_->writers == 0; });
    return ended != 0 ? ended : std::ssize(pipe_->bytes);
  }
  IoResult AwaitRoom(Thread& thread, bool waits, std::size_t least = PIPE_BUF) {
    const IoResult ended = AwaitCondition(thread, "room to write in", waits ? kEndOfTime : 0, [&] {
      return pipe_->room() >= least || pipe_->readers == 0;
    });
    if (pipe_->readers == 0) return RaiseSignal(thread, SIGPIPE), -EPIPE;
    return ended != 0 ? ended : static_cast<IoResult>(pipe_->room());
  }

  // These take no step.
  std::string_view bytes() const { return pipe_->bytes; }
  void Drop(std::size_t count) {
    const bool was_full = pipe_->room() < PIPE_BUF;
    pipe_->bytes.erase(0, count);
    if (was_full) Notify(pipe_->edges.openings);
  }
  void Insert(std::size_t at, std::string_view added) {
    pipe_->bytes.insert(at, added);
    if (!added.empty()) Notify(pipe_->edges.arrivals);
  }

 private:
  void Notify(std::uint64_t& count) {
    ++count;
    WakePollers(node_);
  }

  Machine& node_;
  const std::shared_ptr<Pipe> pipe_;
  int departed_writers_;  // When it was opened.
};

struct NamedPipes {
  std::map<std::uint64_t, std::weak_ptr<Pipe>> by_inode;
};

IoResult OpenPipe(Thread& thread, int* descriptors, int flags) {
  if ((flags & O_DIRECT) != 0) thread.Refuse(" for a pipe of packets");
  if ((flags & ~(O_NONBLOCK | O_CLOEXEC)) != 0) return -EINVAL;
  const auto pipe = std::make_shared<Pipe>(Pipe{NewObject(thread)});
  auto reader = std::make_shared<PipeEnd>(thread.node, pipe, O_RDONLY);
  auto writer = std::make_shared<PipeEnd>(thread.node, pipe, O_WRONLY);
  return InstallPair(thread.process, std::move(reader), std::move(writer), flags, descriptors);
}

constexpr unsigned kSpliceFlags = SPLICE_F_MOVE | SPLICE_F_NONBLOCK | SPLICE_F_MORE | SPLICE_F_GIFT;

IoResult CopyBetweenPipes(Thread& thread, PipeEnd& from, PipeEnd& to, std::size_t most, bool waits,
                          bool consumes) {
  if (from.IsOfPipeOf(to)) return -EINVAL;
  waits = waits && from.blocks() && to.blocks();
  for (;;) {
    const IoResult ready = from.AwaitBytes(thread, waits);
    const IoResult room = ready < 0 ? ready : to.AwaitRoom(thread, waits);
    if (room < 0 || ready == 0) return std::min<IoResult>(room, 0);
    const std::string_view part = from.bytes().substr(0, std::min<std::size_t>(most, room));
    if (part.empty()) continue;  // Another thread was first.
    to.Insert(to.bytes().size(), part);
    if (consumes) from.Drop(part.size());
    return std::ssize(part);
  }
}

IoResult SpliceFromPipe(Thread& thread, PipeEnd& from, Description& to, off_t* offset,
                        std::size_t most, bool waits) {
  auto* const file = dynamic_cast<DiskFile*>(&to);
  if ((to.flags & O_APPEND) != 0 || (offset != nullptr && file == nullptr)) return -EINVAL;
  if (const IoResult ready = from.AwaitBytes(thread, waits && from.blocks()); ready <= 0) {
    return ready;
  }
  // Other readers must not get these bytes while the write waits.
  const std::string part(from.bytes().substr(0, most));
  from.Drop(part.size());
  const IoResult count = thread.Resume(offset != nullptr ? file->WriteAt(thread, *offset, part)
                                                         : to.Write(thread, part));
  from.Insert(0, std::string_view(part).substr(std::max<IoResult>(count, 0)));
  if (offset != nullptr && count > 0) *offset += count;
  return count;
}

IoResult SpliceToPipe(Thread& thread, Description& from, off_t* offset, PipeEnd& to,
                      std::size_t most, bool waits) {
  auto* const file = dynamic_cast<RegularFile*>(&from);
  if (offset != nullptr && file == nullptr) return -EINVAL;
  const IoResult room = to.AwaitRoom(thread, waits && to.blocks());
  if (room < 0) return room;
  std::string part(std::min<std::size_t>(most, room), '\0');
  const IoResult count = thread.Resume(offset != nullptr ? file->ReadAt(thread, *offset, part)
                                                         : from.Read(thread, part));
  if (count <= 0) return count;
  to.Insert(to.bytes().size(), std::string_view(part).substr(0, count));
  if (offset != nullptr) *offset += count;
  return count;
}

IoResult Splice(Thread& thread, int in, off_t* in_offset, int out, off_t* out_offset,
                std::size_t most, unsigned flags) {
  if (most == 0) return 0;
  if ((flags & ~kSpliceFlags) != 0) return -EINVAL;
  const auto from = Find(thread, in);
  const auto to = Find(thread, out);
  if (from == nullptr || to == nullptr || !from->reads() || !to->writes()) return -EBADF;
  auto* const source = dynamic_cast<PipeEnd*>(from.get());
  auto* const sink = dynamic_cast<PipeEnd*>(to.get());
  if ((source != nullptr && in_offset != nullptr) || (sink != nullptr && out_offset != nullptr)) {
    return -ESPIPE;
  }
  const auto carries_bytes = [](const Description& it, const off_t* offset) {
    const mode_t type = it.Stat().st_mode & S_IFMT;
    return type != 0 && type != S_IFDIR && (offset == nullptr || *offset >= 0);
  };
  if (!carries_bytes(*from, in_offset) || !carries_bytes(*to, out_offset)) return -EINVAL;
  const bool waits = (flags & SPLICE_F_NONBLOCK) == 0;
  if (source != nullptr && sink != nullptr) {
    return CopyBetweenPipes(thread, *source, *sink, most, waits, /*consumes=*/true);
  }
  if (source != nullptr) return SpliceFromPipe(thread, *source, *to, out_offset, most, waits);
  return sink != nullptr ? SpliceToPipe(thread, *from, in_offset, *sink, most, waits) : -EINVAL;
}

IoResult Tee(Thread& thread, int in, int out, std::size_t most, unsigned flags) {
  if ((flags & ~kSpliceFlags) != 0) return -EINVAL;
  if (most == 0) return 0;
  const auto from = Find(thread, in);
  const auto to = Find(thread, out);
  if (from == nullptr || to == nullptr || !from->reads() || !to->writes()) return -EBADF;
  auto* const source = dynamic_cast<PipeEnd*>(from.get());
  auto* const sink = dynamic_cast<PipeEnd*>(to.get());
  if (source == nullptr || sink == nullptr) return -EINVAL;
  return CopyBetweenPipes(thread, *source, *sink, most, (flags & SPLICE_F_NONBLOCK) == 0,
                          /*consumes=*/false);
}

}  // namespace

IoResult OpenNamedPipe(Thread& thread, const InodePtr& file, int flags) {
  thread.Step(0);
  std::weak_ptr<Pipe>& known = thread.process.StateOf<NamedPipes>().by_inode[file->number];
  std::shared_ptr<Pipe> pipe = known.lock();
  if (pipe == nullptr) known = pipe = std::make_shared<Pipe>(Pipe{NewObject(thread), file});
  const int access = flags & O_ACCMODE;
  const bool waits = (flags & O_NONBLOCK) == 0;
  if (!waits && access == O_WRONLY && pipe->readers == 0) return -ENXIO;
  const int departed_readers = pipe->readers_ever - pipe->readers;
  const auto end = std::make_shared<PipeEnd>(thread.node, pipe, access);
  const IoResult ended = AwaitCondition(thread, "the pipe's other end in", kEndOfTime, [&] {
    return !waits || (end->HasMetWriter() && pipe->readers_ever > departed_readers);
  });
  return ended != 0 ? ended : Install(thread.process, end, flags);
}

void AddPipeCalls(CallTable& table) {
  table.Add(SYS_pipe, [](Thread& thread, int* ends) { return OpenPipe(thread, ends, 0); });
  table.Add(SYS_pipe2, OpenPipe);
  table.Add(SYS_splice, Splice);
  table.Add(SYS_tee, Tee);
  table.AddConstant({SYS_vmsplice}, -ENOSYS);
}

}  // namespace detsim::internal::posix
