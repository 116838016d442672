// IPv4 sockets, as adapters onto a node's streams and datagram sockets.

#ifndef DETSIM_POSIX_CALLS_INET_H_
#define DETSIM_POSIX_CALLS_INET_H_

#include <netinet/in.h>
#include <sys/socket.h>

#include <memory>
#include <optional>
#include <string>

#include "calls/descriptors.h"

namespace detsim::internal::posix {

// Its addresses are as the program sees them, so the node's own may be 127.0.0.1 or 0.0.0.0.
class InetSocket : public Endpoint {
 public:
  // `type` is SOCK_STREAM or SOCK_DGRAM.
  static std::shared_ptr<InetSocket> Make(Machine& node, int type);

  virtual IoResult Bind(Address address) = 0;
  virtual IoResult Connect(Thread& thread, Address to) = 0;
  virtual IoResult Listen() { return -EOPNOTSUPP; }
  virtual IoResult Accept(Thread& /*thread*/, std::shared_ptr<InetSocket>& /*accepted*/) {
    return -EOPNOTSUPP;
  }
  virtual IoResult Shut(bool /*reading*/, bool /*writing*/) { return peer ? 0 : -ENOTCONN; }
  virtual int error() { return 0; }

  // `how` holds MSG_ flags. A datagram's whole size is the result, even if it does not fit.
  virtual IoResult Receive(Thread& thread, std::span<char> buffer, int how,
                           std::optional<Address>& from) = 0;
  virtual IoResult Send(Thread& thread, std::string_view bytes, int how,
                        std::optional<Address> to) = 0;

  IoResult Read(Thread& thread, std::span<char> buffer) override;
  IoResult Write(Thread& thread, std::string_view bytes) override {
    return Send(thread, bytes, 0, std::nullopt);
  }
  struct stat Stat() const override { return StatOfType(S_IFSOCK); }

  const int type;
  Address local;
  std::optional<Address> peer;

 protected:
  InetSocket(Machine& node, int its_type) : type(its_type), node_(node) {}

  bool IsOwn(std::uint32_t ip) const;
  Address OnNetwork(Address address) const;
  Address AsSeen(Address address) const;

  Machine& node_;
};

}  // namespace detsim::internal::posix

#endif  // DETSIM_POSIX_CALLS_INET_H_
