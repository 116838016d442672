#ifndef DETSIM_POSIX_CALLS_SOCKETS_H_
#define DETSIM_POSIX_CALLS_SOCKETS_H_

#include <netinet/in.h>
#include <sys/socket.h>

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "calls/descriptors.h"

namespace detsim::internal::posix {

template <class T>
std::string BytesOf(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

// What goes with the bytes of a message.
struct Envelope {
  std::string name;  // Of the receiver or the sender. May be empty.
  std::vector<std::shared_ptr<Description>> rights;
  std::optional<in_pktinfo> arrival;  // If the receiver has asked for IP_PKTINFO.
};

// A socket of any family. A name is the bytes of a sockaddr, and `how` holds MSG_ flags.
class Endpoint : public Description {
 public:
  Endpoint(Thread& thread, int its_family, int its_type)
      : family(its_family), type(its_type), process_(thread.process), object_(NewObject(thread)) {}

  virtual IoResult Bind(Thread& thread, std::string_view name) = 0;
  virtual IoResult Connect(Thread& thread, std::string_view name) = 0;
  // `backlog` connections may wait to be accepted.
  virtual IoResult Listen(std::size_t /*backlog*/) { return -EOPNOTSUPP; }
  virtual IoResult Accept(Thread& /*thread*/, std::shared_ptr<Endpoint>& /*accepted*/) {
    return -EOPNOTSUPP;
  }
  virtual IoResult Shut(bool reading, bool writing) = 0;

  // A datagram's whole size is the result, even if it does not fit.
  virtual IoResult Receive(Thread& thread, std::span<char> buffer, int how, Envelope& from) = 0;
  virtual IoResult Send(Thread& thread, std::string_view bytes, int how, Envelope to) = 0;

  virtual std::string LocalName() const = 0;
  // It has one while IsConnected, and as it is accepted.
  virtual std::string PeerName() const = 0;
  virtual bool IsConnected() = 0;
  // The pending errno, or 0. Each is given once, here or by the call that meets it.
  virtual int TakeError() = 0;

  IoResult Read(Thread& thread, std::span<char> buffer) final;
  IoResult Write(Thread& thread, std::string_view bytes) final;
  struct stat Stat() const final { return StatOfType(S_IFSOCK, serial); }

  // ---- socket_options.cc

  IoResult SetOption(int level, int name, std::string_view value);
  IoResult GetOption(int level, int name, std::string& value);

  const int family;
  const int type;

 protected:
  template <class T = int>
  T OptionOf(int name, int level = SOL_SOCKET) const {
    T value = {};
    const auto found = options_.find({level, name});
    if (found != options_.end()) found->second.copy(reinterpret_cast<char*>(&value), sizeof value);
    return value;
  }
  // Until when a call may wait, given its flags and SO_RCVTIMEO or SO_SNDTIMEO.
  Time DeadlineOf(const Thread& thread, int how, int timeout) const;

  Process& process_;
  Machine& node_ = process_.node;
  const ObjectId object_;
  std::map<std::pair<int, int>, std::string> options_;  // By level and name.
};

std::shared_ptr<Endpoint> NewTcpSocket(Thread& thread);
std::shared_ptr<Endpoint> NewUdpSocket(Thread& thread);
std::shared_ptr<Endpoint> NewUnixSocket(Thread& thread, int type);
std::pair<std::shared_ptr<Endpoint>, std::shared_ptr<Endpoint>> NewUnixPair(Thread& thread,
                                                                            int type);

}  // namespace detsim::internal::posix

#endif  // DETSIM_POSIX_CALLS_SOCKETS_H_
