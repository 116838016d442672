#include "calls/pipes.h"

#include <algorithm>
#include <bit>
#include <climits>
#include <map>
#include <memory>
#include <string>

#include "calls/descriptors.h"
#include "calls/overlay.h"
#include "calls/signals.h"
#include "calls/system_calls.h"

namespace detsim::internal::posix {
namespace {

struct Pipe {
  std::size_t room() const { return capacity - bytes.size(); }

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
    thread.Step(pipe_->object);
    const IoResult ended =
        AwaitCondition(thread, "something to read in", blocks() ? kEndOfTime : 0,
                       [&] { return !pipe_->bytes.empty() || pipe_->writers == 0; });
    if (ended != 0) return ended;
    const bool was_full = pipe_->room() < PIPE_BUF;
    const std::size_t count = pipe_->bytes.copy(buffer.data(), buffer.size());
    pipe_->bytes.erase(0, count);
    if (was_full) Notify(pipe_->edges.openings);
    return static_cast<IoResult>(count);
  }

  // Up to PIPE_BUF bytes are never split.
  IoResult Write(Thread& thread, std::string_view bytes) override {
    thread.Step(pipe_->object);
    const std::size_t least = std::min<std::size_t>(bytes.size(), PIPE_BUF);
    std::size_t sent = 0;
    while (sent < bytes.size()) {
      IoResult ended = AwaitCondition(thread, "room to write in", blocks() ? kEndOfTime : 0, [&] {
        return pipe_->room() >= std::min(least, bytes.size() - sent) || pipe_->readers == 0;
      });
      if (pipe_->readers == 0) {
        RaiseSignal(thread, SIGPIPE);
        ended = -EPIPE;
      }
      if (ended != 0) return sent > 0 ? static_cast<IoResult>(sent) : ended;
      const std::string_view part = bytes.substr(sent, pipe_->room());
      pipe_->bytes += part;
      sent += part.size();
      Notify(pipe_->edges.arrivals);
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
}

}  // namespace detsim::internal::posix
