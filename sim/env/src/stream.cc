#include "detsim/stream.h"

#include <algorithm>

#include "detsim/env.h"
#include "detsim/internal/io.h"
#include "detsim/status_macros.h"

namespace detsim {
namespace {

using internal::CallOn;
using internal::IoCall;
using internal::IoError;
using internal::IoResult;
using internal::ReadMode;
using internal::StreamBackend;

Instant DeadlineOf(Env* env, Duration timeout) {
  return env == nullptr || timeout == kForever ? kNever : After(env->Now(), timeout);
}

}  // namespace

absl::StatusOr<Listener> Env::Listen(std::uint16_t port) {
  Listener listener;
  const IoResult id = stream_backend().Listen(port, listener.address_);
  if (id < 0) return IoError(id, Concat("listen on port ", port));
  listener.env_ = this;
  listener.descriptor_ = {stream_backend(), id};
  return listener;
}

absl::StatusOr<Stream> Env::Connect(Address to, Duration timeout, const Label& label,
                                    Location where) {
  DETSIM_RETURN_IF_ERROR(Interruption());
  const IoCall call{label, where, DeadlineOf(this, timeout)};
  Stream stream;
  IoResult result = stream_backend().StartConnect(to, stream.address_, call);
  if (result > 0) {
    stream.env_ = this;
    stream.descriptor_ = {stream_backend(), result};
    stream.peer_ = to;
    result = stream_backend().AwaitConnected(result, call);
  }
  if (result < 0) return IoError(result, Concat("connect to ", to.ToString()));
  return stream;
}

absl::StatusOr<Stream> Env::Connect(std::string_view host, std::uint16_t port, Duration timeout,
                                    const Label& label, Location where) {
  DETSIM_ASSIGN_OR_RETURN(const Address to, Resolve(host, port));
  return Connect(to, timeout, label, where);
}

absl::StatusOr<std::size_t> Stream::ReadSome(std::span<char> buffer, Duration timeout,
                                             const Label& label, Location where) {
  if (buffer.empty()) return absl::InvalidArgumentError("a read needs room for at least one byte");
  const IoResult count = CallOn(descriptor_, &StreamBackend::Read, buffer, ReadMode::kSome,
                                IoCall{label, where, DeadlineOf(env_, timeout)});
  if (count < 0) return IoError(count, Concat("read from ", peer_.ToString()));
  return static_cast<std::size_t>(count);
}

absl::Status Stream::ReadExactly(std::string& out, std::size_t size, Duration timeout,
                                 const Label& label, Location where) {
  // `size` often comes from the peer, so `out` grows only as bytes arrive.
  char piece[8192];
  const IoCall call{label, where, DeadlineOf(env_, timeout)};
  while (out.size() < size) {
    const std::size_t had = out.size();
    const IoResult count = CallOn(descriptor_, &StreamBackend::Read,
                                  std::span(piece, std::min(size - had, sizeof piece)),
                                  ReadMode::kAllThatArrived, call);
    if (count < 0) return IoError(count, Concat("read from ", peer_.ToString()));
    if (count == 0) {
      return absl::OutOfRangeError(Concat("the stream from ", peer_.ToString(), " ended after ",
                                          had, " of ", size, " bytes"));
    }
    out.append(piece, count);
  }
  return absl::OkStatus();
}

absl::StatusOr<std::size_t> Stream::WriteSome(std::string_view bytes, Duration timeout,
                                              const SendOptions& options, Location where) {
  const IoResult count = CallOn(descriptor_, &StreamBackend::Write, bytes, options,
                                IoCall{options.label, where, DeadlineOf(env_, timeout)});
  if (count < 0) return IoError(count, Concat("write to ", peer_.ToString()));
  return static_cast<std::size_t>(count);
}

absl::Status Stream::Write(std::string_view bytes, Duration timeout, const SendOptions& options,
                           Location where) {
  const IoCall call{options.label, where, DeadlineOf(env_, timeout)};
  // Observers hear the meaning once, with the first piece.
  for (SendOptions piece = options; !bytes.empty(); piece.meaning = {}) {
    const IoResult count = CallOn(descriptor_, &StreamBackend::Write, bytes, piece, call);
    if (count < 0) return IoError(count, Concat("write to ", peer_.ToString()));
    bytes.remove_prefix(count);
  }
  return absl::OkStatus();
}

absl::Status Stream::CloseWrite() {
  const IoResult result = CallOn(descriptor_, &StreamBackend::CloseWrite);
  return result < 0 ? IoError(result, Concat("end the stream to ", peer_.ToString()))
                    : absl::OkStatus();
}

internal::Cause Stream::Adopt() { return env_->stream_backend().Adopt(descriptor_.id()); }

absl::StatusOr<Stream> Listener::Accept(Duration timeout, const Label& label, Location where) {
  Stream stream;
  const IoResult id = CallOn(descriptor_, &StreamBackend::Accept, stream.address_, stream.peer_,
                             IoCall{label, where, DeadlineOf(env_, timeout)});
  if (id < 0) return IoError(id, Concat("accept on port ", address_.port));
  stream.env_ = env_;
  stream.descriptor_ = {*descriptor_.backend(), id};
  return stream;
}

absl::Status Listener::Serve(absl::FunctionRef<void(Stream&)> handler, Location where) {
  if (env_ == nullptr) return IoError(-EBADF, "serve a listener");
  TaskGroup handlers(*env_);
  for (;;) {
    DETSIM_ASSIGN_OR_RETURN(Stream accepted, Accept(kForever, "accept", where));
    auto handle = [handler, stream = std::move(accepted)]() mutable {
      stream.Adopt();
      handler(stream);
    };
    handlers.Spawn("connection", std::move(handle), where);
  }
}

}  // namespace detsim
