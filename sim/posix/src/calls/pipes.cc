#include "calls/pipes.h"

#include <sys/socket.h>

#include <climits>

#include "calls/system_calls.h"

namespace detsim::internal::posix {
namespace {

constexpr std::size_t kPipeCapacity = 65'536;

}  // namespace

PipeEnd::PipeEnd(Thread& thread, ObjectId object, std::shared_ptr<Pipe> in,
                 std::shared_ptr<Pipe> out)
    : node_(thread.node), object_(object), in_(std::move(in)), out_(std::move(out)) {
  if (!is_socket()) flags = in_ != nullptr ? O_RDONLY : O_WRONLY;
}

Polled PipeEnd::Poll() {
  Polled polled;
  if (in_ != nullptr) {
    polled = {.events = in_->bytes.empty() ? 0U : POLLIN,
              .changes = in_->changes,
              .bytes = in_->bytes.size()};
    if (!in_->has_writer && out_ != nullptr) polled.events |= POLLIN | POLLRDHUP;
    if (!in_->has_writer && (out_ == nullptr || !out_->has_reader)) polled.events |= POLLHUP;
  }
  if (out_ != nullptr) {
    polled.changes += out_->changes;
    if (out_->bytes.size() + PIPE_BUF <= kPipeCapacity) polled.events |= POLLOUT;
    if (!out_->has_reader) polled.events |= in_ == nullptr ? POLLERR : POLLOUT;
  }
  return polled;
}

IoResult PipeEnd::Receive(Thread& thread, std::span<char> buffer, int how) {
  if (buffer.empty()) return 0;
  thread.Step(object_);
  const Time deadline = thread.DeadlineIn(Patience(how, SO_RCVTIMEO));
  std::size_t got = 0;
  while (Await(thread, POLLIN, deadline)) {
    const std::size_t count = in_->bytes.copy(&buffer[got], buffer.size() - got);
    if ((how & MSG_PEEK) != 0) return static_cast<IoResult>(count);
    const bool was_full = in_->bytes.size() + PIPE_BUF > kPipeCapacity;
    in_->bytes.erase(0, count);
    if (was_full) Notify(*in_);
    got += count;
    if (count == 0 || got == buffer.size() || (how & MSG_WAITALL) == 0)
      return static_cast<IoResult>(got);
  }
  return got > 0 ? static_cast<IoResult>(got) : -EAGAIN;
}

// POLLOUT promises room for PIPE_BUF bytes, so that many are never split.
IoResult PipeEnd::Send(Thread& thread, std::string_view bytes, int how) {
  thread.Step(object_);
  const Time deadline = thread.DeadlineIn(Patience(how, SO_SNDTIMEO));
  std::size_t sent = 0;
  while (sent < bytes.size()) {
    const bool ready = Await(thread, POLLOUT, deadline);
    if (!ready || !out_->has_reader || !out_->has_writer) {
      if (sent == 0) return ready ? -EPIPE : -EAGAIN;
      break;
    }
    const std::string_view part = bytes.substr(sent, kPipeCapacity - out_->bytes.size());
    out_->bytes += part;
    sent += part.size();
    Notify(*out_);
  }
  return static_cast<IoResult>(sent);
}

void PipeEnd::Shut(bool reading, bool writing) {
  if (reading && in_ != nullptr && std::exchange(in_->has_reader, false)) Notify(*in_);
  if (writing && out_ != nullptr && std::exchange(out_->has_writer, false)) Notify(*out_);
}

void PipeEnd::Notify(Pipe& pipe) {
  ++pipe.changes;
  WakePollers(node_);
}

IoResult OpenPipe(Thread& thread, int* descriptors, int flags, bool both_ways) {
  const ObjectId object = NewObject(thread);
  const auto forth = std::make_shared<PipeEnd::Pipe>();
  const auto back = both_ways ? std::make_shared<PipeEnd::Pipe>() : nullptr;
  const IoResult reader =
      Install(thread.process, std::make_shared<PipeEnd>(thread, object, forth, back), flags);
  const IoResult writer =
      Install(thread.process, std::make_shared<PipeEnd>(thread, object, back, forth), flags);
  if (writer < 0) {
    thread.process.descriptors.erase(static_cast<int>(reader));
    return writer;
  }
  descriptors[0] = static_cast<int>(reader);
  descriptors[1] = static_cast<int>(writer);
  return 0;
}

void AddPipeCalls(CallTable& table) {
  table.Add(SYS_pipe, [](Thread& thread, int* ends) { return OpenPipe(thread, ends, 0, false); });
  table.Add(SYS_pipe2, [](Thread& thread, int* ends, int flags) {
    return OpenPipe(thread, ends, flags, false);
  });
}

}  // namespace detsim::internal::posix
