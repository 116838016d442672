// A stand-in for the repair service of one Cassandra node.
//
// A repair normally emits START, PROGRESS, SUCCESS and COMPLETE, each as a message of its own to
// every subscriber. Env::Choose decides whether it fails instead, whether the node emits out of
// order, and whether a subscriber's fetch fails, which silently ends its notifications.

#ifndef DETSIM_JMX_SERVER_H_
#define DETSIM_JMX_SERVER_H_

#include <cstdint>
#include <functional>
#include <optional>

#include "absl/status/status.h"
#include "detsim/env.h"

namespace detsim::jmx {

enum class Emission { kInOrder, kCompleteBeforeSuccess, kStartAfterSuccess };

// A segment that needs no more repair.
struct Repaired {
  std::uint32_t segment;
  std::uint32_t connection;  // Which asked for it.
  std::uint32_t command;     // 0 if there was nothing to repair.
};

struct ServerOptions {
  // How long a segment takes to repair, or nullopt if there is nothing to repair.
  std::function<std::optional<Duration>(std::uint32_t segment)> repair_time;
  std::function<std::uint32_t()> pending_compactions = [] { return 0U; };
  // Called before anyone is told.
  std::function<void(const Repaired&)> on_repaired = [](const Repaired&) {};
  // Emits the kinds of Cassandra 2.1.
  bool legacy_kinds = false;
  // Lets Env::Choose put START after SUCCESS. It may always put COMPLETE before SUCCESS.
  bool may_start_late = false;
  // The order in which a successful repair is reported. If absent, Env::Choose picks each time.
  std::optional<Emission> emission;
};

// Answers until the calling task is interrupted, and returns why it stopped. Connections, repairs
// and the command counter live in memory only.
absl::Status Serve(Env& env, const ServerOptions& options);

}  // namespace detsim::jmx

#endif  // DETSIM_JMX_SERVER_H_
