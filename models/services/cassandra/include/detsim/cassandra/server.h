// A stand-in for a whole Cassandra cluster, on one node:
//
//   auto& storage = sim.Make<cassandra::Storage>();
//   storage.CreateTable("reaper.segments");
//   sim.AddNode("cassandra", [&](Env& env) { cassandra::Serve(env, storage).IgnoreError(); });
//
// What replication lets a client see is decided by Env::Choose: "unavailable", timeouts after
// which a write is applied at once, later or never, batches seen in part, stale reads,
// coordinators with wrong clocks, and coordinators that have not heard of a schema change.

#ifndef DETSIM_CASSANDRA_SERVER_H_
#define DETSIM_CASSANDRA_SERVER_H_

#include <chrono>

#include "absl/status/status.h"
#include "detsim/cassandra/storage.h"
#include "detsim/env.h"

namespace detsim::cassandra {

// The furthest that a coordinator's clock is from that of the node which serves.
inline constexpr Duration kMaxCoordinatorSkew = std::chrono::seconds(30);

struct ServerOptions {
  // The longest that a write which timed out waits to be applied. A liveness check must allow for
  // it, or wait for Storage::settled.
  Duration max_write_delay = std::chrono::minutes(5);
  // A single-replica read misses only changes younger than this, and at most the last four.
  Duration max_replica_lag = std::chrono::minutes(5);
  // Every coordinator has heard of a schema change that is older than this.
  Duration max_schema_lag = std::chrono::minutes(1);
};

// Answers on kPort until the calling task is interrupted, and returns why it stopped.
absl::Status Serve(Env& env, Storage& storage, const ServerOptions& options = {});

}  // namespace detsim::cassandra

#endif  // DETSIM_CASSANDRA_SERVER_H_
