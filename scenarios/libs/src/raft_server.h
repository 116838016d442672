// One server of a replicated register, on libraft and libuv. It knows nothing of detsim.

#ifndef DETSIM_SCENARIOS_LIBS_RAFT_SERVER_H_
#define DETSIM_SCENARIOS_LIBS_RAFT_SERVER_H_

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "raft_workarounds.h"

namespace detsim::raft_scenario {

// A request is one datagram, and one entry of the log. So is a read.
struct Request {
  std::uint64_t number = 0;   // Its reply has the same.
  std::uint64_t written = 0;  // 0 for a read.
};

// A request whose outcome is unknown gets none.
struct Reply {
  std::uint64_t number = 0;
  std::uint64_t applied = 0;  // 0 if the server is not the leader.
  std::uint64_t value = 0;
};

inline constexpr char kElected[] = "elected";
inline constexpr char kFollows[] = "follows a new leader";
inline constexpr char kTakesSnapshot[] = "takes a snapshot";
inline constexpr char kRestoresSnapshot[] = "restores a snapshot";
inline constexpr const char* kMilestones[] = {kElected, kFollows, kTakesSnapshot,
                                              kRestoresSnapshot};

struct ServerOptions {
  std::vector<std::string> hosts;  // Of all servers, this one among them.
  std::size_t index = 0;
  std::uint16_t client_port = 0;
  std::string directory;
  Workarounds workarounds;
  // Called with the register's value whenever that changes.
  std::function<void(std::uint64_t)> on_value;
  // Called with one of kMilestones.
  std::function<void(const char*)> on_milestone;
  // Called with the reason if libraft gives up after it has started.
  std::function<void(const char*)> on_shutdown;
};

// Returns only if the server cannot start, with the reason.
std::string RunServer(const ServerOptions& options);

}  // namespace detsim::raft_scenario

#endif  // DETSIM_SCENARIOS_LIBS_RAFT_SERVER_H_
