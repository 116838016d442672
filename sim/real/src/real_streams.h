#ifndef DETSIM_REAL_STREAMS_H_
#define DETSIM_REAL_STREAMS_H_

#include <atomic>
#include <cstdint>
#include <memory>

#include "system.h"

namespace detsim::internal {

// Streams on TCP.
class RealStreams final : public StreamBackend {
 public:
  explicit RealStreams(std::uint32_t ip) : ip_(ip) {}

  IoResult Listen(std::uint16_t port, Address& bound) override;
  IoResult StartConnect(Address to, Address& bound, const IoCall& call) override;
  IoResult AwaitConnected(IoId stream, const IoCall& call) override;
  IoResult Accept(IoId listener, Address& bound, Address& peer, const IoCall& call) override;
  IoResult Read(IoId stream, std::span<char> buffer, ReadMode mode, const IoCall& call) override;
  IoResult Write(IoId stream, std::string_view bytes, const SendOptions& options,
                 const IoCall& call) override;
  IoResult CloseWrite(IoId stream) override;
  Cause Adopt(IoId /*stream*/) override { return {}; }
  std::shared_ptr<SharedFd> Find(IoId id) { return open_.Find(id); }
  void Close(IoId id) override { open_.Close(id); }

 private:
  struct Connection : SharedFd {
    using SharedFd::SharedFd;
    // Linux reports it once, after which a broken stream would seem to have ended cleanly.
    std::atomic<IoResult> breakage = 0;
  };

  IoResult Transfer(IoId stream, short events, const IoCall& call,
                    absl::FunctionRef<IoResult(int fd)> system_call);

  const std::uint32_t ip_;
  FdTable<Connection> open_;
};

}  // namespace detsim::internal

#endif  // DETSIM_REAL_STREAMS_H_
