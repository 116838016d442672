#ifndef DETSIM_SOCKET_H_
#define DETSIM_SOCKET_H_

#include <compare>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "detsim/internal/descriptor.h"
#include "detsim/label.h"
#include "detsim/time.h"

namespace google::protobuf {
class Message;
}  // namespace google::protobuf

namespace detsim {

class Env;
struct Datagram;

inline constexpr std::size_t kMaxDatagramBytes = std::size_t{4} << 20;

// An IPv4 address and a port, in host byte order. Env::Resolve gives one for a name.
struct Address {
  std::uint32_t ip = 0;
  std::uint16_t port = 0;

  std::string ToString() const;
  // NOLINTNEXTLINE(modernize-use-nullptr): the check misreads the implied comparison with 0.
  friend auto operator<=>(const Address&, const Address&) = default;
};

namespace internal {

// What the reply to a datagram inherits from it.
struct Cause {
  static Cause& Of(Datagram& datagram);
  static const Cause& Of(const Datagram& datagram);

  std::uint64_t key = 0;
  Label label = "send";
  ObjectId object = 0;
  bool writes = true;
  std::uint32_t replies = 0;
};

}  // namespace internal

// A received datagram. Receiving into the same one again reuses its memory.
struct Datagram {
  Address from;
  std::string payload;

 private:
  friend struct internal::Cause;

  internal::Cause cause_;
};

inline internal::Cause& internal::Cause::Of(Datagram& datagram) { return datagram.cause_; }
inline const internal::Cause& internal::Cause::Of(const Datagram& datagram) {
  return datagram.cause_;
}

// What a payload means, for traces and for a test's observers. Read only during the send.
struct Meaning {
  const google::protobuf::Message* body = nullptr;
  const absl::Status* error = nullptr;
};

struct SendOptions {
  Label label = "send";
  ObjectId object = 0;  // What the receiver will work on. By default, the destination as a whole.
  bool writes = true;   // False if it will only read that object.
  Meaning meaning = {};
  bool is_reply = false;  // Marks a write to a stream as a reply, for traces and observers.
};

// A bound datagram socket, from Env::Bind. Datagrams arrive whole, but may be lost, duplicated,
// delayed or reordered. Several tasks may use a socket at once. Destroying it closes it.
class Socket {
 public:
  Address address() const { return address_; }

  // Does not block, and success says nothing about delivery. Fails with INVALID_ARGUMENT past
  // kMaxDatagramBytes. On a closed socket, this and the calls below give FAILED_PRECONDITION.
  absl::Status Send(Address to, std::string_view payload, const SendOptions& options = {},
                    Location where = Location::current());

  // Sends to where `request` came from. Prefer it to Send: a replay then knows the reply by its
  // request, however many others the server has answered.
  absl::Status Reply(Datagram& request, std::string_view payload, Meaning meaning = {},
                     Location where = Location::current());

  // Blocks until a datagram arrives, or fails with DEADLINE_EXCEEDED or CANCELLED. `out` is
  // written only as the call returns.
  absl::Status Receive(Datagram& out, Duration timeout = kForever, const Label& label = "receive",
                       Location where = Location::current());

  // Runs `handler` in a new task for each datagram, until the caller is interrupted or the socket
  // is closed. Then cancels the handlers, waits for them, and returns the reason.
  absl::Status Serve(absl::FunctionRef<void(Datagram&)> handler,
                     Location where = Location::current());

  // Frees the port, discards queued datagrams and fails blocked calls.
  void Close() { descriptor_.Close(); }

 private:
  friend class Env;
  friend class Source;

  internal::Descriptor descriptor_;
  Address address_;
};

}  // namespace detsim

#endif  // DETSIM_SOCKET_H_
