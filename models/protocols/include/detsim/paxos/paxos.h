// A counter that is replicated with Multi-Paxos (Lamport, "Paxos Made Simple", 2001). The leader
// serves reads under a lease (Chandra, Griesemer and Redstone, "Paxos Made Live", PODC 2007).

#ifndef DETSIM_PAXOS_PAXOS_H_
#define DETSIM_PAXOS_PAXOS_H_

#include <chrono>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "detsim/env.h"
#include "detsim/paxos/behaviour.h"
#include "detsim/paxos/wire.pb.h"

namespace detsim::paxos {

inline constexpr std::uint16_t kPort = 7000;

struct Config {
  std::vector<std::string> replicas;
  Duration heartbeat = std::chrono::milliseconds(150);
  // A follower stands for election after 1 to 1.5 leases without word from a leader.
  Duration lease = std::chrono::milliseconds(500);
  Behaviour behaviour = {};
};

// Hears each slot as a replica applies it. A replica starts from slot 0 in each life.
using Listener = std::function<void(std::uint32_t slot, const Command& command)>;

// Serves as `config.replicas[index]`, until its disk fails. Clocks may drift by up to a tenth.
absl::Status RunReplica(Env& env, const Config& config, std::uint32_t index,
                        const Listener& on_apply);

// Tries the replicas in turn until one serves it, or the caller is interrupted. One call at a time.
class Client {
 public:
  // `id` is from 1, and unique.
  Client(Env& env, const Config& config, std::uint32_t id)
      : env_(env), config_(config), id_(id), target_(id) {}

  // Each gives the counter's value.
  absl::StatusOr<std::uint64_t> Increment() { return Call(/*only_reads=*/false); }
  absl::StatusOr<std::uint64_t> Read() { return Call(/*only_reads=*/true); }

 private:
  absl::StatusOr<std::uint64_t> Call(bool only_reads);
  absl::StatusOr<std::uint64_t> AskTarget(Socket& socket, const Packet& packet);

  Env& env_;
  const Config& config_;
  const std::uint32_t id_;
  std::uint32_t target_;
  std::uint32_t sequence_ = 0;
};

}  // namespace detsim::paxos

#endif  // DETSIM_PAXOS_PAXOS_H_
