#ifndef DETSIM_REAL_SOCKETS_H_
#define DETSIM_REAL_SOCKETS_H_

#include <atomic>
#include <cstdint>
#include <list>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>

#include "system.h"

namespace detsim::internal {

// Datagrams on UDP.
//
// One that fits in a UDP packet is sent as it is. A larger one would overflow the receiver's
// buffer if its pieces went at once, so a task sends them from a socket of its own, each when the
// one before has been acknowledged.
class RealSockets final : public SocketBackend {
 public:
  RealSockets(Env& env, std::uint32_t ip) : env_(env), ip_(ip) {}

  absl::StatusOr<IoId> Open(std::uint16_t port, Address& bound);
  std::shared_ptr<SharedFd> Find(IoId id) { return open_.Find(id); }
  void Close(IoId id) override { open_.Close(id); }
  absl::Status Send(IoId id, Address to, std::string_view payload, const SendOptions&,
                    Location) override;
  absl::Status Reply(IoId id, Datagram& request, std::string_view payload, Meaning,
                     Location where) override {
    return Send(id, request.from, payload, {}, where);
  }
  absl::Status Receive(IoId id, Datagram& out, Duration timeout, const Label&, Location) override;
  absl::Status Serve(IoId id, absl::FunctionRef<void(Datagram&)> handler, Location) override;

 private:
  // Past these, datagrams are lost.
  static constexpr std::size_t kMaxTransfers = 32;  // Out of an Env, or into a socket.
  static constexpr std::size_t kMaxHandlers = 1024;

  // The start of a datagram that is still arriving.
  struct Partial {
    Address sender;
    std::uint64_t transfer;
    std::string bytes;
  };

  struct Port : SharedFd {
    using SharedFd::SharedFd;
    std::atomic<bool> served = false;
    std::mutex mutex;
    std::list<Partial> partials;  // Oldest first.
  };

  void StartTransfer(std::uint16_t from_port, Address to, std::string_view payload);
  // Fills `out` and gives 0 if a datagram is complete, and otherwise gives -EAGAIN.
  static IoResult ReceivePacket(Port& port, int fd, Datagram& out);
  // As ReceivePacket, for a packet that is a piece of a large datagram.
  static IoResult TakePiece(Port& port, int fd, Address sender, std::string_view packet,
                            Datagram& out);

  Env& env_;
  const std::uint32_t ip_;
  FdTable<Port> open_;
  std::atomic<std::size_t> transfers_ = 0;
};

}  // namespace detsim::internal

#endif  // DETSIM_REAL_SOCKETS_H_
