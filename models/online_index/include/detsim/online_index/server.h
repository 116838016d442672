// A node of a cluster that keeps one DynamoDB-style table in Cassandra, and can add and delete
// global secondary indexes while the table is in use.

#ifndef DETSIM_ONLINE_INDEX_SERVER_H_
#define DETSIM_ONLINE_INDEX_SERVER_H_

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "detsim/env.h"
#include "detsim/online_index/api.pb.h"
#include "detsim/online_index/behaviour.h"
#include "detsim/rpc.h"

namespace detsim::online_index {

inline constexpr std::uint16_t kPort = 8000;
inline constexpr std::uint32_t kMaxRowsRead = 1'000;

// Any node takes any of these. A refusal changes nothing, and reads "EXCEPTION: PARAMETER: why":
//
//   INVALID_ARGUMENT    ValidationException
//   RESOURCE_EXHAUSTED  LimitExceededException
//   NOT_FOUND           ResourceNotFoundException
//   ALREADY_EXISTS      ResourceInUseException
//
// After any other error, a request may have taken effect, or may yet.
inline constexpr Method<CreateTable, TableChanged> kCreateTable{"CreateTable"};
inline constexpr Method<UpdateTable, TableChanged> kUpdateTable{"UpdateTable"};
inline constexpr Method<DescribeTable, TableDescription> kDescribeTable{"DescribeTable"};
inline constexpr Method<WriteItem, Done> kWriteItem{"WriteItem"};
inline constexpr Method<ItemKey, Items> kGetItem{"GetItem"};
// Eventually consistent, and at most kMaxRowsRead rows.
inline constexpr Method<ReadIndex, Items> kReadIndex{"ReadIndex"};

// How often a node looks for schema changes whose announcement it has missed.
inline constexpr Duration kSchemaPoll = std::chrono::seconds(30);

struct Config {
  std::string cassandra = "cassandra";

  // The ring of tokens is split evenly among the shards of these nodes, in this order. All nodes
  // must agree on both.
  std::vector<std::string> nodes;
  std::uint32_t shards = 1;

  // How many rows a builder reads at once.
  std::uint32_t page_size = 128;
  // It sends the copies of one partition early once they are this large.
  std::uint32_t batch_bytes = 1 << 20;
  // How much of its first kSchemaPoll has already passed.
  Duration uptime{};

  // How often UpdateTable starts over, when other changes come first.
  std::uint32_t publish_attempts = 10;
  // How many of its last changes the schema names, so that a request can recognise its own.
  std::uint32_t change_ids_kept = 16;
};

// The node that takes the writes to a partition, and builds its index rows.
const std::string& OwnerOf(const Config& config, std::string_view partition);

// The schema that `request` would give a new table, or its refusal.
absl::StatusOr<Schema> FirstSchema(const CreateTable& request, const Behaviour& behaviour);

// Answers on kPort until the calling task is interrupted, and returns why it stopped. Cassandra
// must have the tables of kSystemTables, in schema.h.
absl::Status Serve(Env& env, const Config& config, const Behaviour& behaviour = {});

}  // namespace detsim::online_index

#endif  // DETSIM_ONLINE_INDEX_SERVER_H_
