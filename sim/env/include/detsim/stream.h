// Byte streams with TCP's contract, from Env::Listen and Env::Connect.
//
// Besides the errors that it names, a call that takes a timeout fails with DEADLINE_EXCEEDED or
// CANCELLED. A timeout of zero makes it non-blocking. On a closed handle, every call gives
// FAILED_PRECONDITION.

#ifndef DETSIM_STREAM_H_
#define DETSIM_STREAM_H_

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "detsim/internal/descriptor.h"
#include "detsim/label.h"
#include "detsim/socket.h"
#include "detsim/time.h"

namespace detsim {

// One end of a connection. The peer reads an exact prefix of what is written, in pieces of any
// size. UNAVAILABLE means that the connection is broken for good. Nothing tells a reader that its
// peer has lost power or is cut off, so give reads a timeout.
//
// One task may read while another writes and a third closes. Destroying a stream closes it.
class Stream {
 public:
  Stream() = default;

  Address address() const { return address_; }
  Address peer() const { return peer_; }

  // Blocks until there is a byte to read. Returns how many it read, or 0 at the stream's end.
  absl::StatusOr<std::size_t> ReadSome(std::span<char> buffer, Duration timeout = kForever,
                                       const Label& label = "read",
                                       Location where = Location::current());

  // Appends to `out` until that holds `size` bytes. Fails with OUT_OF_RANGE if the stream ends
  // first. What it read before an error stays in `out`, so the same call can be made again.
  absl::Status ReadExactly(std::string& out, std::size_t size, Duration timeout = kForever,
                           const Label& label = "read", Location where = Location::current());

  // Blocks until there is room for a byte, and returns how many it took. Success says nothing
  // about delivery.
  absl::StatusOr<std::size_t> WriteSome(std::string_view bytes, Duration timeout = kForever,
                                        const SendOptions& options = {},
                                        Location where = Location::current());

  // Blocks until all of `bytes` are taken. After an error, any prefix of them may have been.
  absl::Status Write(std::string_view bytes, Duration timeout = kForever,
                     const SendOptions& options = {}, Location where = Location::current());

  // Ends the stream for the peer, after what has been written. This end can still read.
  absl::Status CloseWrite();

  // Fails blocked calls, and does not block. What has been written is still delivered, unless
  // there are unread bytes: then, or if more arrive, the connection is reset.
  void Close() { descriptor_.Close(); }

 private:
  friend class Env;
  friend class Source;
  friend class Listener;
  friend class RpcServer;

  // Lets replay files know the calling task by what this stream last read, or else by the call
  // that connected it.
  internal::Cause Adopt();

  Env* env_ = nullptr;
  internal::Descriptor descriptor_;
  Address address_;
  Address peer_;
};

// A port that accepts connections. Destroying it closes it.
class Listener {
 public:
  Listener() = default;

  Address address() const { return address_; }

  // Blocks until a peer has connected.
  absl::StatusOr<Stream> Accept(Duration timeout = kForever, const Label& label = "accept",
                                Location where = Location::current());

  // Runs `handler` in a new task for each connection, until the caller is interrupted or Accept
  // fails. Then cancels the handlers, waits for them, and returns the reason. Prefer it to Accept:
  // a replay then knows each handler by its connection, however many others came first.
  absl::Status Serve(absl::FunctionRef<void(Stream&)> handler,
                     Location where = Location::current());

  // Frees the port, resets the connections not yet accepted, and fails blocked calls.
  void Close() { descriptor_.Close(); }

 private:
  friend class Env;
  friend class Source;

  Env* env_ = nullptr;
  internal::Descriptor descriptor_;
  Address address_;
};

}  // namespace detsim

#endif  // DETSIM_STREAM_H_
