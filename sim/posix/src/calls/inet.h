// What TCP and UDP sockets share. They are adapters onto a node's streams and datagram sockets.

#ifndef DETSIM_POSIX_CALLS_INET_H_
#define DETSIM_POSIX_CALLS_INET_H_

#include <netinet/in.h>

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>

#include "calls/sockets.h"

namespace detsim::internal::posix {

class InetSocket : public Endpoint {
 public:
  ~InetSocket() override { GiveUpPort(); }

  IoResult Bind(Thread& thread, std::string_view name) final;
  std::string LocalName() const final { return NameOf(local_); }
  std::string PeerName() const final { return NameOf(peer_); }

 protected:
  InetSocket(Thread& thread, int its_type) : Endpoint(thread, AF_INET, its_type) {}

  static std::string NameOf(Address address);
  static IoResult Parse(std::string_view name, Address& address);
  // To connect to such a name is to disconnect.
  static bool IsUnspecified(std::string_view name);
  // As Parse, for where this socket would send.
  IoResult ParseDestination(std::string_view name, Address& to) const;
  std::uint32_t SourceFor(Address to) const;

  // Binds it to `address`, or to a free port if that has none.
  virtual IoResult TakeAddress(Address address) = 0;
  // Whether the process's other sockets let it have the address.
  bool MayUse(Address address) const;
  // Another socket of the process that listens at this one's address, or null.
  InetSocket* ListenerBeside() const;
  void HoldPort(Address address);
  void GiveUpPort();

  // The result of a call that found nothing to do. A loop of such calls must let time pass.
  IoResult Idle(Thread& thread, IoResult result) const;

  Address local_;
  Address peer_;
  Address asked_;  // By bind.

 private:
  struct Ports {
    std::multimap<std::pair<int, std::uint16_t>, InetSocket*> holders;  // By type and port.
  };

  Ports& ports_ = process_.StateOf<Ports>();
};

}  // namespace detsim::internal::posix

#endif  // DETSIM_POSIX_CALLS_INET_H_
