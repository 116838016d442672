// A server that keeps DynamoDB-style tables and their global secondary indexes in Cassandra.

#ifndef DETSIM_BACKFILL_SERVER_H_
#define DETSIM_BACKFILL_SERVER_H_

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "detsim/backfill/api.pb.h"
#include "detsim/backfill/behaviour.h"
#include "detsim/env.h"
#include "detsim/rpc.h"

namespace detsim::backfill {

inline constexpr std::uint16_t kPort = 8000;
inline constexpr std::uint32_t kMaxRowsRead = 500;

// A refusal changes nothing:
//
//   INVALID_ARGUMENT     the request is malformed, or does not suit the table
//   NOT_FOUND            the account has no such table, or the table no such index
//   ALREADY_EXISTS       the index's name is taken
//   FAILED_PRECONDITION  another request has changed the table, or the index is not yet ACTIVE
//
// After any other error, a request may have taken effect, or may yet.
inline constexpr Method<AddIndex, Done> kAddIndex{"add index"};
inline constexpr Method<DeleteIndex, Done> kDeleteIndex{"delete index"};
inline constexpr Method<WriteItem, Done> kWriteItem{"write item"};
inline constexpr Method<GetItem, Items> kGetItem{"get item"};
// Eventually consistent, and at most kMaxRowsRead rows.
inline constexpr Method<ReadIndex, Items> kReadIndex{"read index"};
inline constexpr Method<EnableTtl, Done> kEnableTtl{"enable TTL"};
inline constexpr Method<StartWorker, Done> kStartWorker{"start worker"};
inline constexpr Method<StopWorker, Done> kStopWorker{"stop worker"};

// Lines that a server logs at Severity::kInfo, for whoever follows its work.
inline constexpr std::string_view kLogWorkerStarted = "recovery worker started for account ";
inline constexpr std::string_view kLogAnyAccount = "*";
inline constexpr std::string_view kLogWorkerStopping = "recovery worker told to stop";
inline constexpr std::string_view kLogWorkerReturned = "recovery worker returned";
// These end with the data table's name.
inline constexpr std::string_view kLogBackfillStarted = "backfill started on ";
inline constexpr std::string_view kLogScanFinished = "backfill finished its scan for ";
inline constexpr std::string_view kLogBackfillEnded = "backfill ended on ";

// The defaults are upstream's.
struct Config {
  std::string cassandra = "cassandra";

  // The recovery worker that the server starts with: for one account, for all if empty, or none.
  std::optional<std::string> worker_scope = "";
  Duration pass_interval = std::chrono::seconds(60);
  // How much of its first interval that worker has already waited.
  Duration uptime{};
  std::uint32_t page_size = 500;

  // Each has a propagation worker. All servers must agree on the number.
  std::uint32_t queue_partitions = 4;
  bool propagates = true;
  std::uint32_t entries_per_read = 100;
  // If 0, a write updates the indexes itself.
  std::chrono::milliseconds propagation_delay{10};
  Duration idle_poll = std::chrono::seconds(1);

  // When a write's intent falls due. No value is unsafe; a short one makes slow writes retry.
  std::chrono::milliseconds intent_delay{30'000};
  // How often a write tries to commit before it gives up.
  std::uint32_t commit_attempts = 8;
};

// Answers on kPort until the calling task is interrupted, and returns why it stopped.
absl::Status Serve(Env& env, const Config& config, const Behaviour& behaviour = {});

}  // namespace detsim::backfill

#endif  // DETSIM_BACKFILL_SERVER_H_
