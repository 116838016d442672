// Transfers between sharded accounts, by two-phase commit with presumed abort (Mohan, Lindsay and
// Obermarck, "Transaction Management in the R* Distributed Database Management System", 1986).

#ifndef DETSIM_COMMIT_COMMIT_H_
#define DETSIM_COMMIT_COMMIT_H_

#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "detsim/commit/behaviour.h"
#include "detsim/commit/wire.pb.h"
#include "detsim/rpc.h"

namespace detsim::commit {

inline constexpr std::uint16_t kPort = 7100;

// A coordinator's methods. After an error, the transaction may have committed or not.
inline constexpr Method<Transaction, Result> kTransact{"transact"};
inline constexpr Method<Id, Decision> kInquire{"inquire"};
// A shard's.
inline constexpr Method<Prepare, Vote> kPrepare{"prepare"};
inline constexpr Method<Decision, Done> kDecide{"decide"};

struct Config {
  std::vector<std::string> coordinators;
  std::vector<std::string> shards;  // Each holds one account.
  Duration call_timeout = std::chrono::milliseconds(300);
  // How long a shard that has voted waits for the decision before each inquiry.
  Duration patience = std::chrono::milliseconds(500);
  Behaviour behaviour = {};
};

// Each serves until its disk fails.
absl::Status RunCoordinator(Env& env, const Config& config, std::uint32_t index);
absl::Status RunShard(Env& env, const Config& config);

}  // namespace detsim::commit

#endif  // DETSIM_COMMIT_COMMIT_H_
